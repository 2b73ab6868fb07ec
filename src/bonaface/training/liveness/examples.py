"""Labelled views for the network: simulated ones, and real captures where there are any."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from bonaface.arrays import Pixels
from bonaface.detectors.appearance.network import SIZE, SPANS, view_of
from bonaface.face import Portrait, find_portrait
from bonaface.face.detection import Region
from bonaface.face.landmarks import region_of
from bonaface.quality import assess
from bonaface.quality.captures import CAPTURE_LIMITS
from bonaface.synthesis.recapture import SPECIES, Simulator
from bonaface.synthesis.recapture.camera import photograph
from bonaface.synthesis.recapture.canvas import Canvas

_REAL_SHARES = (0.2, 0.1)
_UNTOUCHED_SHARE = 0.07
_RARE_SPECIES = ("cut_out", "paper_mask")


@dataclass(frozen=True, slots=True)
class Material:
    simulator: Simulator
    portraits: Sequence[Portrait]
    """Shown as they are now and then: a studio's photo is a live capture too."""
    real_live: Sequence[Portrait] = ()
    real_attacks: Sequence[Portrait] = ()

    @property
    def summary(self) -> str:
        simulated = f"captures and attacks simulated from {len(set(self.simulator.people)):,} portraits"
        real = f"; {len(self.real_live):,} real live and {len(self.real_attacks):,} real attack frames"
        return simulated + real * bool(self.real_live or self.real_attacks)

    def pair(self, rng: np.random.Generator) -> list[Pixels]:
        """A bona fide view and an attack."""
        span = math.exp(rng.uniform(math.log(SPANS[0] * 0.9), math.log(SPANS[-1] * 1.1)))
        shares = np.array([1 if name in _RARE_SPECIES else 2.2 for name in SPECIES])
        species = str(rng.choice(SPECIES, p=shares / shares.sum()))
        views = self.simulator.captures([None, species], rng, size=SIZE, span=span)
        if rng.random() < _UNTOUCHED_SHARE:
            views[0] = _any_view(self.portraits, span, rng, degraded=False)
        for place, real in enumerate((self.real_live, self.real_attacks)):
            if real and rng.random() < _REAL_SHARES[place]:
                views[place] = _any_view(real, span, rng, degraded=rng.random() < 0.8)
        return [view[:, ::-1] for view in views] if rng.random() < 0.5 else views


def _any_view(
    portraits: Sequence[Portrait], span: float, rng: np.random.Generator, *, degraded: bool
) -> Pixels:
    portrait = portraits[int(rng.integers(len(portraits)))]
    face = region_of(portrait.landmarks)
    centre = face.centre + rng.normal(0, 0.05, 2) * face.side
    view = view_of(portrait.pixels, Region(centre, face.side, face.angle + rng.normal(0, 0.04)), span)
    return photograph(Canvas.square(SIZE, span, rng), view.astype(np.float32) / 255) if degraded else view


def simulated_captures(
    simulator: Simulator, species: str | None, count: int, *, seed: int
) -> Iterator[Portrait]:
    """Whole frames whose face is found as in use, and that are good enough to judge."""
    rng = np.random.default_rng([seed, (None, *SPECIES).index(species)])
    frames = (simulator.capture(species, rng, size=400, span=3.3) for _ in range(3 * count))
    found = (portrait for portrait in map(find_portrait, frames) if portrait)
    return islice((portrait for portrait in found if assess(portrait, CAPTURE_LIMITS).acceptable), count)
