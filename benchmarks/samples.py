"""One picture as each kind of file that people have, for timing, fuzzing and tests."""

import struct
from collections.abc import Callable, Iterable
from io import BytesIO

import av
import pillow_heif
from asn1crypto.parser import emit
from PIL import Image


def encode(picture: Image.Image, kind: str, **options: object) -> bytes:
    file = BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def heic(picture: Image.Image) -> bytes:
    file = BytesIO()
    pillow_heif.from_pillow(picture).save(file, quality=80, enc_params={"preset": "ultrafast"})
    return file.getvalue()


def dg2_2005(image: bytes) -> bytes:
    """A chip file with an ISO/IEC 19794-5 record that has two landmarks."""
    face = struct.pack(">IH", 48 + len(image), 2) + bytes(42) + image
    return _dg2(emit(1, 0, 46, b"FAC\x00010\x00" + struct.pack(">IH", 14 + len(face), 1) + face))


def dg2_2019(image: bytes) -> bytes:
    """A chip file with an ISO/IEC 39794-5 block."""
    picture = emit(2, 1, 1, emit(2, 1, 0, emit(2, 1, 0, emit(2, 0, 0, image))))
    version = emit(2, 1, 0, b"\x80\x01\x03\x81\x02\x07\xe3")
    block = emit(1, 1, 5, version + emit(2, 1, 1, emit(0, 1, 16, b"\x80\x01\x00" + picture)))
    return _dg2(emit(1, 1, 46, emit(2, 1, 1, block)))


def _dg2(biometric_data: bytes) -> bytes:
    template = emit(1, 1, 96, emit(2, 1, 1, b"\x87\x02\x01\x01\x88\x02\x00\x08") + biometric_data)
    return emit(1, 1, 21, emit(1, 1, 97, b"\x02\x01\x01" + template))


FORMATS: dict[str, Callable[[Image.Image], bytes]] = {
    "jpg": lambda picture: encode(picture, "JPEG", quality=95),
    "progressive.jpg": lambda picture: encode(picture, "JPEG", quality=95, progressive=True),
    "cmyk.jpg": lambda picture: encode(picture.convert("CMYK"), "JPEG", quality=95),
    "png": lambda picture: encode(picture, "PNG", compress_level=1),
    "alpha.png": lambda picture: encode(picture.convert("RGBA"), "PNG", compress_level=1),
    "palette.png": lambda picture: encode(picture.quantize(), "PNG", compress_level=1),
    "webp": lambda picture: encode(picture, "WEBP", quality=95),
    "avif": lambda picture: encode(picture, "AVIF", quality=90, speed=10),
    "heic": heic,
    "tif": lambda picture: encode(picture, "TIFF"),
    "lzw.tif": lambda picture: encode(picture, "TIFF", compression="tiff_lzw"),
    "bmp": lambda picture: encode(picture, "BMP"),
    "gif": lambda picture: encode(picture, "GIF"),
    "jp2": lambda picture: encode(picture, "JPEG2000"),
    "j2k": lambda picture: encode(picture, "JPEG2000", no_jp2=True),
    "pdf": lambda picture: encode(picture, "PDF", quality=95, resolution=300),
    "2005.dg2": lambda picture: dg2_2005(encode(picture, "JPEG", quality=95)),
    "2019.dg2": lambda picture: dg2_2019(encode(picture, "JPEG2000")),
}


VIDEO_CODECS = {"mp4": "libx264", "mov": "mpeg4", "3gp": "h263", "avi": "mjpeg", "webm": "libvpx"}


def encode_video(pictures: Iterable[Image.Image], kind: str) -> bytes:
    """A video of 30 frames a second."""
    file = BytesIO()
    with av.open(file, "w", format=kind) as container:
        stream = container.add_stream(VIDEO_CODECS[kind], rate=30)
        encoder = stream.codec_context
        encoder.options = {"preset": "veryfast"} if kind == "mp4" else {}
        encoder.pix_fmt, encoder.thread_count = "yuvj420p" if kind == "avi" else "yuv420p", 1
        for number, picture in enumerate(pictures):
            if number == 0:
                encoder.width, encoder.height = picture.size
            frame = av.VideoFrame.from_image(picture)
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()


def phone_photo(picture: Image.Image) -> bytes:
    """The picture enlarged to a 48-megapixel JPEG with sensor grain, stored sideways as phones do."""
    lying = picture.transpose(Image.Transpose.ROTATE_90)
    height = lying.width * 3 // 4
    large = lying.resize(
        (8000, 6000), box=(0, (lying.height - height) / 2, lying.width, (lying.height + height) / 2)
    )
    grain = Image.effect_noise((1000, 1000), 60).convert("RGB")
    faint = Image.new("L", grain.size, 12)
    for place in ((x, y) for x in range(0, 8000, 1000) for y in range(0, 6000, 1000)):
        large.paste(grain, place, faint)
    exif = Image.Exif()
    exif[274] = 6
    return encode(large, "JPEG", quality=92, exif=exif)
