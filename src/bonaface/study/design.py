"""Who appears in which trial. Nobody is the subject of two trials, and no photo is used twice."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from bonaface.errors import UsageError
from bonaface.study.folder import DEFAULT_PAIRS, ImageType, Task, pairs_per_cell, sets_of
from bonaface.study.people import Person

_DRAWS = 20


class Condition(NamedTuple):
    image_type: ImageType
    same_identity: bool
    alone: bool = False
    """Whether the cropped face is shown without an unedited photo beside it."""

    @property
    def photos(self) -> int:
        """How many photos of its subject a trial takes."""
        return 1 if self.alone else 1 + (self.image_type == "morph") + self.same_identity


# Where people are short, the earlier conditions are filled first, so that the demanding ones are blamed.
CONDITIONS = (
    Condition("baseline", False),
    Condition("baseline", True),
    Condition("morph", False),
    Condition("morph", True),
)
_ALONE = (Condition("baseline", True, alone=True), Condition("morph", False, alone=True))

type _Strata = dict[tuple[str, str], list[Person]]
"""People by group and gender."""


@dataclass(frozen=True, slots=True)
class Pairing:
    condition: Condition
    person: Person
    partner: Person | None
    photos: tuple[Path, ...]
    """Any unedited photo, then the one or two that make the cropped face."""
    set: str = ""


def draw_pairings(
    people: Sequence[Person], pairs: int | None, random: np.random.Generator, task: Task = "matching"
) -> list[Pairing]:
    """Fill each cell of group x gender x condition x set alike. By default with as near to 64 as allows."""
    strata: _Strata = {
        labels: []
        for labels in product(
            sorted({each.group for each in people}), sorted({each.gender for each in people})
        )
    }
    for person in sorted(people, key=lambda each: each.subject):
        strata[person.group, person.gender].append(person)
    conditions, sets = _conditions(people, pairs, task), sets_of(task)
    cells = len(strata) * len(conditions) * len(sets)
    whole_design = len(strata) * len(CONDITIONS)
    if conditions == CONDITIONS[:-1] and (pairs is None or (pairs % cells and not pairs % whole_design)):
        per_cell = pairs_per_cell(pairs, whole_design)  # The other cells keep their size.
    else:
        per_cell = pairs_per_cell(pairs, cells)
    pairings: list[Pairing] = []
    lacks: list[str] = []
    for (group, gender), members in strata.items():
        best = _best_draw(members, conditions, per_cell * len(sets), random)
        pairings += (replace(each, set=sets[at % len(sets)]) for at, each in enumerate(best))
        lacks += _lacks(
            f"group {group!r}, gender {gender!r}", members, best, conditions, per_cell * len(sets)
        )
    if lacks:
        unit, rule = ("pair", "the subject of") if task == "matching" else ("face", "in")
        raise UsageError(
            f"There are too few people or photos for {per_cell} {unit}{'s' * (per_cell > 1)} in each of "
            f"{cells} cells. Nobody is {rule} two trials.\n"
            + "\n".join(lacks)
            + "\nAdd people or photos, lower --pairs, or choose among the labels with --group and --gender."
            + _what_would_fit(strata, conditions, len(sets), per_cell * cells, random)
        )
    return pairings


def _conditions(people: Sequence[Person], pairs: int | None, task: Task) -> tuple[Condition, ...]:
    """The matching task goes without its last cell where three photos are the exception, and too few."""
    if task != "matching":
        return _ALONE
    with_three = sum(len(person.photos) >= CONDITIONS[-1].photos for person in people)
    too_few = with_three < min(len(people) / 2, (pairs or DEFAULT_PAIRS) / len(CONDITIONS))
    return CONDITIONS[:-1] if too_few else CONDITIONS


def _what_would_fit(
    strata: _Strata, conditions: Sequence[Condition], sets: int, most: int, random: np.random.Generator
) -> str:
    """Advice on the largest study, up to `most` trials, of the groups that can fill their cells at all."""
    cells = len(conditions) * sets

    def fails(members: Sequence[Person], size: int) -> bool:
        return len(_best_draw(members, conditions, size * sets, random)) < size * cells

    def room(members: Sequence[Person]) -> int:
        sizes = range(1, min(most, len(members)) // cells + 1)
        return bisect_left(sizes, True, key=lambda size: fails(members, size))

    rooms = {labels: room(members) for labels, members in strata.items()}
    too_small = {group for (group, _), size in rooms.items() if not size}
    if not (kept := {labels: size for labels, size in rooms.items() if labels[0] not in too_small}):
        return ""
    groups = "".join(f' --group "{group}"' for group in dict.fromkeys(group for group, _ in kept))
    pairs = min(*kept.values(), most // (len(kept) * cells)) * len(kept) * cells
    return f" These people are enough for:{groups * bool(too_small)} --pairs {pairs}"


def seen_twice(pairings: Sequence[Pairing]) -> list[str]:
    """The people who appear in more than one trial, as partners do where there is nobody new."""
    counts = Counter(person.subject for each in pairings for person in (each.person, each.partner) if person)
    return [subject for subject, count in counts.items() if count > 1]


def _best_draw(
    people: Sequence[Person], conditions: Sequence[Condition], per_cell: int, random: np.random.Generator
) -> list[Pairing]:
    usable = [each for each in people if each.photos]
    draws = (_draw(usable, conditions, per_cell, random) for _ in range(_DRAWS))
    return max(draws, key=lambda draw: (len(draw), -len(seen_twice(draw))))


def _draw(
    people: Sequence[Person], conditions: Sequence[Condition], per_cell: int, random: np.random.Generator
) -> list[Pairing]:
    """One random filling of one group and gender's cells, which may be incomplete."""
    if conditions[0].alone:
        return _draw_faces(people, per_cell, random)
    spare = {person.subject: list(person.photos) for person in people}
    subjects = _draw_subjects(people, conditions, per_cell, random)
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


