"""The training sets of the comparison, made once in a work folder."""

import random
from collections import defaultdict
from io import BytesIO
from pathlib import Path

import cv2
from PIL import Image

from bonaface.datasets import read_manifest, write_table
from bonaface.files import write_atomically
from bonaface.media import read_photo
from bonaface.synthesis import sets
from bonaface.synthesis.delivery import Delivery
from bonaface.synthesis.recipe import FAMILIES
from bonaface.training.baselines.progress import counted

_PEOPLE = {"train": 300, "validation": 120}
_LEAST_EYE_DISTANCE = 70
_LFW_PER_CLASS = {"train": 150, "validation": 50, "test": 50}


def morph_set(data: Path, folder: Path) -> Path:
    """One portrait a person and as many morphs of look-alikes, half whole-frame and half spliced."""
    if (manifest := folder / "photos" / "manifest.csv").exists():
        return manifest
    mates = {row.path: row.live for row in read_manifest(data / "portraits" / "mated_pairs.csv")}
    rows = read_manifest(data / "portraits" / "portraits.csv")
    random.Random(0).shuffle(rows)
    rows.sort(key=lambda row: row.path in mates)
    sharp = {row.subject: row for row in rows if int(row.cells["eye_distance_px"]) >= _LEAST_EYE_DISTANCE}
    chosen = [
        {**row.cells, "path": row.path.resolve(), "live": (mate := mates.get(row.path)) and mate.resolve()}
        for split, count in _PEOPLE.items()
        for row in random.Random(0).sample(
            [row for row in sharp.values() if row.cells["split"] == split], count
        )
    ]
    write_table(folder / "portraits.csv", ["path", "live", "label", "subject", "source", "split"], chosen)
    plan = sets.Plan(
        families={name: FAMILIES[name] for name in ("whole", "spliced")},
        delivery=Delivery(passport_crop=True),
        count=len(chosen) // 2,
        look_alikes=True,
        within=("source",),
    )
    return sets.synthesize(folder / "portraits.csv", manifest.parent, plan, counted).manifest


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
            stream = BytesIO()
            # PNG, because a second round of JPEG would mark the blends.
            blend = cv2.addWeighted(read_photo(first).pixels, 0.5, read_photo(second).pixels, 0.5, 0)
            Image.fromarray(blend).save(stream, "PNG", compress_level=1)
            write_atomically(folder / f"{first.stem}.png", stream.getvalue())
            contributors = {"subject": first.parent.name, "second_subject": second.parent.name}
            rows.append({"path": f"{first.stem}.png", "label": "attack", "split": split, **contributors})
    write_table(manifest, ["path", "label", "subject", "second_subject", "split"], rows)
    return manifest
