from fractions import Fraction

import av
import numpy as np
import pytest


@pytest.fixture
def write_video(tmp_path):
    """Encode RGB frames, 30 a second unless `times_s` says when each is shown."""

    def write(frames, name="clip.mp4", codec="mpeg4", *, times_s=None, options=None, set_up=None):
        path = tmp_path / name
        with av.open(str(path), "w", options=options or {}) as container:
            stream = container.add_stream(codec, rate=30)
            encoder = stream.codec_context
            encoder.thread_count, encoder.bit_rate = 1, 4_000_000
            encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
            tick = encoder.time_base = Fraction(1, 30 if times_s is None else 1000)
            for number, pixels in enumerate(frames):
                if number == 0:
                    encoder.height, encoder.width = pixels.shape[:2]
                    if set_up:
                        set_up(stream)
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24")
                frame.time_base = tick
                frame.pts = number if times_s is None else round(times_s[number] / tick)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return write
