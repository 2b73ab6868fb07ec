import os
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pillow_heif
import pypdfium2 as pdfium
import pytest
from PIL import Image, ImageCms, ImageFile, ImageOps

from benchmarks.samples import FORMATS, dg2_2005, dg2_2019, encode
from bonaface.errors import InputError, TooLargeError
from bonaface.media import read_photo

pytestmark = pytest.mark.filterwarnings("ignore:::PIL")


@pytest.fixture(scope="module")
def picture(hopper):
    return Image.fromarray(hopper).resize((171, 201))


def distance(pixels, picture):
    assert pixels.shape == np.asarray(picture).shape
    assert pixels.dtype == np.uint8
    return np.abs(pixels.astype(int) - np.asarray(picture)).mean()


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_picture_whatever_its_name(kind, picture, tmp_path):
    path = tmp_path / "护照 é.TXT"
    path.write_bytes(FORMATS[kind](picture))
    assert distance(read_photo(path).pixels, picture) < 4.5
    assert distance(read_photo(path, reduction=2).pixels, picture.reduce(2)) < 4.5


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("share", [0.01, 0.5, 0.97])
def test_a_cut_off_file_is_refused_and_called_so(kind, share, picture):
    content = FORMATS[kind](picture)
    with pytest.raises(InputError, match="cut off"):
        read_photo(content[: max(int(len(content) * share), 32)])


def test_a_cut_off_jpeg_is_refused_even_if_the_host_told_pillow_otherwise(picture, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    with pytest.raises(InputError, match="cut off"):
        read_photo(encode(picture, "JPEG")[:-900])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(kind, orientation, picture, monkeypatch):
    monkeypatch.setattr("bonaface.media.photos._STRIP_PIXELS", 1000)
    pillow_heif.register_heif_opener()
    small = picture.reduce(3)
    marked = small.copy()
    marked.getexif()[274] = {6: 8, 8: 6}.get(orientation, orientation)
    stored, exif = ImageOps.exif_transpose(marked), Image.Exif()
    exif[274] = orientation
    content = encode(stored, kind, exif=exif.tobytes(), **({} if kind == "TIFF" else {"quality": 95}))
    assert distance(read_photo(content).pixels, small) < 6
    assert distance(read_photo(Image.open(BytesIO(content))).pixels, small) < 6


def test_a_cut_off_jpeg_is_not_saved_by_the_end_of_its_thumbnail(picture, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    content = encode(picture, "JPEG", comment=encode(picture.reduce(8), "JPEG"))
    with pytest.raises(InputError, match="cut off"):
        read_photo(content[:-900])


def test_a_multi_picture_jpeg_gives_its_first(picture):
    content = encode(picture, "MPO", quality=95, save_all=True, append_images=[picture.rotate(90)])
    assert distance(read_photo(content).pixels, picture) < 3


def test_sixteen_bit_grey_keeps_its_tones(picture):
    grey = picture.convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    for kind in ("PNG", "TIFF", "JPEG2000", "PPM"):
        assert distance(read_photo(encode(deep, kind)).pixels, grey.convert("RGB")) == 0


def test_transparent_is_white():
    pixels = np.array([[[10, 20, 30, 255], [10, 20, 30, 0]]], np.uint8)
    image = Image.fromarray(pixels)
    for source in (pixels, encode(image, "PNG"), encode(image.convert("P"), "PNG")):
        assert read_photo(source).pixels.tolist() == [[[10, 20, 30], [255, 255, 255]]]


def test_a_colour_profile_is_applied_and_a_broken_one_is_not(picture):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    stored = Image.merge("RGB", picture.split()[::-1])
    assert distance(read_photo(encode(stored, "PNG", icc_profile=swapped)).pixels, picture) < 0.5
    for profile in (srgb, srgb[:200]):
        assert distance(read_photo(encode(picture, "PNG", icc_profile=profile)).pixels, picture) == 0


def test_a_large_photo_is_reduced_alike_from_every_source(picture):
    content = encode(picture.resize((1001, 2803)), "JPEG", quality=95)
    whole = read_photo(content).pixels
    expected = Image.fromarray(whole).reduce(2)
    for source in (content, whole, Image.open(BytesIO(content))):
        photo = read_photo(source, reduction=None)
        assert photo.reduction == 2
        assert distance(photo.pixels, expected) < 1


@pytest.mark.parametrize("side", [10_001, 16_000])
@pytest.mark.parametrize(
    ("kind", "layout"),
    [("png", ">II"), ("jpg", ">HH"), ("bmp", "<II"), ("gif", "<HH"), ("j2k", ">II"), ("webp", "<HH")],
)
def test_too_many_pixels_are_refused_before_decoding(kind, layout, side, picture):
    content = FORMATS[kind](picture.resize((171, 171)))
    content = bytearray(content.replace(struct.pack(layout, 171, 171), struct.pack(layout, side, side), 1))
    if kind == "png":
        content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(TooLargeError, match="100 megapixels"):
        read_photo(content)


def test_too_many_bytes_are_refused_before_reading(tmp_path):
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(101 * 2**20)
    with pytest.raises(TooLargeError, match="100 MB"):
        read_photo(tmp_path / "huge.jpg")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "empty"),
        (b"<html>404</html>", "text"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n", "text"),
        (b"\0\1\2\3" * 9, "unknown"),
        (b"8BPS\0\1", "Photoshop"),
        (b"\0\0\0\x18ftypisom", "video"),
        ("missing.jpg", "no such file"),
        ("nul\0.jpg", "no such file"),
        (".", "folder"),
        (None, "not NoneType"),
        (np.zeros((9, 9, 3)), "float64"),
        (np.zeros((3, 9, 9), np.uint8), r"\(3, 9, 9\)"),
        (np.zeros((0, 9, 3), np.uint8), "no pixels"),
        (Image.new("F", (9, 9)), "floating-point"),
    ],
)
def test_what_is_no_photo_names_the_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        read_photo(source)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    with pytest.raises(InputError, match="pipe"):
        read_photo(tmp_path / "pipe.jpg")


