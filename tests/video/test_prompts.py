from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bonaface.presentation.challenge import issue_challenge, verify_challenge
from bonaface.presentation.clip import Clip, Timeline
from bonaface.presentation.motion import Swing
from bonaface.presentation.prompts import Move, Series, draw_series, moves_made
from bonaface.results import Decision

LEFT, RIGHT, UP, DOWN, MOUTH = Move
ALL_SERIES = [moves for moves in product(Move, repeat=5) if LEFT in moves or RIGHT in moves]
SERIES = Series((LEFT, MOUTH, UP, UP, DOWN), revealed_s=(0, 2, 4, 6, 8))


def performance(moves, *, parallax=0.06, rate=6):
    """A move every two seconds, from a head that is not straight before the camera, and sways as it turns."""
    times_s = np.arange(0, 10, 1 / rate)
    done = {move: np.zeros(len(times_s)) for move in Move}
    for at, move in enumerate(moves):
        done[move] += np.exp(-(((times_s - 2 * at - 1) / 0.4) ** 2))
    yaw = 35 * (done[LEFT] - done[RIGHT])
    pitch = 30 * (done[UP] - done[DOWN]) + 0.55 * abs(yaw)
    timeline = Timeline(times_s, 8 + yaw, pitch - 12, 0.3 + 0 * yaw, 0.02 + 0.4 * done[MOUTH])
    return Clip(timeline, swings=(Swing(1, 0.06, parallax, 0.01),) * 3, same_person=True)


def test_the_stated_chance_is_one_in_the_number_of_series_and_no_better_than_at_set_times():
    drawn = {draw_series().moves for _ in range(200)}
    assert (len(drawn) > 170, drawn <= set(ALL_SERIES)) == (True, True)
    assert SERIES.chance == 1 / len(ALL_SERIES) <= issue_challenge().chance


@pytest.mark.parametrize("rate", [4, 6, 12])
def test_following_the_prompts_passes_at_a_slow_links_rate(rate):
    finding = verify_challenge(SERIES, performance(SERIES.moves, rate=rate))
    assert (finding.decision, "1 in 2,882" in finding.reason) == (Decision.BONA_FIDE, True)


@given(st.lists(st.tuples(*[st.sampled_from([-40, -15, 0, 0, 15, 40, np.nan])] * 3), min_size=1, max_size=60))
def test_more_frames_never_change_the_moves_that_were_read(poses):
    """So a recording is one sequence of moves, however it is cut into requests."""
    yaw, pitch, mouth = np.array([(0, 0, 0), *poses], float).T
    rows = np.column_stack([np.arange(len(yaw)) / 6, yaw, pitch, 0 * yaw, mouth / 100])
    whole = moves_made(Timeline(*rows.T))
    for length in range(1, len(rows)):
        so_far = moves_made(Timeline(*rows[:length].T))
        assert so_far == whole[: len(so_far)]


def test_a_recording_fits_one_series_only():
    timeline = performance(SERIES.moves).timeline
    fitting = [
        moves for moves in ALL_SERIES[:700] if replace(SERIES, moves=moves).progress(timeline).done == 5
    ]
    assert fitting == [SERIES.moves]


@pytest.mark.parametrize(
    ("series", "clip", "reason"),
    [
        (SERIES, performance([RIGHT, *SERIES.moves]), "Prompt 1"),
        (SERIES, performance(SERIES.moves[:4]), "Prompt 5"),
        (replace(SERIES, revealed_s=(0, 2, 5.2, 6, 8)), performance(SERIES.moves), "Prompt 3"),
        (replace(SERIES, revealed_s=(0,)), performance(SERIES.moves), "Prompt 2"),
        (SERIES, replace(performance(SERIES.moves), swings=()), "depth"),
    ],
)
def test_a_wrong_missing_or_premature_move_asks_for_another_try(series, clip, reason):
    finding = verify_challenge(series, clip)
    assert (finding.decision, reason in finding.reason) == (Decision.UNDETERMINED, True)


def test_one_odd_frame_is_no_move():
    clip = performance(SERIES.moves)
    clip.timeline.yaw[12] = -40
    assert SERIES.progress(clip.timeline) == (5, False)


def test_a_flat_face_is_an_attack():
    assert verify_challenge(SERIES, performance(SERIES.moves, parallax=0.002)).decision is Decision.ATTACK
