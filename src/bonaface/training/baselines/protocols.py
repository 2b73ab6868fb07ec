"""Dividing a manifest so that no person, as either contributor to a morph, is on both sides."""

import os
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bonaface.datasets import Entry
from bonaface.errors import TableError, UsageError
from bonaface.training.baselines.progress import say
from bonaface.training.baselines.settings import Settings

type Rows = Sequence[Entry]

_GROUPS = 5


@dataclass(frozen=True, slots=True)
class Fold:
    train: Rows
    validation: Rows


@dataclass(frozen=True, slots=True)
class Plan:
    """The model learns from `train`. Its threshold comes from the folds, and `test` is only scored."""

    train: Rows
    folds: Sequence[Fold]
    test: Rows = ()

    def keeping(self, rows: Iterable[Entry]) -> Plan:
        """The same plan with only these rows to learn and validate on."""
        wanted = set(map(id, rows))

        def kept(part: Rows) -> Rows:
            return [row for row in part if id(row) in wanted]

        folds = [Fold(kept(fold.train), kept(fold.validation)) for fold in self.folds]
        return replace(self, train=kept(self.train), folds=folds)

    @property
    def known(self) -> Rows:
        """Every row that is learnt from or validated on, once."""
        rows = [*self.train, *(row for fold in self.folds for row in fold.validation)]
        return list({id(row): row for row in rows}.values())


def make_plan(rows: Rows, settings: Settings, other_set: Rows = ()) -> Plan:
    """Follow the `split` column as far as it goes, and divide the people at random for the rest."""
    if unnamed := sum(not row.subjects for row in rows):
        say(f"{unnamed} rows have no subject, so each counts as a person of its own.")
    parts = _by_split(rows)
    train, validation, test = parts["train"], parts["validation"], other_set or parts["test"]
    groups = _GROUPS
    if settings.protocol is None:
        if shared := len(people_in(test) & people_in([*train, *validation])):
            say(f"{shared} people of the test rows are learnt from too, which flatters a test on them.")
        test = ()
    elif not test:
        held_out = group_people(train, groups, settings.seed)[0]
        test, train, groups = _only(train, held_out), _without(train, held_out), groups - 1
    elif not settings.allow_shared_people:
        train, validation = _apart(train, test, "test"), _apart(validation, test, "test")
    if validation:
        train = train if settings.allow_shared_people else _apart(train, validation, "validation")
        return Plan(train, [Fold(train, validation)], test)
    people = group_people(train, groups, settings.seed)
    return Plan(train, [Fold(_without(train, group), _only(train, group)) for group in people], test)


def leave_species_out(plan: Plan) -> dict[str, Plan]:
    """For each attack species, a plan that never sees it and is tested on no other."""
    names = sorted({row.species for row in [*plan.known, *plan.test] if row.is_attack})
    if len(names) < 2 or "" in names:
        raise UsageError(
            "Leaving a species out needs a 'species' for every attack, and at least two of them."
        )
    return {
        name: replace(
            plan.keeping(row for row in plan.known if not (row.is_attack and row.species == name)),
            test=[row for row in plan.test if not row.is_attack or row.species == name],
        )
        for name in names
    }


def marked_as_test(rows: Rows) -> Rows:
    """The test rows of another data set: all of them, unless its `split` column names some."""
    return [row for row in rows if row.split == "test"] or rows


def people_in(rows: Iterable[Entry]) -> set[str]:
    return {person for row in rows for person in _people(row)}


def group_people(rows: Rows, count: int, seed: int) -> list[set[str]]:
    """Divide people evenly, with and without attacks alike, keeping a morph's contributors together.

    A morph of people in two groups belongs to neither, so people are dealt out along chains of partners.
    """
    partners: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        for person in _people(row):
            partners[person].update(_people(row))
    waiting = sorted(partners)
    random.Random(seed).shuffle(waiting)
    order: dict[str, None] = {}
    while waiting:
        if (person := waiting.pop()) not in order:
            order[person] = None
            waiting.extend(sorted(partners[person]))
    attackers = people_in(row for row in rows if row.is_attack)
    groups: list[set[str]] = [set() for _ in range(count)]
    for attacking in (False, True):
        stratum = [person for person in order if (person in attackers) == attacking]
        for place, person in enumerate(stratum):
            groups[place * count // len(stratum)].add(person)
    return groups


def _people(row: Entry) -> list[str]:
    """The row's subjects. A spreadsheet drops leading zeros, so "007" and "7" are taken to be one person."""
    return [name.casefold().lstrip("0") for name in row.subjects] or [os.path.realpath(row.path)]


def _only(rows: Rows, people: set[str]) -> Rows:
    return [row for row in rows if people.issuperset(_people(row))]


def _without(rows: Rows, people: set[str]) -> Rows:
    return [row for row in rows if people.isdisjoint(_people(row))]


def _apart(rows: Rows, later: Rows, name: str) -> Rows:
    kept = _without(rows, people_in(later))
    if len(kept) < len(rows):
        advice = (
            "If the data set is divided by sitting, or its ids recur by chance, use --allow-shared-people."
        )
        if not kept:
            raise UsageError(f"Everyone to learn from is among the {name} rows too. {advice}")
        say(f"Left out {len(rows) - len(kept)} rows of people who are among the {name} rows. {advice}")
    return kept


def _by_split(rows: Rows) -> dict[str, Rows]:
    parts: dict[str, list[Entry]] = {"train": [], "validation": [], "test": []}
    marked = any(row.split for row in rows)
    for row in rows:
        split = row.split if marked and "split" in row.cells else "train"
        if split not in parts:
            raise TableError(f"The split of {row.path} is {split[:60]!r}. Write train, validation or test.")
        parts[split].append(row)
    if not parts["train"]:
        raise TableError("No row has the split 'train'.")
    return dict(parts)
