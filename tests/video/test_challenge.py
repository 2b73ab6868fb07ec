from dataclasses import replace
from itertools import product

import cv2
import numpy as np
import pytest
from pydantic import ValidationError

from bonaface.media.video import read_frames
from bonaface.presentation.challenge import Action, Challenge, Prompt, issue_challenge, verify_challenge
from bonaface.presentation.clip import Clip, Timeline
from bonaface.presentation.motion import Swing
from bonaface.presentation.tracking import track
from bonaface.results import Decision

LEFT, RIGHT, BLINK, MOUTH = Action
SERIES = [LEFT, BLINK, MOUTH, RIGHT, RIGHT, BLINK]
ALL_SERIES = [series for series in product(Action, repeat=6) if LEFT in series and RIGHT in series]


def challenge_of(actions):
    prompts = (Prompt(action=each, start_s=1 + 3 * at, end_s=3.5 + 3 * at) for at, each in enumerate(actions))
    return Challenge(prompts=tuple(prompts))


def performance(*takes, delay_s=1.0, parallax=0.06):
    """A clip of someone who does each take's actions, `delay_s` after the prompts of `challenge_of`."""
    times_s = np.arange(0, 19, 1 / 30)
    done = {action: np.zeros(len(times_s)) for action in Action}
    for actions in takes:
        for at, action in enumerate(actions):
            width_s = 0.1 if action is BLINK else 0.4
            done[action] += np.exp(-(((times_s - 1 - 3 * at - delay_s) / width_s) ** 2))
    yaw = 8 + 35 * (done[LEFT] - done[RIGHT])
    timeline = Timeline(times_s, yaw, 0 * yaw, 0.3 - 0.2 * done[BLINK], 0.02 + 0.4 * done[MOUTH])
    swings = tuple(Swing(time_s, 0.06, parallax, 0.01) for time_s in times_s[np.abs(yaw - 8) > 5])
    return Clip(timeline, swings=swings, same_person=True)


def test_the_stated_chance_is_one_in_the_number_of_series():
    challenges = [issue_challenge() for _ in range(200)]
    series = {tuple(prompt.action for prompt in each.prompts) for each in challenges}
    assert len(series) > 170
    assert series <= set(ALL_SERIES)
    assert challenges[0].chance == 1 / len(ALL_SERIES) < 1 / 1000
    assert Challenge.model_validate_json(challenges[0].model_dump_json()) == challenges[0]


def test_following_the_prompts_passes_despite_stray_blinks():
    finding = verify_challenge(challenge_of(SERIES), performance(SERIES, [BLINK]))
    assert (finding.decision, finding.score) == (Decision.BONA_FIDE, 0)
    assert "1 in 2,702" in finding.reason


def test_a_recording_that_blinks_throughout_still_fits_one_series_only():
    clip = performance([LEFT, RIGHT, MOUTH], [BLINK] * 6)
    fitting = [s for s in ALL_SERIES[:700] if verify_challenge(challenge_of(s), clip).score == 0]
    assert fitting == [(LEFT, RIGHT, MOUTH, BLINK, BLINK, BLINK)]


@pytest.mark.parametrize(
    ("clip", "reason"),
    [
        (performance([RIGHT, BLINK, MOUTH, LEFT, LEFT, BLINK]), "Prompt 1"),
        (performance(SERIES[:5]), "Prompt 6"),
        (performance(SERIES, [MOUTH]), "Prompt 1"),
        (performance(SERIES, delay_s=-0.2), "Prompt 1"),
        (performance(SERIES, delay_s=3.6), "Prompt 1"),
        (replace(performance(SERIES), swings=()), "depth"),
        (replace(performance(SERIES), same_person=None), "not in view"),
        (Clip(Timeline(*np.zeros((5, 1))), same_person=True), "does not last"),
    ],
)
def test_a_miss_asks_for_another_try(clip, reason):
    finding = verify_challenge(challenge_of(SERIES), clip)
    assert finding.decision is Decision.UNDETERMINED
    assert reason in finding.reason


def test_leaving_the_picture_fails():
    clip = performance(SERIES)
    clip.timeline.yaw[130:190] = np.nan
    assert "not in view" in verify_challenge(challenge_of(SERIES), clip).reason


@pytest.mark.parametrize(
    "clip", [performance(SERIES, parallax=0.002), replace(performance(SERIES), same_person=False)]
)
def test_a_flat_face_or_a_second_person_is_an_attack(clip):
    finding = verify_challenge(challenge_of(SERIES), clip)
    assert (finding.decision, finding.score) == (Decision.ATTACK, 1)


def test_a_challenge_that_proves_less_cannot_be_made():
    with pytest.raises(ValidationError, match="turn to each side"):
        challenge_of([BLINK] * 6)
    with pytest.raises(ValidationError, match="in order"):
        Challenge(prompts=challenge_of(SERIES).prompts[::-1])


def test_real_turns_fit_their_own_series_and_not_its_mirror_image(data, write_video):
    frames = [cv2.resize(f.pixels, (240, 320)) for f in read_frames(data / "videos/bona_fide/1.MOV")]
    # Each turn is played out and back, at twice its speed.
    left, right = frames[20:50:2], frames[82:112:2]
    moves = {LEFT: left + left[::-1], RIGHT: right + right[::-1]}
    series = [LEFT, RIGHT, RIGHT, LEFT, RIGHT, LEFT]
    shown = [frames[20]] * 20 + [frame for action in series for frame in moves[action] + [frames[20]] * 15]
    clip = track(write_video(shown, times_s=np.arange(len(shown)) / 15), watch_identity=True)
    assert verify_challenge(challenge_of(series), clip).decision is Decision.BONA_FIDE
    assert verify_challenge(challenge_of([RIGHT if a is LEFT else LEFT for a in series]), clip).score == 1
