"""The training sets of the comparison, made once in a work folder."""

import random
from collections import defaultdict
from collections.abc import Container
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from bonaface.datasets import Entry, read_manifest, write_table
from bonaface.evaluation.data_sets import face_in
from bonaface.files import write_atomically
from bonaface.media import read_photo
from bonaface.synthesis import sets
from bonaface.synthesis.delivery import Delivery, encode
from bonaface.synthesis.recapture import Simulator, isolate
from bonaface.synthesis.recipe import FAMILIES
from bonaface.training.baselines.progress import counted

CAPTURED_SPECIES = ("print", "screen")

_PEOPLE = {"train": 300, "validation": 120}
_LEAST_EYE_DISTANCE = 70
_PASSPORT = Delivery(passport_crop=True)
_CAPTURED_PEOPLE = 100
_LFW_PER_CLASS = {"train": 150, "validation": 50, "test": 50}


def morph_set(data: Path, folder: Path) -> Path:
    """One portrait a person and as many morphs of look-alikes, half whole-frame and half spliced."""
    families = {name: FAMILIES[name] for name in ("whole", "spliced")}
    count = sum(_PEOPLE.values()) // 2
    return _morphs(data, folder / "photos", sets.Plan(families=families, delivery=_PASSPORT, count=count))


def _morphs(data: Path, folder: Path, plan: sets.Plan) -> Path:
    if (manifest := folder / "manifest.csv").exists():
        return manifest
    mates = {row.path: row.live for row in read_manifest(data / "portraits" / "mated_pairs.csv")}
    chosen = [
        {**row.cells, "path": row.path.resolve(), "live": (mate := mates.get(row.path)) and mate.resolve()}
        for split, count in _PEOPLE.items()
        for row in _sitters(data, split, count, preferring=mates)
    ]
    source = folder.with_name("portraits.csv")
    write_table(source, ["path", "live", "label", "subject", "source", "split"], chosen)
    plan = replace(plan, look_alikes=True, within=("source",))
    return sets.synthesize(source, folder, plan, counted).manifest


def _sitters(data: Path, split: str, count: int, *, preferring: Container[Path] = ()) -> list[Entry]:
    """One sharp portrait each of `count` people."""
    rows = read_manifest(data / "portraits" / "portraits.csv")
    random.Random(0).shuffle(rows)
    rows.sort(key=lambda row: row.path in preferring)
    sharp = {row.subject: row for row in rows if int(row.cells["eye_distance_px"]) >= _LEAST_EYE_DISTANCE}
    return random.Random(0).sample([row for row in sharp.values() if row.split == split], count)


def simulated_captures(data: Path, folder: Path) -> Path:
    """Two live captures, a print and a screen of each person. The split "field" is a site's later traffic."""
    if (manifest := folder / "manifest.csv").exists():
        return manifest
    size = _CAPTURED_PEOPLE
    learners = _sitters(data, "train", 2 * size)
    parts = {"train": learners[:size], "field": learners[size:]}
    parts |= {split: _sitters(data, split, size) for split in ("validation", "test")}
    sitters = [(split, sitter) for split, part in parts.items() for sitter in part]
    chance, rows = np.random.default_rng(0), []
    for split, sitter in counted(sitters, "Simulating captures"):
        simulator = Simulator([isolate(face_in(sitter.path))])
        for number, species in enumerate((None, None, *CAPTURED_SPECIES)):
            name = f"{sitter.subject}-{number}.png"
            write_atomically(
                folder / name, encode(simulator.capture(species, chance, size=320, span=2.2), "png")
            )
            truth = {"label": "attack" if species else "bona_fide", "species": species}
            rows.append({"path": name, **truth, "subject": sitter.subject, "split": split})
    write_table(manifest, list(rows[0]), rows)
    return manifest


def lfw_blends(data: Path, folder: Path) -> Path:
    """250 LFW photos, and 250 unaligned 50/50 blends of the others, split 60/20/20 by person."""
    if (manifest := folder / "manifest.csv").exists():
        return manifest
    chance = random.Random(0)
    photos = defaultdict(list)
    for path in sorted((data / "lfw").resolve().glob("*/*.jpg")):
        photos[path.parent.name].append(path)
    people = chance.sample(sorted(photos), len(photos))
    fifth = len(people) // 5
    parts = {"test": people[:fifth], "validation": people[fifth : 2 * fifth], "train": people[2 * fifth :]}
    rows: list[dict[str, object]] = []
    for split, count in _LFW_PER_CLASS.items():
        pool = [path for person in parts[split] for path in photos[person]]
        chance.shuffle(pool)
        real, rest = pool[:count], pool[count:]
        rows += [
            {"path": path, "label": "bona_fide", "subject": path.parent.name, "split": split} for path in real
        ]
        for first in rest[:count]:
            second = chance.choice([path for path in rest if path.parent != first.parent])
            # PNG, because a second round of JPEG would mark the blends.
            blend = cv2.addWeighted(read_photo(first).pixels, 0.5, read_photo(second).pixels, 0.5, 0)
            write_atomically(folder / f"{first.stem}.png", encode(blend, "png"))
            contributors = {"subject": first.parent.name, "second_subject": second.parent.name}
            rows.append({"path": f"{first.stem}.png", "label": "attack", "split": split, **contributors})
    write_table(manifest, ["path", "label", "subject", "second_subject", "split"], rows)
    return manifest
