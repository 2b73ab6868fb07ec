import math
import tracemalloc
from itertools import islice

import cv2
import numpy as np
import pytest

from bonaface.errors import ModelError
from bonaface.face import Framing, align, find_portrait
from bonaface.media.video import read_frames
from bonaface.presentation import tracking
from bonaface.presentation.cues import life_signs_cue, motion_cue
from bonaface.presentation.rigidity import RigidityMeter
from bonaface.presentation.tracking import track
from bonaface.results import Decision

FRAMING = Framing(width=240, height=288, eye_distance=60, eye_height=120)
SWING = np.linspace(0, 1, 20)


@pytest.fixture(scope="module")
def face(hopper):
    return align(find_portrait(hopper), FRAMING)


@pytest.fixture(scope="module")
def other_face(astronaut):
    return align(find_portrait(astronaut), FRAMING)


def as_a_print(face, degrees):
    """The photo swung about its upright axis, in perspective."""
    to_centre = np.array([[1, 0, -120], [0, 1, -144], [0, 0, 1]])
    angle = math.radians(degrees)
    swing = np.array([[math.cos(angle), 0, 0], [0, 1, 0], [math.sin(angle) / 500, 0, 1]])
    return cv2.warpPerspective(face.pixels, np.linalg.inv(to_centre) @ swing @ to_centre, (240, 288))


def as_a_head(face, degrees):
    """The photo wrapped on its own mesh, and turned."""
    y, x = np.indices((288, 240), np.float32)
    heights, weights = np.zeros((2, 288, 240), np.float32)
    columns, rows = face.points.round().astype(int).T
    heights[rows, columns], weights[rows, columns] = face.landmarks[:, 2].max() - face.landmarks[:, 2], 1
    height = cv2.GaussianBlur(heights, (0, 0), 4) / (cv2.GaussianBlur(weights, (0, 0), 4) + 1e-4)
    return cv2.remap(face.pixels, x - height * math.sin(math.radians(degrees)), y, cv2.INTER_LINEAR)


def test_a_swung_print_is_flat(write_video, face):
    finding = motion_cue(track(write_video(as_a_print(face, 35 * part) for part in SWING)))
    assert finding.decision is Decision.ATTACK
    assert finding.score > 0.75


def test_a_turning_head_has_depth(write_video, face):
    finding = motion_cue(track(write_video(as_a_head(face, 15 * part) for part in SWING)))
    assert finding.decision is Decision.BONA_FIDE
    assert finding.score < 0.25


def test_a_face_that_slides_rolls_and_approaches_as_one_piece_is_a_picture(write_video, face):
    moves = (cv2.getRotationMatrix2D((60, 100), 12 * part, 1 + part / 4) for part in SWING)
    clip = track(write_video(cv2.warpAffine(face.pixels, move, (240, 288)) for move in moves))
    assert (clip.swings, life_signs_cue(clip).decision) == ((), Decision.UNDETERMINED)
    assert (motion_cue(clip).decision, "rigid" in motion_cue(clip).reason) == (Decision.ATTACK, True)
    assert (clip.same_person, clip.problems, clip.doubts, clip.blinks) == (True, (), (), ())


def test_a_face_that_does_not_move_tells_nothing(write_video, face):
    assert motion_cue(track(write_video([face.pixels] * 20))).decision is Decision.UNDETERMINED


@pytest.mark.parametrize("name", ["000015F_FBN.avi", "000003M_FBN.avi"])
def test_a_still_person_before_a_shaking_camera_is_not_rigid(data, name):
    meter = RigidityMeter()
    for frame in islice(read_frames(data / "blinks" / name), 60, 90, 3):
        shake = np.array([[1, 0, 6 * math.sin(9 * frame.time_s)], [0, 1, 0]])
        meter.add(frame.time_s, find_portrait(cv2.warpAffine(frame.pixels, shake, (320, 240))))
    assert meter.rigidity < 0.5


def test_a_real_cut_out_is_rigid(data):
    assert motion_cue(track(data / "phones/attack/cut_out_6.mp4")).decision is Decision.ATTACK


def test_the_best_frames_are_sharp_and_spread_out(write_video, face):
    blurred = cv2.GaussianBlur(face.pixels, (0, 0), 1.5)
    frames = [np.roll(face.pixels if step % 8 == 3 else blurred, step, axis=1) for step in range(40)]
    portraits = track(write_video(frames)).portraits
    shifts = sorted(portrait.eyes[0, 0] - face.eyes[0, 0] for portrait in portraits)
    assert shifts == pytest.approx([3, 11, 19, 27, 35], abs=1)


def test_a_change_of_person_is_noticed(write_video, face, other_face):
    clip = track(write_video([face.pixels] * 20 + [other_face.pixels] * 12))
    assert clip.suspicions == ("The person changes during the video.",)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_video_is_followed_upright(write_video, face, degrees):
    frames = [np.rot90(as_a_head(face, 15 * part), degrees // 90) for part in SWING]
    clip = track(write_video(frames))
    assert {portrait.turned for portrait in clip.portraits} == {degrees}
    assert clip.portraits[0].eyes == pytest.approx(face.eyes, abs=6)
    assert not np.isnan(clip.timeline.yaw).any()
    assert motion_cue(clip).decision is Decision.BONA_FIDE


def test_a_second_face_is_noticed(write_video, face, other_face):
    alone, together = (np.hstack([face.pixels, beside]) for beside in (0 * face.pixels, other_face.pixels))
    clip = track(write_video([alone] * 3 + [together] * 3, times_s=np.arange(6) / 2))
    assert "more than one face" in clip.problems[0]


def test_a_face_that_is_mostly_or_wholly_absent(write_video, face):
    empty = np.full_like(face.pixels, 128)
    assert "out of view" in track(write_video([empty] * 20 + [face.pixels] * 10)).problems[0]
    clip = track(write_video([empty] * 3))
    assert clip.portraits == clip.blinks == ()
    assert motion_cue(clip).score is life_signs_cue(clip).score is None


def test_without_the_matcher_a_clip_is_in_doubt(write_video, face, monkeypatch):
    def out_of_reach(_=None):
        raise ModelError("The matcher could not be fetched.")

    monkeypatch.setattr(tracking, "load_matcher", out_of_reach)
    path = write_video([face.pixels] * 2)
    (doubt,) = track(path).doubts
    assert "not checked" in doubt
    assert "could not be fetched" in doubt
    with pytest.raises(ModelError):
        track(path, watch_identity=True)


def test_memory_does_not_grow_with_the_video(write_video, face):
    peaks = []
    for count in (3, 30, 150):
        path = write_video([face.pixels] * count)
        tracemalloc.start()
        track(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 5 * face.pixels.nbytes


def test_real_runs_of_prints_and_heads(data):
    assert motion_cue(track(data / "nuaa_runs/attack/0005_00_01_03")).decision is Decision.ATTACK
    assert motion_cue(track(data / "nuaa_runs/bona_fide/0001_00_00_01")).decision is Decision.BONA_FIDE


def test_a_small_phone_video_with_full_turns(data):
    clip = track(data / "videos/bona_fide/5.3gp")
    assert (clip.same_person, clip.problems) == (True, ())
    assert motion_cue(clip).decision is Decision.BONA_FIDE
    assert "4 head movements" in life_signs_cue(clip).reason