def test_chip_files_give_exactly_their_image(picture):
    jpeg = encode(picture, "JPEG")
    old, new = dg2_2005(jpeg), dg2_2019(jpeg)
    for content in (
        old,
        old[old.index(b"FAC\0") :],
        old[4:],
        new,
        new + bytes(40),
        new[new.index(b"e\x82") :],
        new[new.index(b"e\x82") - 4 :],
        *(each[each.index(tag) :] for each, tag in ((old, b"\x5f\x2e"), (new, b"\x7f\x2e"))),
        *(each[each.index(b"\x7f\x60") :] for each in (old, new)),
    ):
        assert distance(read_photo(content).pixels, Image.open(BytesIO(jpeg))) == 0


def test_icao_sample_chips(data):
    for path in (*(data / "chip").iterdir(), data / "awkward/files/bare_39794.bin"):
        assert read_photo(path).pixels.shape == (531, 413, 3)


def pdf_of(*pages, rotation=0):
    """Each page is a list of pictures with their matrices."""
    document, file = pdfium.PdfDocument.new(), BytesIO()
    for pictures in pages:
        page = document.new_page(595, 842)
        for picture, matrix in pictures:
            image = pdfium.PdfImage.new(document)
            image.set_bitmap(pdfium.PdfBitmap.from_pil(picture))
            image.set_matrix(pdfium.PdfMatrix(*matrix))
            page.insert_obj(image)
        page.gen_content()
        page.set_rotation(rotation)
    document.save(file)
    return file.getvalue()


def nested(content):
    source, document, file = pdfium.PdfDocument(content), pdfium.PdfDocument.new(), BytesIO()
    form = source.page_as_xobject(0, document).as_pageobject()
    form.transform(pdfium.PdfMatrix().scale(0.5, 0.5).translate(30, 70))
    page = document.new_page(595, 842)
    page.insert_obj(form)
    page.gen_content()
    document.save(file)
    return file.getvalue()


PLACE = (99.3, 0, 0, 116.7, 401.7, 650.1)


def test_a_photo_in_a_pdf_comes_out_upright_and_unchanged(picture):
    lying = picture.transpose(Image.Transpose.ROTATE_90)
    top, bottom = picture.crop((0, 0, 171, 100)), picture.crop((0, 100, 171, 201))
    for content in (
        pdf_of([], [(picture, PLACE)]),
        nested(pdf_of([(picture, PLACE)])),
        pdf_of([(lying, (116.7, 0, 0, 99.3, 50, 50))], rotation=90),
        pdf_of([(lying, (0, -116.7, 99.3, 0, 50, 300))]),
        pdf_of([(top, (171, 0, 0, 100, 9, 110)), (bottom, (171, 0, 0, 101, 9, 9))]),
    ):
        assert distance(read_photo(content).pixels, picture) == 0


def test_a_pdf_shows_what_a_reader_sees(picture):
    covered = pdf_of([(picture, PLACE), (Image.new("RGB", (9, 9), "red"), PLACE)])
    assert (read_photo(covered).pixels == (255, 0, 0)).all()
    with pytest.raises(InputError, match="no photo"):
        read_photo(pdf_of([(picture, (99, 0, 0, 116, 900, 0))]))


def test_all_pages_of_a_pdf_are_on_one_sheet(picture):
    sheet = read_photo(pdf_of([(Image.new("RGB", (60, 60), "red"), PLACE)], [(picture, PLACE)])).pixels
    assert distance(sheet[:201, :171], picture) == 0
    assert (sheet == (255, 0, 0)).all(axis=2).sum() == 60 * 60
    with pytest.raises(TooLargeError, match="10 pages"):
        read_photo(pdf_of(*[[]] * 11))


def test_threads_read_the_same_pixels(picture):
    files = [FORMATS[kind](picture) for kind in ("pdf", "jp2", "jpg")] * 8
    with ThreadPoolExecutor(6) as threads:
        for content, photo in zip(files, threads.map(read_photo, files), strict=True):
            assert np.array_equal(photo.pixels, read_photo(content).pixels)
