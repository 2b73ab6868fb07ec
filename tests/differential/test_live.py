import numpy as np
import pytest
from PIL import Image, ImageFilter

import bonaface
from bonaface.face import find_portrait, read_portrait
from bonaface.presentation.clip import Clip, Timeline
from bonaface.profiles import Profile, SiteThreshold
from bonaface.synthesis import Recipe, morph


def test_a_genuine_holder_passes(london):
    result = bonaface.check(london("025_neutral"), live=london("025_smiling"))
    assert (result.outcome, result.match.same_person) == ("pass", True)
    assert result.differential.decision == result.liveness.decision == "bona_fide"
    assert {"morph", "match", "differential", "liveness"} <= result.to_dict().keys()
    assert result.evidence is None


@pytest.mark.parametrize("holder", ["025", "099"])
def test_a_morph_is_caught_with_either_contributor_at_the_camera(london, holder):
    result = bonaface.check(london("025_099", "opencv"), live=london(f"{holder}_smiling"), explain=True)
    assert (result.outcome, result.match.same_person) == ("review", True)
    assert result.differential.decision == "attack"
    pictures = result.evidence
    assert pictures.face.shape == pictures.live_face.shape == pictures.demorphed_face.shape


def test_a_holder_passes_and_an_impostor_and_a_morph_do_not(portraits, hopper, astronaut):
    own, other = portraits
    # Her face with its two halves averaged: the same person, in a picture that is no copy of the document.
    live = morph(own, find_portrait(hopper[:, ::-1].copy())).pixels
    check = bonaface.Screener(liveness_detector=None).check
    holder = check(hopper, live)
    assert holder.outcome == "pass"
    assert check(hopper, astronaut).outcome == "review"
    forged = check(morph(own, other, Recipe(shape=0.3, colour=0.3)).pixels, live)
    assert (forged.outcome, forged.match.same_person) == ("review", True)
    assert forged.differential.score > holder.differential.score


def test_another_person_is_reported_as_such_and_not_as_a_morph(hopper, astronaut):
    result = bonaface.check(hopper, live=astronaut, explain=True)
    assert (result.outcome, result.differential.decision) == ("review", "undetermined")
    assert "different people" in result.reasons[0]
    assert "second person" not in " ".join(result.reasons)
    assert result.evidence.demorphed_face is None


def test_a_copy_of_the_document_proves_nothing(hopper):
    result = bonaface.check(hopper, live=Image.fromarray(hopper).crop((60, 20, 470, 480)).resize((300, 337)))
    assert (result.outcome, result.differential.decision) == ("review", "undetermined")
    assert "copy of the document" in result.reasons[0]


def test_a_missing_face_names_the_photo_to_take_again(london):
    photo, blank = london("025_neutral"), np.zeros((200, 200, 3), np.uint8)
    for pair, name in (((photo, blank), "Live capture"), ((blank, photo), "Document photo")):
        result = bonaface.check(*pair)
        assert (result.outcome, result.match.same_person, result.differential.score) == ("retake", None, None)
        assert len(result.reasons) == 1
        assert result.reasons[0].startswith(f"{name}: No face")


def test_an_unreadable_capture_is_an_error(hopper, tmp_path):
    result = bonaface.check(hopper, live=tmp_path / "missing.mp4")
    assert result.outcome == "error"
    assert result.reasons[0].startswith("Live capture")


def test_an_unreadable_capture_does_not_hide_a_morph(london, tmp_path):
    result = bonaface.check(london("025_099", "opencv"), live=tmp_path / "missing.mp4")
    assert (result.outcome, result.morph.decision) == ("error", "attack")
    assert "morphing" in result.reasons[1]


def test_a_capture_keeps_its_cues_and_notes_beside_a_document(london):
    alone, beside = (
        bonaface.liveness(london("025_smiling")),
        bonaface.check(london("025_neutral"), london("025_smiling")),
    )
    assert (beside.cues, beside.notes, beside.live_quality) == (alone.cues, alone.notes, alone.quality)


@pytest.mark.parametrize("blurred", [0, 1])
def test_a_blurred_photo_keeps_its_score_but_is_not_judged(london, blurred):
    photos = [london("025_neutral"), london("025_smiling")]
    photos[blurred] = Image.open(photos[blurred]).filter(ImageFilter.GaussianBlur(6))
    result = bonaface.check(*photos)
    assert (result.outcome, result.differential.decision) == ("retake", "undetermined")
    assert 0 <= result.differential.score <= 1


def test_every_frame_of_a_clip_must_show_the_holder(london):
    holder, other = (read_portrait(london(name)) for name in ("025_smiling", "115_smiling"))

    def matches(*frames):
        timeline = Timeline(*np.array([Timeline.row(*each) for each in enumerate(frames)]).T)
        clip = Clip(timeline, frames, same_person=True)
        return bonaface.check(london("025_neutral"), clip).match.same_person

    assert matches(holder, holder, holder)
    assert not matches(holder, holder, other)


def test_a_clip_is_matched_by_its_best_frames(data):
    import av

    with av.open(data / "blinks" / "000003M_FTN.avi") as video:
        photo = next(video.decode(video=0)).to_image()
    same, other = (bonaface.check(photo, data / "blinks" / f"00000{n}M_FNN.avi") for n in (3, 5))
    assert (same.match.same_person, other.match.same_person) == (True, False)


def test_a_sites_threshold_replaces_the_shipped_one(london):
    pair = london("025_neutral"), london("025_smiling")
    model = bonaface.check(*pair).differential.model
    site = SiteThreshold(model=model, threshold=0, false_alarm_rate=1, chosen_on="nothing")
    assert bonaface.check(*pair, profile=Profile(thresholds=(site,))).differential.decision == "attack"
