"""A labelled set of real photos and morphs, with its manifest."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bonaface.datasets import Entry, keyword, read_manifest, split_name, write_table
from bonaface.datasets.folders import files_below
from bonaface.datasets.labels import LABEL_COLUMNS
from bonaface.datasets.manifests import FILE_COLUMNS, PROVENANCE_COLUMNS
from bonaface.errors import InputError, UsageError
from bonaface.files import check_output_folder, way_to, write_atomically
from bonaface.synthesis.delivery import Delivery, deliver
from bonaface.synthesis.partners import Partners, likeness_features
from bonaface.synthesis.recipe import Recipe
from bonaface.synthesis.single import morph_files, read_contributor

type Row = dict[str, object]
type Progress = Callable[[Sequence[Any], str], Iterable[Any]]

_FIRST_COLUMNS = ["path", "label", "species", "subject", "second_subject", *PROVENANCE_COLUMNS]
_RESULT_COLUMN = re.compile(
    "score|error|model|task|threshold|decision|outcome|reasons|notes|similarity|same_person|blinks"
    r"|\w+_(score|threshold|decision)|(morph|differential|liveness)_model|quality_acceptable|match_\w+"
)
"""What a score or result file says of a photo does not hold for the photo as delivered, nor for a morph."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    families: Mapping[str, Recipe]
    delivery: Delivery
    count: int | None = None
    """Morphs of each family. By default each photo is the first contributor once."""
    look_alikes: bool = False
    within: tuple[str, ...] = ()
    """Columns on which partners must agree. They always agree on `split`."""
    split: str | None = None
    seed: int = 0


@dataclass(frozen=True, slots=True)
class Summary:
    manifest: Path
    real: int
    morphs: int
    left_out: list[str]


def synthesize(source: Path, out: Path, plan: Plan, progress: Progress = lambda items, _: items) -> Summary:
    """Deliver each real photo of a folder or manifest, and morphs of them, into `out`."""
    within = [keyword(name) for name in plan.within]
    candidates = _real_photos(source, out, within, plan.split)
    _claim(out, source, plan)
    entries, features, rows, left_out = [], [], [], []
    for number, entry in enumerate(progress(candidates, "Real photos")):
        try:
            portrait = read_contributor(entry.path)
        except InputError as error:
            left_out.append(str(error))
            continue
        seed = _seed(plan.seed, 0, number)
        name = f"bona_fide/{number:06}.{plan.delivery.format}"
        write_atomically(out / name, deliver(portrait, plan.delivery, seed=seed))
        rows.append(_row(entry, out, plan.delivery) | {"path": name, "label": "bona_fide", "seed": seed})
        entries.append(entry)
        if plan.look_alikes:
            features.append(likeness_features(portrait))

    groups = [(each.split, *(keyword(each.cells.get(name, "")) for name in within)) for each in entries]
    partners = Partners([each.subject for each in entries], groups, features or None)
    pairs = partners.pairs(plan.count, np.random.default_rng(plan.seed))
    if not pairs:
        causes = "".join(f"\n{cause}" for cause in left_out[:5])
        raise UsageError(f"{source} needs usable photos of two people in one group.{causes}")
    jobs = [(family, *job) for family in plan.families for job in enumerate(pairs)]
    for family, number, pair in progress(jobs, "Morphs"):
        first, second = (entries[index] for index in pair)
        recipe, seed = plan.families[family], _seed(plan.seed, 1, number)
        name = f"{family}/{number:06}.{plan.delivery.format}"
        try:
            content = morph_files((first.path, second.path), recipe, plan.delivery, seed=seed)
        except InputError as error:  # A photo has gone or changed since it was first read.
            left_out.append(f"the morph {name}: {error}")
            continue
        write_atomically(out / name, content)
        partner = {"second_subject": second.subject, "second_photo": way_to(second.path, out).as_posix()}
        facts = {"path": name, "label": "attack", "species": family, "seed": seed}
        rows.append(_row(first, out, plan.delivery) | partner | facts | _settings(recipe))

    columns = dict.fromkeys([*_FIRST_COLUMNS, *(column for row in rows for column in row)])
    write_table(out / "manifest.csv", list(columns), rows)
    return Summary(out / "manifest.csv", len(entries), len(rows) - len(entries), left_out)


def _real_photos(source: Path, out: Path, within: Sequence[str], split: str | None) -> list[Entry]:
    if not source.is_dir():
        entries = read_manifest(source, require=[*within, *(["split"] if split else [])])
        wanted = (each for each in entries if not split or each.split == split_name(split))
        return [
            replace(each, subject=each.subject or each.path.stem) for each in wanted if not each.is_attack
        ]
    if within or split:
        raise UsageError("Groups and splits are columns of a manifest, and a folder has none.")
    found = (Path(each.path).relative_to(source) for each in files_below(str(source)))
    # A folder of photos is one person; a photo on its own is another.
    return [
        Entry(source / path, subject=path.parent.as_posix() if path.parent.parts else path.stem)
        for path in found
        if not path.name.startswith(".")
        and not Path(os.path.realpath(source / path)).is_relative_to(out.resolve())
    ]


def _claim(out: Path, source: Path, plan: Plan) -> None:
    """Write only into an empty folder, or over an earlier run with the same settings."""
    record = out / "settings.json"
    settings = json.dumps(
        {"format_version": 1, "source": way_to(source, out).as_posix(), **asdict(plan)}, indent=2
    )
    check_output_folder(
        out,
        replaces=lambda _: record.is_file() and record.read_bytes() == settings.encode(),
        kind="a set with these settings: it holds other files",
    )
    write_atomically(record, settings)


def _row(entry: Entry, out: Path, delivery: Delivery) -> Row:
    is_result = "score" in entry.cells or "outcome" in entry.cells
    kept: Row = {
        name: cell
        for name, cell in entry.cells.items()
        if name not in (*_FIRST_COLUMNS, *LABEL_COLUMNS, "relative_to")
        and not (is_result and _RESULT_COLUMN.fullmatch(name))
    }
    kept |= {name: way_to(file, out).as_posix() for name in FILE_COLUMNS if (file := getattr(entry, name))}
    return (
        kept
        | {"subject": entry.subject, "first_photo": way_to(entry.path, out).as_posix()}
        | _settings(delivery)
    )


def _settings(settings: Recipe | Delivery) -> Row:
    return {
        name: " ".join(value) if isinstance(value, tuple) else value
        for name, value in asdict(settings).items()
    }


def _seed(*parts: int) -> int:
    return int(np.random.SeedSequence(parts).generate_state(1)[0])
