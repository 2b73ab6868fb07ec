"""Labelled views for the network: simulated ones, and real captures where there are any."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from bonaface.arrays import Pixels
from bonaface.face import Portrait, find_portrait
from bonaface.face.detection import Region
from bonaface.face.landmarks import region_of
from bonaface.presentation.appearance import SIZE, SPANS, view_of
from bonaface.quality import assess
from bonaface.quality.captures import CAPTURE_LIMITS
from bonaface.synthesis.recapture import SPECIES, Simulator
from bonaface.synthesis.recapture.camera import photograph
from bonaface.synthesis.recapture.canvas import Canvas

_REAL_SHARE = 0.15
_UNTOUCHED_SHARE = 0.08


@dataclass(frozen=True, slots=True)
class Material:
    simulator: Simulator
    portraits: Sequence[Portrait]
    """Shown as they are now and then: a studio's photo is a live capture too."""
    real_live: Sequence[Portrait] = ()
    real_attacks: Sequence[Portrait] = ()
    species: Sequence[str] = SPECIES

    def example(self, rng: np.random.Generator, *, attack: bool) -> Pixels:
        span = math.exp(rng.uniform(math.log(SPANS[0] * 0.87), math.log(SPANS[-1] * 1.1)))
        real = self.real_attacks if attack else self.real_live
        if real and rng.random() < _REAL_SHARE:
            view = _jittered(real[rng.integers(len(real))], span, rng, degraded=rng.random() < 0.8)
        elif not attack and rng.random() < _UNTOUCHED_SHARE:
            view = _jittered(self.portraits[rng.integers(len(self.portraits))], span, rng, degraded=False)
        else:
            species = self.species[rng.integers(len(self.species))] if attack else None
            view = self.simulator.capture(species, rng, size=SIZE, span=span)
        return view[:, ::-1] if rng.random() < 0.5 else view


def _jittered(portrait: Portrait, span: float, rng: np.random.Generator, *, degraded: bool) -> Pixels:
    face = region_of(portrait.landmarks)
    moved = Region(
        face.centre + rng.normal(0, 0.06, 2) * face.side, face.side, face.angle + rng.normal(0, 0.05)
    )
    view = view_of(portrait.pixels, moved, span)
    return photograph(Canvas.square(SIZE, span, rng), view.astype(np.float32) / 255) if degraded else view


def simulated_captures(
    simulator: Simulator, species: str | None, count: int, *, seed: int
) -> Iterator[Portrait]:
    """Whole frames whose face is found as in use, and that are good enough to judge."""
    rng = np.random.default_rng([seed, (None, *SPECIES).index(species)])
    frames = (simulator.capture(species, rng, size=400, span=3.3) for _ in range(3 * count))
    found = (portrait for portrait in map(find_portrait, frames) if portrait)
    return islice((portrait for portrait in found if assess(portrait, CAPTURE_LIMITS).acceptable), count)
