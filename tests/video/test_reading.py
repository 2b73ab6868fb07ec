import os
import struct
from fractions import Fraction
from io import BytesIO

import av
import numpy as np
import pytest
from PIL import Image

from bonaface.errors import InputError, TooLargeError
from bonaface.media import video
from bonaface.media.video import is_video, read_frames

pytestmark = pytest.mark.filterwarnings("error")

KINDS = {
    "mp4": ("a.mp4", "libx264", None),
    "streamable mp4": ("a.mp4", "libx264", {"movflags": "faststart"}),
    "fragmented mp4": ("a.mp4", "libx264", {"movflags": "frag_keyframe+empty_moov"}),
    "mov": ("a.mov", "mpeg4", None),
    "3gp": ("a.3gp", "h263", None),
    "avi": ("a.avi", "mjpeg", None),
    "avi with reordered frames": ("a.avi", "libx264", None),
    "webm": ("a.webm", "libvpx", None),
    "webm with no duration": ("a.webm", "libvpx", {"live": "1"}),
}


def counting(count=12):
    """Frames that get brighter, with a red top left corner."""
    for number in range(count):
        pixels = np.full((96, 128, 3), 40 + 10 * number, np.uint8)
        pixels[:32, :32] = 255, 0, 0
        yield pixels


@pytest.fixture(params=KINDS)
def each_kind(request, write_video):
    name, codec, options = KINDS[request.param]
    return write_video(counting(), name, codec, options=options)


def test_frames_come_in_order_with_their_times(each_kind):
    frames = list(read_frames(each_kind))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(12) / 30, abs=0.002)
    assert [frame.pixels[60:, 60:].mean() for frame in frames] == pytest.approx(range(40, 160, 10), abs=4)
    assert frames[0].pixels[8, 8] == pytest.approx([255, 0, 0], abs=12)


def test_content_decides_not_the_name(each_kind):
    disguised = each_kind.rename(each_kind.with_name("http:photo%03d.jpg"))
    assert is_video(disguised)
    assert is_video(disguised.read_bytes())
    assert len(list(read_frames(str(disguised)))) == len(list(read_frames(disguised.read_bytes()))) == 12


@pytest.mark.parametrize("kept", [0.05, 0.5, 0.9])
def test_a_cut_off_video_is_refused_before_its_first_frame(each_kind, kept):
    content = each_kind.read_bytes()
    with pytest.raises(InputError, match="cut off"):
        next(read_frames(content[: int(len(content) * kept)]))


def test_a_recording_that_lacks_its_last_slice_is_whole_up_to_there(write_video):
    content = write_video(counting(), "a.webm", "libvpx", options={"live": "1"}).read_bytes()
    for start_of_next in (b"\xa3", b"\xa3\x41", b"\xa3\x41\x20", b"\x1f", b"\x1f\x43\xb6\x75\x01"):
        assert len(list(read_frames(content + start_of_next))) == 12


def test_chromiums_sliced_recording(data):
    assert len([frame.pixels for frame in read_frames(data / "awkward/files/sliced.webm")]) == 41


def test_damage_gives_frames_or_an_input_error(each_kind):
    random = np.random.default_rng(0)
    for _ in range(25):
        content = np.frombuffer(each_kind.read_bytes(), np.uint8).copy()
        content[random.integers(len(content), size=12)] = random.integers(256, size=12)
        try:
            shapes = [frame.pixels.shape for frame in read_frames(content.tobytes())]
        except InputError:
            continue
        assert shapes
        assert all(shape[2] == 3 for shape in shapes)


def test_notes_after_the_last_box_are_not_damage(write_video):
    assert (
        len(list(read_frames(write_video(counting()).read_bytes() + b"\x00\x00\x01\nImage_UTC_Data"))) == 12
    )


def test_a_variable_frame_rate_keeps_its_times(write_video):
    times_s = [0, 0.02, 0.1, 0.11, 0.5, 2]
    path = write_video(counting(6), "a.webm", "libvpx", times_s=times_s, options={"live": "1"})
    assert [frame.time_s for frame in read_frames(path)] == pytest.approx(times_s)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarter_turns", range(4))
