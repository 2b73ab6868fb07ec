"""Attacks made from a site's own photos, to show what a threshold lets through. None is ever stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any

import numpy as np

from bonaface.arrays import Floats
from bonaface.datasets import Entry
from bonaface.models.card import Task
from bonaface.profiles import Profile
from bonaface.quality.framing import without_bars
from bonaface.screening.capture import read_capture
from bonaface.synthesis.delivery import Delivery, encode
from bonaface.synthesis.partners import Partners, likeness_features
from bonaface.synthesis.recipe import FAMILIES
from bonaface.synthesis.single import morph_files, read_contributor

_FAMILIES = ("spliced", "tps", "careful")


@dataclass(frozen=True, slots=True)
class Probe:
    first: Entry
    second: Entry | None
    """A morph's other contributor. Without one, the attack is a simulated recapture."""
    kind: str
    seed: int

    @property
    def subjects(self) -> tuple[str, str]:
        return self.first.subject, self.second.subject if self.second else ""


def plan_attacks(
    genuine: Sequence[Entry], task: Task, count: int, seed: int, run: Callable[..., list[Any]]
) -> list[Probe]:
    """`run(function, items)` maps a function over photos, with None for one that fails."""
    random = np.random.default_rng(seed)
    drawn = [genuine[place] for place in random.permutation(len(genuine))[: 2 * count].tolist()]
    people = [replace(entry, subject=entry.subject or str(entry.path)) for entry in drawn]
    if not people:
        return []
    if task == "liveness":
        from bonaface.synthesis.recapture import SPECIES

        turns = zip(range(count), cycle(people), cycle(SPECIES))
        return [Probe(entry, None, species, seed + number) for number, entry, species in turns]
    features = None
    if task == "differential":  # Comparing with the live face gives a morph of strangers away too easily.
        likeness = run(_likeness, people)
        people = [entry for entry, each in zip(people, likeness, strict=True) if each is not None]
        features = [each for each in likeness if each is not None]
    pairs = Partners([entry.subject for entry in people], [0] * len(people), features).pairs(count, random)
    return [
        Probe(people[first], people[second], family, seed + number)
        for number, ((first, second), family) in enumerate(zip(pairs, cycle(_FAMILIES)))
    ]


def make_attack(probe: Probe) -> bytes:
    if probe.second:
        photos = probe.first.path, probe.second.path
        return morph_files(photos, FAMILIES[probe.kind], Delivery(), seed=probe.seed)
    from bonaface.synthesis.recapture import Simulator, isolate

    # Bars that went through the simulated camera would look like a screen's edge.
    simulator = Simulator([isolate(without_bars(read_capture(probe.first.path, Profile())[0][0]))])
    return encode(simulator.capture(probe.kind, np.random.default_rng(probe.seed), size=400, span=3), "jpg")


def _likeness(entry: Entry) -> Floats:
    return likeness_features(read_contributor(entry.path))
