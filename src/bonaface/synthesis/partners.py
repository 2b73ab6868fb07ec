"""Choosing whom to morph with whom."""

from collections.abc import Hashable, Sequence

import numpy as np

from bonaface.arrays import Floats
from bonaface.face import Portrait


def likeness_features(portrait: Portrait) -> Floats:
    """Near features mean a similar face in a similar pose and expression, which is what a forger seeks."""
    from bonaface.face.matcher import load_matcher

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
        others = self._members[self._groups[index]]
        others = others[self._subjects[others] != self._subjects[index]]
        if self._features is not None:
            distances = np.linalg.norm(self._features[others] - self._features[index], axis=1)
            others = others[np.argsort(distances, kind="stable")[:among]]
        return int(random.choice(others)) if len(others) else None
