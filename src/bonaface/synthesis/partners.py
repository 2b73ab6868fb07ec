"""Choosing whom to morph with whom."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from bonaface.arrays import Floats
from bonaface.face import Portrait
from bonaface.face.matcher import load_matcher

MAX_CANDIDATES = 3000

_POSE_VALUES = 3


def likeness_features(portrait: Portrait) -> Floats:
    """Near features mean a similar face in a similar pose and expression, which is what a forger seeks."""
    yaw, pitch, _ = portrait.pose
    return np.concatenate(
        [load_matcher().embed(portrait), [yaw / 50, pitch / 80, 2 * portrait.mouth_openness]]
    )


class Partners:
    """For each photo, the photos of other people in its group; with `features`, the nearest of them first.

    In a group of over `MAX_CANDIDATES`, each photo chooses among that many, so that time grows only with the
    group. With `features`, they are those nearest to it along the direction in which the faces differ most.
    """

    def __init__(
        self, subjects: Sequence[str], groups: Sequence[Hashable], features: Sequence[Floats] | None = None
    ) -> None:
        members: dict[Hashable, list[int]] = {}
        for index, group in enumerate(groups):
            members.setdefault(group, []).append(index)
        vectors = None if features is None else np.array(features, np.float32)
        # Everything is kept in one order, in which each photo's candidates are a slice.
        order: list[int] = []
        self._windows: dict[int, slice] = {}
        for indices in members.values():
            start, width = len(order), min(len(indices), MAX_CANDIDATES)
            for place, index in enumerate(_lined_up(indices, vectors)):
                first = start + min(max(place - width // 2, 0), len(indices) - width)
                self._windows[index] = slice(first, first + width)
                order.append(index)
        self._order = np.array(order, int)
        self._places = np.argsort(self._order)
        self._subjects = np.unique(subjects, return_inverse=True)[1][self._order]
        self._features = None if vectors is None or not order else vectors[self._order]
        if self._features is not None:
            self._faces = np.ascontiguousarray(self._features[:, :-_POSE_VALUES])
            self._poses = np.ascontiguousarray(self._features[:, -_POSE_VALUES:])
            self._squares = np.square(self._features).sum(axis=1)
            self._threshold = load_matcher().threshold

    def choose(self, index: int, random: np.random.Generator, *, among: int = 3) -> int | None:
        """Draw a partner, from `among` look-alikes if there are features. None if there is nobody."""
        others = self._candidates(index, among)
        return int(random.choice(others)) if len(others) else None

    def pairs(self, count: int | None, random: np.random.Generator) -> list[tuple[int, int]]:
        """Up to `count` different pairs, in which photos take turns to be first; by default, once each."""
        chosen: list[tuple[int, int]] = []
        taken: dict[int, list[int]] = {int(index): [] for index in random.permutation(len(self._order))}
        while taken:
            for index in list(taken):
                others = self._candidates(index, len(taken[index]) + 1)
                if taken[index]:
                    others = others[~np.isin(others, taken[index])]
                if not len(others):
                    del taken[index]
                    continue
                taken[index].append(int(random.choice(others) if self._features is None else others[0]))
                chosen.append((index, taken[index][-1]))
                if len(chosen) == count:
                    return chosen
            if count is None:
                break
        return chosen

    def _candidates(self, index: int, nearest: int) -> NDArray[np.intp]:
        """All possible partners or, with features, the `nearest` few, in order."""
        window, place = self._windows[index], self._places[index]
        others = self._subjects[window] != self._subjects[place]
        if self._features is None:
            return np.asarray(self._order[window][others])
        similarities = self._faces[window] @ self._faces[place]
        # The nearest of all would be the same person under another name, which makes no morph.
        strangers = np.flatnonzero(others & (similarities < self._threshold))
        products = similarities + self._poses[window] @ self._poses[place]
        distances = (self._squares[window] - 2 * products)[strangers]  # Squared, less a constant.
        few = np.argpartition(distances, nearest)[:nearest] if len(distances) > nearest else slice(None)
        return np.asarray(self._order[window][strangers[few][np.argsort(distances[few], kind="stable")]])


def _lined_up(indices: list[int], features: Floats | None) -> list[int]:
    """A group's photos in an order in which neighbours are fair candidates for each other."""
    if len(indices) <= MAX_CANDIDATES:
        return indices
    if features is None:  # A manifest may list one source, or one person, after another.
        return [int(index) for index in np.random.default_rng(0).permutation(indices)]
    centred = features[indices] - features[indices].mean(axis=0)
    widest = np.linalg.eigh(centred.T @ centred)[1][:, -1]
    return [indices[place] for place in np.argsort(centred @ widest, kind="stable")]