def test_frames_are_turned_as_a_player_shows_them(write_video, quarter_turns, mirrored):
    path = write_video(
        counting(1), set_up=lambda s: s.set_display_rotation(90 * quarter_turns, hflip=mirrored)
    )
    shown = np.rot90(next(counting()), quarter_turns)
    shown = shown[:, ::-1] if mirrored else shown
    assert np.abs(next(read_frames(path)).pixels - shown.astype(int)).mean() < 3


def test_pixels_that_are_not_square_are_made_so(write_video):
    path = write_video(
        counting(1), set_up=lambda s: setattr(s.codec_context, "sample_aspect_ratio", Fraction(2))
    )
    assert next(read_frames(path)).pixels.shape == (96, 256, 3)


def test_a_long_video_with_no_stated_duration_is_refused_at_once(write_video):
    path = write_video(counting(3), "a.webm", "libvpx", times_s=[0, 60, 121], options={"live": "1"})
    with pytest.raises(TooLargeError, match="too long: the limit is 120 seconds"):
        next(read_frames(path))


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_FRAMES", "too long"), ("MAX_BYTES", "larger"), ("MAX_PIXELS", "too large")]
)
def test_limits(write_video, monkeypatch, limit, message):
    monkeypatch.setattr(video, limit, 10)
    with pytest.raises(TooLargeError, match=message):
        next(read_frames(write_video(counting())))


def test_an_unknown_codec_is_named(write_video):
    content = write_video(counting(), "a.avi", "mjpeg").read_bytes()
    with pytest.raises(InputError, match="codec that cannot be decoded"):
        next(read_frames(content.replace(b"MJPG", b"ZZZZ")))


def test_metadata_in_an_old_encoding_is_ignored(write_video):
    path = write_video(
        counting(), "a.avi", "mjpeg", set_up=lambda s: s.container.metadata.update(title="XXXX")
    )
    assert b"XXXX" in path.read_bytes()
    assert len(list(read_frames(path.read_bytes().replace(b"XXXX", "眨眼".encode("gbk"))))) == 12


def test_sound_alone_is_named(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("aac", rate=8000)
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux([*stream.encode(frame), *stream.encode()])
    with pytest.raises(InputError, match="only sound"):
        next(read_frames(tmp_path / "a.mp4"))


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile clip.mp4\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nclip.mp4\n#EXT-X-ENDLIST\n",
    ],
)
@pytest.mark.parametrize("disguise", [b"", struct.pack(">I", 8) + b"free", b"\x1a\x45\xdf\xa3"])
def test_a_playlist_never_leads_to_another_file(write_video, playlist, disguise):
    upload = write_video(counting()).with_name("upload.mp4")
    upload.write_bytes(disguise + playlist.encode())
    with pytest.raises(InputError):
        next(read_frames(upload))


def test_photos_and_missing_files_are_not_videos(tmp_path, hopper):
    jpeg = BytesIO()
    Image.fromarray(hopper).save(jpeg, "JPEG")
    heic = struct.pack(">I", 24) + b"ftypheic\0\0\0\0mif1heic"
    os.mkfifo(tmp_path / "pipe")
    for source in (hopper, jpeg.getvalue(), heic, b"", tmp_path / "absent.mp4", tmp_path / "pipe", "a\0b"):
        assert not is_video(source)
    with pytest.raises(InputError, match="no such file"):
        next(read_frames(tmp_path / "absent.mp4"))


def test_a_folder_is_read_in_counting_order(tmp_path):
    with pytest.raises(InputError, match="no frames"):
        next(read_frames(tmp_path))
    for number, pixels in enumerate(counting()):
        Image.fromarray(pixels).save(tmp_path / f"frame{number}.PNG")
    (tmp_path / "._frame0.PNG").write_text("macOS leaves these")
    (tmp_path / "notes.txt").write_text("not a frame")
    assert is_video(tmp_path)
    assert [frame.pixels[-1, -1, 0] for frame in read_frames(tmp_path)] == list(range(40, 160, 10))
    (tmp_path / "frame3.PNG").write_bytes(b"")
    with pytest.raises(InputError, match=r"frame3\.PNG"):
        [frame.pixels for frame in read_frames(tmp_path)]


def test_phone_videos_are_upright(data):
    for path in (data / "videos").glob("*/*"):
        height, width, _ = next(read_frames(path)).pixels.shape
        assert height > width
