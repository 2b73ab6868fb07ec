"""Choosing whom to morph with whom."""

from collections.abc import Hashable, Sequence

import numpy as np

from bonaface.arrays import Floats
from bonaface.face import Portrait
from bonaface.face.matcher import load_matcher

_POSE_VALUES = 3


def likeness_features(portrait: Portrait) -> Floats:
    """Near features mean a similar face in a similar pose and expression, which is what a forger seeks."""
    yaw, pitch, _ = portrait.pose
    return np.concatenate(
        [load_matcher().embed(portrait), [yaw / 50, pitch / 80, 2 * portrait.mouth_openness]]
    )


class Partners:
    """For each photo, the photos of other people in its group; with `features`, only the nearest of them."""

    def __init__(
        self, subjects: Sequence[str], groups: Sequence[Hashable], features: Sequence[Floats] | None = None
    ) -> None:
        self._subjects = np.unique(subjects, return_inverse=True)[1]
        self._groups = groups
        self._features = None if features is None else np.array(features, np.float32)
        members: dict[Hashable, list[int]] = {}
        for index, group in enumerate(groups):
            members.setdefault(group, []).append(index)
        self._members = {group: np.array(indices) for group, indices in members.items()}

    def choose(self, index: int, random: np.random.Generator, *, among: int = 3) -> int | None:
        """Draw a partner, from `among` look-alikes if there are features. None if there is nobody."""
        others = self._candidates(index)[: None if self._features is None else among]
        return int(random.choice(others)) if len(others) else None

    def pairs(self, count: int | None, random: np.random.Generator) -> list[tuple[int, int]]:
        """Up to `count` different pairs, in which photos take turns to be first; by default, once each."""
        chosen: list[tuple[int, int]] = []
        taken: dict[int, list[int]] = {int(index): [] for index in random.permutation(len(self._groups))}
        while taken:
            for index in list(taken):
                others = self._candidates(index)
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

    def _candidates(self, index: int) -> Floats:
        others = self._members[self._groups[index]]
        others = others[self._subjects[others] != self._subjects[index]]
        if self._features is None:
            return np.asarray(others)
        own, features = self._features[index], self._features[others]
        # The nearest of all would be the same person under another name, which makes no morph.
        strangers = features[:, :-_POSE_VALUES] @ own[:-_POSE_VALUES] < load_matcher().threshold
        distances = np.linalg.norm(features[strangers] - own, axis=1)
        return np.asarray(others[strangers][np.argsort(distances, kind="stable")])
