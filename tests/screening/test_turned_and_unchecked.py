from io import BytesIO

import av
import numpy as np
import pytest

import bonaface
from bonaface.errors import ModelError
from bonaface.presentation import tracking


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_photo_gets_the_upright_ones_result_and_a_note(astronaut, degrees):
    upright, turned = bonaface.check(astronaut), bonaface.check(np.rot90(astronaut, degrees // 90))
    assert (turned.outcome, turned.morph, turned.quality) == (upright.outcome, upright.morph, upright.quality)
    assert f"turned {degrees} degrees" in " ".join(turned.notes)
    assert "turned" not in " ".join(upright.notes or ())


def test_without_the_matcher_a_change_of_person_does_not_pass(hopper, astronaut, monkeypatch):
    def out_of_reach(_=None):
        raise ModelError("The matcher could not be fetched.")

    monkeypatch.setattr(tracking, "load_matcher", out_of_reach)
    monkeypatch.setattr("bonaface.detectors.appearance.probe.ProbeDetector.score", lambda *_: 0.0)
    file = BytesIO()
    with av.open(file, "w", "mp4") as container:
        stream = container.add_stream("mpeg4", rate=30, width=512, height=512, bit_rate=8_000_000)
        for pixels in [hopper[:512]] * 3 + [astronaut] * 3:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    result = bonaface.liveness(file.getvalue())
    assert result.outcome == "retake"
    assert "could not be fetched" in " ".join(result.reasons)