def _draw_faces(people: Sequence[Person], per_cell: int, random: np.random.Generator) -> list[Pairing]:
    """Real faces and morphs, from everyone's best photo. Nobody recurs: a familiar face would be a cue."""
    real, morph = _ALONE
    shuffled = [people[place] for place in random.permutation(len(people)).tolist()]
    waiting: dict[str, Person] = {}
    morphs: list[Pairing] = []
    for person in shuffled:
        if person.age_band and len(morphs) < per_cell:
            if first := waiting.pop(person.age_band, None):
                morphs.append(Pairing(morph, first, person, (first.photos[0], person.photos[0])))
            else:
                waiting[person.age_band] = person
    used = {person for each in morphs for person in (each.person, each.partner)}
    rest = [person for person in shuffled if person not in used]
    chosen = [rest[place] for place in random.permutation(len(rest))[:per_cell]]
    return [Pairing(real, person, None, person.photos[:1]) for person in chosen] + morphs


def _draw_subjects(
    people: Sequence[Person], conditions: Sequence[Condition], per_cell: int, random: np.random.Generator
) -> list[tuple[Condition, Person]]:
    """An assignment with random rewards fills as many trials as can be, which taking turns would not."""
    fits = np.repeat(_suitable(people, conditions), per_cell, axis=0)
    priority = np.repeat(np.arange(len(conditions), 0, -1), per_cell)[:, None]
    rewards = fits * (priority + random.random(fits.shape) / len(fits))
    chosen = zip(*linear_sum_assignment(rewards, maximize=True), strict=True)
    return [(conditions[trial // per_cell], people[place]) for trial, place in chosen if fits[trial, place]]


def _suitable(people: Sequence[Person], conditions: Sequence[Condition]) -> list[list[bool]]:
    """For each condition and person, whether they can be the subject of such a trial."""
    peers = Counter(person.age_band for person in people if person.age_band and person.photos)
    return [
        [
            len(each.photos) >= condition.photos and (condition.same_identity or peers[each.age_band] > 1)
            for each in people
        ]
        for condition in conditions
    ]


def _lacks(
    stratum: str,
    people: Sequence[Person],
    drawn: Sequence[Pairing],
    conditions: Sequence[Condition],
    per_cell: int,
) -> Iterator[str]:
    filled = Counter(pairing.condition for pairing in drawn)
    for condition, suitable in zip(conditions, _suitable(people, conditions), strict=True):
        if missing := per_cell - filled[condition]:
            need = f"{condition.photos} usable photo{'s' * (condition.photos > 1)}"
            if not condition.same_identity:
                need += " and a partner of their age band with a photo to spare"
            spent = sum(suitable) > filled[condition]
            taken = ", but other trials need these people or their photos" * spent
            identity = f", {'same' if condition.same_identity else 'different'} identity"
            yield (
                f"- {stratum}, {condition.image_type}{identity * (not condition.alone)}: "
                f"lacks {missing} {'person' if missing == 1 else 'people'} with {need} "
                f"(it has {sum(suitable)} among {len(people)}{taken})."
            )
