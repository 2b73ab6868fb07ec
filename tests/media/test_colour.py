"""A picture that is stored in another colour space reads as the sRGB one that it was made from."""

import struct
import zlib
from io import BytesIO

import av
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageCms

from benchmarks.samples import dg2_2019, encode
from bonaface.media import read_photo
from bonaface.media.video import read_frames

# From linear sRGB: the matrix of ITU-R BT.2087, and the usual ones for Display P3 and Adobe RGB.
TO_BT2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
TO_P3 = [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]
TO_ADOBE = [[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]]


def srgb(light):
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def hlg(light):
    scene = (light * 0.203) ** (1 / 1.2)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


def pq(light):
    power = (light * 0.0203) ** (2610 / 16384)
    return ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)


SPACES = {
    "Display P3": (12, 13, TO_P3, srgb),
    "BT.2020": (9, 14, TO_BT2020, srgb),
    "HLG": (9, 18, TO_BT2020, hlg),
    "PQ": (9, 16, TO_BT2020, pq),
    "sRGB": (1, 13, np.eye(3), srgb),
}
COLOURS = np.array([[200, 140, 110], [95, 60, 45], [40, 90, 200], [128, 128, 128]], np.uint8)
PATCHES = np.tile(COLOURS.repeat(32, 0), (64, 1, 1))


def stored(matrix, curve, kind=np.uint8):
    light = ((PATCHES / 255 + 0.055) / 1.055) ** 2.4 @ np.transpose(matrix)
    return (curve(light) * np.iinfo(kind).max).round().astype(kind)


def assert_true_colours(pixels, within):
    assert np.abs(pixels[32, 16::32].astype(int) - COLOURS).max() <= within


def png_with(name, body, pixels):
    content, chunk = encode(Image.fromarray(pixels), "PNG"), name + body
    return content[:33] + struct.pack(">I", len(body)) + chunk + zlib.crc32(chunk).to_bytes(4) + content[33:]


def write_video(levels, primaries, transfer):
    file = BytesIO()
    with av.open(file, "w", "mov") as container:
        stream = container.add_stream("libx264", rate=30, options={"crf": "4"})
        frame = av.VideoFrame.from_ndarray(levels, "rgb48le")
        frame = frame.reformat(format="yuv420p10le", dst_colorspace=9, dst_color_range=1)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, "yuv420p10le"
        encoder.color_primaries, encoder.color_trc, encoder.colorspace = primaries, transfer, 9
        container.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


@pytest.mark.parametrize("space", SPACES)
def test_video(space):
    primaries, transfer, matrix, curve = SPACES[space]
    content = write_video(stored(matrix, curve, np.uint16), primaries, transfer)
    assert_true_colours(next(read_frames(content)).pixels, 3)


def test_hdr_highlights_keep_their_order():
    light = np.tile(np.repeat([0.9, 1, 1.5, 4], 32)[:, None], (64, 1, 3))
    content = write_video((hlg(light) * 65535).astype(np.uint16), 9, 18)
    levels = next(read_frames(content)).pixels[32, 16::32, 1].tolist()
    assert levels == sorted(set(levels))
    assert levels[1] == pytest.approx(243, abs=2)


@pytest.mark.parametrize(("hdr", "original"), [("hdr_a.mov", "3.mp4"), ("hdr_b.mov", "4.MOV")])
def test_hlg_from_another_program(data, hdr, original):
    paths = data / "awkward/files" / hdr, data / "videos/bona_fide" / original
    converted, expected = (Image.fromarray(next(read_frames(path)).pixels).reduce(8) for path in paths)
    assert np.abs(np.asarray(converted, int) - np.asarray(expected)).mean() < 3


@pytest.mark.parametrize("space", SPACES)
def test_code_points_in_heic_avif_and_png(space):
    primaries, transfer, matrix, curve = SPACES[space]
    pixels, heic = stored(matrix, curve), BytesIO()
    pillow_heif.from_pillow(Image.fromarray(pixels)).save(
        heic, quality=-1, color_primaries=primaries, transfer_characteristics=transfer, matrix_coefficients=6
    )
    avif = bytearray(encode(Image.fromarray(pixels), "AVIF", quality=100))
    struct.pack_into(">HH", avif, avif.index(b"colrnclx") + 8, primaries, transfer)
    png = png_with(b"cICP", bytes([primaries, transfer, 0, 1]), pixels)
    for content in (heic.getvalue(), avif, png):
        assert_true_colours(read_photo(content).pixels, 9)  # Eight bits are coarse for a wide gamut.


def test_a_png_of_linear_light():
    content = png_with(b"gAMA", struct.pack(">I", 100_000), stored(np.eye(3), lambda light: light))
    assert_true_colours(read_photo(content).pixels, 2)


def test_a_cameras_adobe_rgb():
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.ColorSpace: 0xFFFF, ExifTags.IFD.Interop: {1: "R03"}}
    picture = Image.fromarray(stored(TO_ADOBE, lambda light: light ** (1 / 2.2)))
    assert_true_colours(read_photo(encode(picture, "JPEG", quality=98, exif=exif.tobytes())).pixels, 2)


def test_the_profile_of_jpeg_2000_is_applied_in_a_chip_too():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    profile = profile.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    content = bytearray(encode(Image.fromarray(PATCHES[..., ::-1]), "JPEG2000"))
    header, box = content.index(b"jp2h") - 4, content.index(b"colr") - 4
    content[box : box + 15] = struct.pack(">I4s3B", 11 + len(profile), b"colr", 2, 0, 0) + profile
    struct.pack_into(">I", content, header, int.from_bytes(content[header : header + 4]) + len(profile) - 4)
    for source in (content, dg2_2019(bytes(content))):
        assert_true_colours(read_photo(source).pixels, 1)
