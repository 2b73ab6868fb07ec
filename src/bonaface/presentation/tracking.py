"""One pass over a video, in constant memory."""

import math

import numpy as np

from bonaface.arrays import Floats
from bonaface.errors import ModelError
from bonaface.face import Portrait, Pose
from bonaface.face.matcher import Matcher, load_matcher
from bonaface.media.video import VideoSource, read_frames
from bonaface.presentation.clip import Clip, Timeline
from bonaface.presentation.face_tracker import Follower, Shortlist
from bonaface.presentation.motion import SwingMeter
from bonaface.presentation.rigidity import RigidityMeter
from bonaface.profiles import Profile

_SHORTEST_STEP_S = 1 / 45
_IDENTITY_STEP_S = 0.3
_UNCHECKED = "It was not checked that the video shows one person throughout."
_NO_CLEAR_LOOK = "Face the camera, and keep the whole face in the picture."


def track(source: VideoSource, *, profile: Profile | None = None, watch_identity: bool = False) -> Clip:
    """Follow the main face through a video or a folder of frames.

    The profile's matcher checks that it stays one person. If the default one cannot be had, the clip is
    still analysed, but `Clip.doubts` keeps it from passing; with `watch_identity`, that is a `ModelError`.
    """
    profile = profile or Profile()
    judge, unchecked = None, _NO_CLEAR_LOOK
    try:
        judge = load_matcher(profile.matcher)
    except ModelError as error:
        if profile.matcher or watch_identity:
            raise
        unchecked = str(error)
    follower, swings, rigidity, shortlist = Follower(), SwingMeter(), RigidityMeter(), Shortlist()
    rows: list[tuple[float, ...]] = []
    looks: list[tuple[Pose, Floats]] = []
    looked_at = -math.inf
    for frame in read_frames(source):
        if rows and frame.time_s - rows[-1][0] < _SHORTEST_STEP_S:
            continue
        face = follower.find(frame)
        rows.append(Timeline.row(frame.time_s, face.portrait if face else None))
        if face is None:
            continue
        swings.add(frame.time_s, face.portrait)
        rigidity.add(frame.time_s, face.portrait)
        shortlist.offer(face)
        if judge and frame.time_s - looked_at >= _IDENTITY_STEP_S and face.is_whole:
            looks.append((face.portrait.pose, judge.embed(face.portrait)))
            looked_at = frame.time_s
    timeline, portraits, same_person = Timeline(*np.array(rows).T), shortlist.best(), None
    portraits = [each for each in portraits if timeline.is_usual(each.pose)] or portraits
    if judge and (comparable := [embedding for pose, embedding in looks if timeline.is_usual(pose)]):
        portraits, same_person = _check_identity(judge, judge.threshold_in(profile), portraits, comparable)
    problems = []
    if follower.sees_company:
        problems.append("The video shows more than one face. Record it again with one person in view.")
    if portraits and np.isnan(timeline.yaw).mean() > 0.5:
        problems.append("The face is out of view for most of the video. Keep it in the picture.")
    doubts = (f"{_UNCHECKED} {unchecked}",) if portraits and same_person is None else ()
    return Clip(
        timeline,
        tuple(portraits),
        tuple(swings.swings),
        same_person,
        tuple(problems),
        doubts,
        rigidity.rigidity,
    )


def _check_identity(
    matcher: Matcher, threshold: float, portraits: list[Portrait], looks: list[Floats]
) -> tuple[list[Portrait], bool]:
    """Compare every look at the face with the most typical one. One odd look may be a blur or a hand."""
    embeddings = np.array([*map(matcher.embed, portraits), *looks])
    distinct = np.unique(embeddings, axis=0)
    typical = distinct[(distinct @ distinct.sum(0)).argmax()]
    if (distinct @ typical < threshold).sum() > 1:
        return portraits, False
    alike = embeddings @ typical >= threshold
    kept = [portrait for portrait, is_alike in zip(portraits, alike, strict=False) if is_alike]
    return kept or portraits, bool(kept)
