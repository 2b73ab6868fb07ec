"""One pass over a video, in constant memory."""

import math
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.errors import ModelError
from bonaface.face import Framing, Portrait, align, find_portrait, follow
from bonaface.face.matcher import Matcher, load_matcher
from bonaface.media.video import Frame, VideoSource, read_frames
from bonaface.models.catalogue import MATCHER
from bonaface.models.store import models_folder
from bonaface.presentation.clip import Clip, Course
from bonaface.presentation.motion import SwingMeter

_PORTRAITS = 5
_SHORTEST_STEP_S = 1 / 45
_SEARCH_STEP_S = 0.4
_IDENTITY_STEP_S = 0.3
_FRONTAL_DEGREES = 25
_THUMBNAIL = Framing(width=96, height=96, eye_distance=48, eye_height=24)


def track(source: VideoSource, *, matcher: Path | None = None, watch_identity: bool = False) -> Clip:
    """Follow the main face through a video or a folder of frames.

    The matcher checks that it stays one person. A machine that cannot get the default matcher goes without
    that check, unless `watch_identity` insists on it; `Clip.notes` then says so.
    """
    judge = load_matcher(matcher) if matcher or watch_identity else _default_matcher(models_folder())
    follower, meter, shortlist = _Follower(), SwingMeter(), _Shortlist()
    rows: list[tuple[float, ...]] = []
    looks: list[Floats] = []
    looked_at = -math.inf
    for frame in read_frames(source):
        if rows and frame.time_s - rows[-1][0] < _SHORTEST_STEP_S:
            continue
        portrait = follower.find(frame)
        rows.append(Course.row(frame.time_s, portrait))
        if portrait is None:
            continue
        meter.add(frame.time_s, portrait)
        shortlist.offer(portrait)
        if judge and _is_frontal(portrait) and frame.time_s - looked_at >= _IDENTITY_STEP_S:
            looks.append(judge.embed(portrait))
            looked_at = frame.time_s
    portraits, same_person = shortlist.best(), None
    if judge and looks:
        portraits, same_person = _check_identity(judge, portraits, looks)
    course = Course(*np.array(rows).T)
    problems = []
    if follower.sees_company:
        problems.append("The video shows more than one face. Record it again with one person in view.")
    if portraits and np.isnan(course.yaw).mean() > 0.5:
        problems.append("The face is out of view for most of the video. Keep it in the picture.")
    return Clip(course, tuple(portraits), tuple(meter.swings), same_person, tuple(problems))


@cache
def _default_matcher(folder: Path) -> Matcher | None:
    try:
        return load_matcher()
    except ModelError:
        if (folder / MATCHER.file).exists():  # It is damaged, not out of reach.
            raise
        return None


def _is_frontal(portrait: Portrait) -> bool:
    return math.hypot(*portrait.pose[:2]) <= _FRONTAL_DEGREES


def _check_identity(
    matcher: Matcher, portraits: list[Portrait], looks: list[Floats]
) -> tuple[list[Portrait], bool]:
    """Compare every look at the face with the most typical one. One odd look may be a blur or a hand."""
    embeddings = np.array([*map(matcher.embed, portraits), *looks])
    distinct = np.unique(embeddings, axis=0)
    typical = distinct[(distinct @ distinct.sum(0)).argmax()]
    if (distinct @ typical < matcher.threshold).sum() > 1:
        return portraits, False
    alike = embeddings @ typical >= matcher.threshold
    kept = [portrait for portrait, is_alike in zip(portraits, alike, strict=False) if is_alike]
    return kept or portraits, bool(kept)


class _Follower:
    """Follows the face from frame to frame, and now and then searches the whole picture."""

    def __init__(self) -> None:
        self._face: Portrait | None = None
        self._searched_at = -math.inf
        self._company: list[bool] = []

    @property
    def sees_company(self) -> bool:
        """One sighting of a second face among many searches is a passer-by or a mistake."""
        return sum(self._company) > (len(self._company) > 2)

    def find(self, frame: Frame) -> Portrait | None:
        earlier = self._face
        self._face = earlier and _follow_closely(frame.pixels, earlier)
        just_lost = earlier is not None and self._face is None
        # Without a face a search is slow, so it is not made on every frame.
        step_s = _SEARCH_STEP_S / (1 if self._face else 2)
        if just_lost or frame.time_s - self._searched_at >= step_s:
            self._searched_at = frame.time_s
            if largest := find_portrait(frame.pixels):
                self._company.append(largest.rivals > 0)
                if self._face is None or _distance(self._face, largest) > 1:
                    self._face = largest
        return self._face


def _follow_closely(pixels: Pixels, earlier: Portrait) -> Portrait | None:
    if pixels.shape != earlier.pixels.shape:
        return None
    face = follow(pixels, earlier)
    # After a jump, the first fit was made on a badly placed crop.
    return follow(pixels, face) if face and _distance(earlier, face) > 0.15 else face


def _distance(first: Portrait, second: Portrait) -> float:
    """How far apart the eyes are in two frames, in eye distances."""
    return float(np.hypot(*(second.eyes - first.eyes).T).max()) / max(first.eye_distance, 1)


class _Shortlist:
    """The best frame of each stretch of a video of unknown length. The stretches double as it goes on."""

    def __init__(self) -> None:
        self._best: list[tuple[float, Portrait]] = []
        self._stretch = 1
        self._offered = 0

    def offer(self, portrait: Portrait) -> None:
        if self._offered == 2 * _PORTRAITS * self._stretch:
            self._best = self._thinned()
            self._stretch *= 2
        if self._offered % self._stretch == 0:
            self._best.append((-math.inf, portrait))
        self._offered += 1
        if (merit := _merit(portrait)) > self._best[-1][0]:
            self._best[-1] = merit, portrait

    def best(self) -> list[Portrait]:
        ranked = [portrait for _, portrait in sorted(self._thinned(), key=lambda entry: -entry[0])]
        return [portrait for portrait in ranked if _is_frontal(portrait)] or ranked

    def _thinned(self) -> list[tuple[float, Portrait]]:
        groups = np.array_split(np.arange(len(self._best)), _PORTRAITS)
        return [max((self._best[i] for i in group), key=lambda e: e[0]) for group in groups if len(group)]


def _merit(portrait: Portrait) -> float:
    """Twice the detail is worth about 10 degrees of turn, and so are half-closed eyes."""
    grey = cv2.cvtColor(align(portrait, _THUMBNAIL).pixels, cv2.COLOR_RGB2GRAY)
    detail = float(cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S))[1].item())
    eyes = min(*portrait.eye_openness, 0.3)
    return math.log2(detail + 1) + eyes / 0.15 - math.hypot(*portrait.pose[:2]) / 10
