"""Following one face from frame to frame, and keeping its best frames."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.face import Framing, Portrait, align, find_portrait, follow, mesh
from bonaface.face.alignment import turn
from bonaface.media.video import Frame

_PORTRAITS = 5
_SEARCH_STEP_S = 0.4
_TURNED_SEARCH_STEP_S = 2
_THUMBNAIL = Framing(width=96, height=96, eye_distance=48, eye_height=24)
_LEAST_CORRELATION = 0.85


@dataclass(frozen=True, eq=False)
class Sighting:
    portrait: Portrait

    @cached_property
    def thumbnail(self) -> Floats:
        return cv2.cvtColor(align(self.portrait, _THUMBNAIL).pixels, cv2.COLOR_RGB2GRAY)

    @cached_property
    def is_whole(self) -> bool:
        """Whether the features are inside the picture."""
        features = self.portrait.points[mesh.LEFT_BROW + mesh.RIGHT_BROW + mesh.OUTER_LIPS]
        return bool(((features >= 0) & (features < self.portrait.pixels.shape[1::-1])).all())

    @cached_property
    def merit(self) -> float:
        """Twice the detail is worth about 10 degrees of turn, and so are half-closed eyes."""
        detail = float(cv2.meanStdDev(cv2.Laplacian(self.thumbnail, cv2.CV_16S))[1].item())
        eyes = min(*self.portrait.eye_openness, 0.3)
        turn = math.hypot(*self.portrait.pose[:2])
        return math.log2(detail + 1) + eyes / 0.15 - turn / 10 + 3 * self.is_whole

    def distance(self, other: Portrait) -> float:
        """How far the eyes lie from another portrait's, in eye distances."""
        return float(np.hypot(*(other.eyes - self.portrait.eyes).T).max()) / max(other.eye_distance, 1)


class Follower:
    """Looks for the face where it last was, and now and then searches the whole picture."""

    def __init__(self) -> None:
        self._face: Sighting | None = None
        self._searched_at = self._turned_search_due_at = -math.inf
        self._searches = self._with_company = self._turned = 0

    @property
    def sees_company(self) -> bool:
        """One sighting of a second face among several searches is a passer-by or a mistake."""
        return self._with_company > (1 if self._searches > 2 else 0)

    def find(self, frame: Frame) -> Sighting | None:
        earlier = self._face
        self._face = earlier and _follow(frame.pixels, earlier)
        just_lost = earlier is not None and self._face is None
        # A search that finds nothing is slow, so it is not made on every frame.
        step_s = _SEARCH_STEP_S / (1 if self._face else 2)
        if just_lost or frame.time_s - self._searched_at >= step_s:
            self._searched_at = frame.time_s
            if largest := self._search(frame):
                self._searches += 1
                self._with_company += largest.other_faces > 0
                if self._face is None or largest.turned != self._turned or self._face.distance(largest) > 0.3:
                    self._face, self._turned = Sighting(largest), largest.turned
        return self._face

    def _search(self, frame: Frame) -> Portrait | None:
        """Search the way up that the face last had. Try other ways at first, and when it stays lost."""
        search_turned = frame.time_s >= self._turned_search_due_at
        found = find_portrait(turn(frame.pixels, self._turned), search_turned=search_turned)
        if found or search_turned:
            self._turned_search_due_at = frame.time_s + _TURNED_SEARCH_STEP_S
        return found and replace(found, turned=(self._turned + found.turned) % 360)


def _follow(pixels: Pixels, earlier: Sighting) -> Sighting | None:
    portrait = follow(pixels, earlier.portrait)
    if portrait and earlier.distance(portrait) > 0.15:  # That fit was made on a badly placed crop.
        portrait = follow(pixels, portrait)
    if portrait is None:
        return None
    # The mesh will settle on a hand or a forehead, so what it found must look like what it had.
    face = Sighting(portrait)
    correlation = cv2.matchTemplate(face.thumbnail, earlier.thumbnail, cv2.TM_CCOEFF_NORMED).item()
    return face if correlation >= _LEAST_CORRELATION else None


class Shortlist:
    """The best frame of each stretch of a video of unknown length. The stretches double as it goes on."""

    def __init__(self) -> None:
        self._best: list[Sighting] = []
        self._stretch = 1
        self._offered = 0

    def offer(self, face: Sighting) -> None:
        if self._offered == 2 * _PORTRAITS * self._stretch:
            self._best = self._thinned()
            self._stretch *= 2
        if self._offered % self._stretch == 0:
            self._best.append(face)
        elif face.merit > self._best[-1].merit:
            self._best[-1] = face
        self._offered += 1

    def best(self) -> list[Portrait]:
        return [face.portrait for face in sorted(self._thinned(), key=lambda face: -face.merit)]

    def _thinned(self) -> list[Sighting]:
        groups = np.array_split(np.array(self._best), _PORTRAITS)
        return [max(group, key=lambda face: face.merit) for group in groups if len(group)]
