"""The real portraits that morphs are made of, with all that needs a face model worked out beforehand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from bonaface.arrays import Floats, Pixels
from bonaface.face import Framing, Portrait, align
from bonaface.face.alignment import cut
from bonaface.face.matte import person_matte
from bonaface.synthesis.partners import Partners, likeness_features
from bonaface.synthesis.retouching import to_pixels
from bonaface.training.corpus import Sitter
from bonaface.training.morph.balance import chances


@dataclass(frozen=True, slots=True)
class Contributor:
    portrait: Portrait
    matte: Pixels
    """255 on the person, over the frame that `framed` gives."""


@dataclass(frozen=True, slots=True)
class Contributors:
    people: Sequence[Contributor]
    chances: Floats
    partners: Partners
    mirror_order: NDArray[np.intp]
    """Each landmark's twin on the other side of the face."""

    def draw(self, random: np.random.Generator) -> tuple[Contributor, Contributor]:
        """Return two people to morph: look-alikes, as a rule."""
        index, anybody = random.choice(len(self.people), 2, p=self.chances).tolist()
        partner = self.partners.choose(index, random, among=int(random.choice([3, 8, 24])))
        choice = random.random()
        # A blend with one's own mirror image keeps the network from learning who is in the corpus.
        if choice < 0.06 or partner is None:
            return self.people[index], self.mirrored(self.people[index])
        second = self.people[anybody if choice > 0.92 and anybody != index else partner]
        return self.people[index], self.mirrored(second) if random.random() < 0.3 else second

    def mirrored(self, person: Contributor) -> Contributor:
        pixels, landmarks = person.portrait.pixels, person.portrait.landmarks[self.mirror_order]
        landmarks[:, 0] = pixels.shape[1] - 1 - landmarks[:, 0]
        flipped = replace(person.portrait, pixels=cv2.flip(pixels, 1), landmarks=landmarks)
        return Contributor(flipped, cv2.flip(person.matte, 1))


def gather(sitters: Sequence[Sitter]) -> Contributors:
    portraits = [_cropped(sitter.portrait) for sitter in sitters]
    partners = Partners(
        [each.subject for each in sitters],
        [(each.source, each.gender) for each in sitters],
        [likeness_features(portrait) for portrait in portraits],
    )
    people = [Contributor(each, to_pixels(255 * person_matte(framed(each, 80).pixels))) for each in portraits]
    return Contributors(people, chances(sitters), partners, _mirror_order(portraits))


def framed(portrait: Portrait, unit: float) -> Portrait:
    """The head and a margin, upright, with `unit` pixels between the eyes."""
    return align(portrait, Framing(round(3 * unit), round(3.7 * unit), unit, 1.7 * unit))


def _cropped(portrait: Portrait) -> Portrait:
    """Cut away what the network never sees, such as bars beside the photo, without resampling."""
    centre, unit = portrait.eyes.mean(0), portrait.eye_distance
    return cut(portrait, centre - np.array([1.5, 1.7]) * unit, centre + np.array([1.5, 2]) * unit)[0]


def _mirror_order(portraits: Sequence[Portrait]) -> NDArray[np.intp]:
    shape = np.mean([each.frontal_points - each.frontal_points.mean(0) for each in portraits], 0)
    return np.asarray(np.linalg.norm(shape[:, None] * [-1, 1] - shape, axis=2).argmin(1))
