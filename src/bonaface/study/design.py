"""Who appears in which trial. Nobody is the subject of two trials, and no photo is used twice."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from bonaface.errors import UsageError
from bonaface.study.folder import ImageType, pairs_per_cell
from bonaface.study.people import Person

_DRAWS = 20


class Condition(NamedTuple):
    image_type: ImageType
    same_identity: bool

    @property
    def photos(self) -> int:
        """How many photos of its subject a trial takes."""
        return 1 + (self.image_type == "morph") + self.same_identity


# Where people are short, the earlier conditions are filled first, so that the demanding ones are blamed.
CONDITIONS = (
    Condition("baseline", False),
    Condition("baseline", True),
    Condition("morph", False),
    Condition("morph", True),
)


@dataclass(frozen=True, slots=True)
class Pairing:
    condition: Condition
    person: Person
    partner: Person | None
    photos: tuple[Path, ...]
    """The unedited photo, then the one or two that make the cropped face."""


def draw_pairings(people: Sequence[Person], pairs: int | None, random: np.random.Generator) -> list[Pairing]:
    """Fill each cell of group x gender x condition alike. By default with as near to 64 pairs as allows."""
    strata: dict[tuple[str, str], list[Person]] = {
        labels: []
        for labels in product(
            sorted({each.group for each in people}), sorted({each.gender for each in people})
        )
    }
    for person in sorted(people, key=lambda each: each.subject):
        strata[person.group, person.gender].append(person)
    per_cell = pairs_per_cell(pairs, len(strata) * len(CONDITIONS))
    pairings: list[Pairing] = []
    lacks: list[str] = []
    for (group, gender), members in strata.items():
        draws = (_draw([each for each in members if each.photos], per_cell, random) for _ in range(_DRAWS))
        best = max(draws, key=lambda draw: (len(draw), -len(seen_twice(draw))))
        pairings += best
        lacks += _lacks(f"group {group!r}, gender {gender!r}", members, best, per_cell)
    if lacks:
        raise UsageError(
            f"There are too few people or photos for {per_cell} pair{'s' * (per_cell > 1)} in each of "
            f"{len(strata) * len(CONDITIONS)} cells. Nobody is the subject of two trials.\n"
            + "\n".join(lacks)
            + "\nAdd people or photos, lower --pairs, or choose among the labels with --group and --gender."
        )
    return pairings


def seen_twice(pairings: Sequence[Pairing]) -> list[str]:
    """The people who appear in more than one trial, as partners do where there is nobody new."""
    counts = Counter(person.subject for each in pairings for person in (each.person, each.partner) if person)
    return [subject for subject, count in counts.items() if count > 1]


def _draw(people: Sequence[Person], per_cell: int, random: np.random.Generator) -> list[Pairing]:
    """One random filling of one group and gender's cells, which may be incomplete."""
    spare = {person.subject: list(person.photos) for person in people}
    subjects = _draw_subjects(people, per_cell, random)
    own_photos = []
    for condition, person in subjects:
        # The best photos are cropped, in every condition alike.
        photos = spare[person.subject]
        cropped = [photos.pop(0) for _ in range(condition.photos - 1)]
        own_photos.append((photos.pop(random.integers(len(photos))), *cropped))
    appearances = Counter(person.subject for _, person in subjects)
    pairings = []
    for (condition, person), own in zip(subjects, own_photos, strict=True):
        if condition.same_identity:
            pairings.append(Pairing(condition, person, None, own))
        elif peers := [
            each
            for each in people
            if each.age_band == person.age_band and each != person and spare[each.subject]
        ]:
            order = random.permutation(len(peers))
            partner = min((peers[place] for place in order), key=lambda each: appearances[each.subject])
            appearances[partner.subject] += 1
            pairings.append(Pairing(condition, person, partner, (*own, spare[partner.subject].pop(0))))
    return pairings


def _draw_subjects(
    people: Sequence[Person], per_cell: int, random: np.random.Generator
) -> list[tuple[Condition, Person]]:
    """An assignment with random rewards fills as many trials as can be, which taking turns would not."""
    fits = np.repeat(_suitable(people), per_cell, axis=0)
    priority = np.repeat(np.arange(len(CONDITIONS), 0, -1), per_cell)[:, None]
    rewards = fits * (priority + random.random(fits.shape) / len(fits))
    chosen = zip(*linear_sum_assignment(rewards, maximize=True), strict=True)
    return [(CONDITIONS[trial // per_cell], people[place]) for trial, place in chosen if fits[trial, place]]


def _suitable(people: Sequence[Person]) -> list[list[bool]]:
    """For each condition and person, whether they can be the subject of such a trial."""
    peers = Counter(person.age_band for person in people if person.age_band and person.photos)
    return [
        [
            len(each.photos) >= condition.photos and (condition.same_identity or peers[each.age_band] > 1)
            for each in people
        ]
        for condition in CONDITIONS
    ]


def _lacks(stratum: str, people: Sequence[Person], drawn: Sequence[Pairing], per_cell: int) -> Iterator[str]:
    filled = Counter(pairing.condition for pairing in drawn)
    for condition, suitable in zip(CONDITIONS, _suitable(people), strict=True):
        if missing := per_cell - filled[condition]:
            need = f"{condition.photos} usable photo{'s' * (condition.photos > 1)}"
            if not condition.same_identity:
                need += " and a partner of their age band with a photo to spare"
            spent = sum(suitable) > filled[condition]
            taken = ", but other trials need these people or their photos" * spent
            yield (
                f"- {stratum}, {condition.image_type}, {'same' if condition.same_identity else 'different'} "
                f"identity: lacks {missing} {'person' if missing == 1 else 'people'} with {need} "
                f"(it has {sum(suitable)} among {len(people)}{taken})."
            )
