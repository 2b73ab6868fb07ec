"""An endless supply of training batches, from morphs that are made as training goes."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from torch.utils.data import IterableDataset, get_worker_info

from bonaface.arrays import Floats
from bonaface.training.morph.augmenting import patch_pair
from bonaface.training.morph.contributors import Contributors
from bonaface.training.morph.examples import Example, Morph, make_example, make_morph

_HEAD_WIDTHS = (156, 200)
# Until this share of the steps, patches of this side. Small patches give the most examples a second;
# large ones then wean the network off their edges, which a whole head does not have.
_PHASES = ((0.75, 112), (1, 144))
_DISGUISED = 0.5
_LATENT_SHARE = 0.015
_EXAMPLES_KEPT = 3000
"""In all processes together, at 0.64 MB each."""


@dataclass(frozen=True, slots=True)
class Schedule:
    steps: int
    pairs: int
    """Of a real patch and a morphed one, in each step."""
    morphs: int
    """In all. Each is seen in about `steps * pairs / morphs` patches."""
    seed: int


@dataclass
class Batches(IterableDataset[tuple[Floats, ...]]):
    """One batch for each step from `start`: the parts of `patch_pair`, stacked."""

    contributors: Contributors
    latent: Sequence[Morph]
    schedule: Schedule
    start: int = 0

    def __iter__(self) -> Iterator[tuple[Floats, ...]]:
        worker, plan = get_worker_info(), self.schedule
        if worker:
            cv2.setNumThreads(0)
        first, stride = (worker.id, worker.num_workers) if worker else (0, 1)
        examples: deque[Example] = deque(maxlen=_EXAMPLES_KEPT // stride)
        for step in range(self.start + first, plan.steps, stride):
            random = np.random.default_rng([plan.seed, step])
            fresh = (step + 1) * plan.morphs // plan.steps - step * plan.morphs // plan.steps
            examples.extend(self._example(random) for _ in range(fresh if examples else max(fresh, 1)))
            side = next(side for until, side in _PHASES if step / plan.steps < until)
            pairs = [
                patch_pair(examples[n], side, _HEAD_WIDTHS, random, disguises=random.random() < _DISGUISED)
                for n in random.integers(len(examples), size=plan.pairs)
            ]
            yield tuple(map(np.stack, zip(*pairs, strict=True)))

    def _example(self, random: np.random.Generator) -> Example:
        if self.latent and random.random() < _LATENT_SHARE:
            return make_example(self.latent[int(random.integers(len(self.latent)))], random)
        return make_example(make_morph(self.contributors, random), random)
