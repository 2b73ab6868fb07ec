"""The workers' side of a verification, with the real models."""

import pytest
from PIL import Image, ImageEnhance, ImageOps

from benchmarks.footage import as_frame, as_still
from bonaface import Screener
from bonaface.errors import InputError
from bonaface.presentation.prompts import draw_series
from bonaface.server.jobs import Upload
from bonaface.server.verification_records import Picture, Try
from bonaface.server.verifications import analysis

SCREENER = Screener()


@pytest.fixture(scope="module")
def holder(hopper):
    return Image.fromarray(hopper)


def judged(holder, photo, frames):
    still = Picture("still", 0, as_still(holder))
    _, track = analysis.look(SCREENER, still.content, start=True)
    new = [Picture("frame", time_s, as_frame(picture)) for time_s, picture in frames.items()]
    current = Try(
        series=draw_series(), track=analysis.follow(SCREENER, track, [], new), started_at=0, deadline=0
    )
    current = Try.model_validate_json(current.model_dump_json())
    return analysis.judge(SCREENER, Upload("", photo), current, [still, *new], explain=False)[0]


def test_advice_names_what_to_change(holder):
    pictures = {
        None: holder,
        "closer": ImageOps.expand(holder, 300).resize((556, 600)),
        "more_light": ImageEnhance.Brightness(holder).enhance(0.12),
        "no_face": Image.new("RGB", (480, 640), "grey"),
    }
    assert [analysis.look(SCREENER, as_still(each), start=False) for each in pictures.values()] == [
        (advice, None) for advice in pictures
    ]


def test_someone_else_cannot_make_the_moves(holder, astronaut, photo):
    other = Image.fromarray(astronaut[:260, 120:330])
    result = judged(holder, photo, {0.2: holder, 0.6: other, 1.0: other, 1.4: other})
    assert "The person changes during the video." in result["reasons"]


def test_a_face_that_cannot_be_compared_counts_as_absent(holder, photo):
    cut_off = holder.crop((100, 185, 410, 600))
    result = judged(holder, photo, {0.2: holder} | dict.fromkeys((0.6, 1.2, 1.8, 2.4), cut_off))
    assert "not in view" in result["cues"]["challenge"]["reason"]


@pytest.mark.parametrize("content", [b"", b"not a picture", as_still(Image.new("RGB", (2000, 100)))])
def test_a_bad_picture_is_refused(content):
    with pytest.raises(InputError):
        analysis.look(SCREENER, content, start=True)
