"""The other commands.

On one core. A command's time runs from the start of its process to its end; Python's is that of a call once
the models are loaded.
"""

from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import bonaface
from benchmarks import DATA, Row, command, seconds
from benchmarks.samples import phone_photo
from bonaface import evaluation
from bonaface.datasets import read_manifest, write_table
from bonaface.synthesis import Recipe
from bonaface.synthesis.delivery import Delivery
from bonaface.synthesis.single import morph_files

LONDON = DATA / "london"
POTENTIAL = DATA / "scores" / "attack_potential"


def command_row(job: str, *words: object) -> Row:
    return Row(f"{job}: command", seconds(partial(command, *words), repeats=1, warm_up=False))


def morphs() -> Iterator[Row]:
    large, other = (LONDON / "full_size" / f"{name}.jpg" for name in ("001", "039"))
    (phone := Path("phone.jpg")).write_bytes(phone_photo(Image.open(large)))
    for size, photo in (("1350 px", large), ("48 megapixels", phone)):
        job = f"`morph`, {size}"
        yield Row(
            f"{job}: Python", seconds(partial(morph_files, (photo, other), Recipe(), Delivery()), repeats=1)
        )
        yield command_row(job, "morph", photo, other, "--out", "morph.jpg")


def data_sets() -> Iterator[Row]:
    people = [
        entry for entry in read_manifest(LONDON / "single.csv") if entry.path.stem.endswith("_neutral")
    ][:32]
    rows = [{"path": entry.path, "label": "bona_fide", "subject": entry.subject} for entry in people]
    write_table(Path("people.csv"), list(rows[0]), rows)
    write_table(Path("few.csv"), list(rows[0]), rows[:8])
    manifest, thresholds = Path("set", "manifest.csv"), POTENTIAL / "FRS_Info.json"
    once = partial(seconds, repeats=1, warm_up=False)

    yield Row("`check_many`, 32 photos: Python", once(lambda: list(bonaface.check_many("people.csv"))))
    yield command_row("`check --report`, 32 photos", "check", "people.csv", "--report", "report.html")
    yield command_row(
        "`synthesize`, 8 photos and 8 morphs", "synthesize", "few.csv", "--out", manifest.parent
    )
    yield Row("`score`, 16 photos: Python", once(partial(evaluation.score, manifest, "morph", "again.csv")))
    yield command_row("`score`, 16 photos", "score", manifest, "--detector", "morph", "--out", "scores.csv")
    yield Row("`evaluate`, 16 scores: Python", seconds(partial(evaluation.evaluate, "scores.csv")))
    yield command_row("`evaluate --report`, 16 scores", "evaluate", "scores.csv", "--report", "scores.html")
    job = "`vulnerability`, 2,045 morphs and four matchers"
    yield Row(f"{job}: Python", once(partial(evaluation.vulnerability_of_scores, POTENTIAL, thresholds)))
    yield command_row(job, "vulnerability", "--scores", POTENTIAL, "--thresholds", thresholds)
    options = ("--false-alarm-rate", "20%", "--attacks", 8, "--out", "site.json")
    yield command_row("`calibrate`, 32 photos and 8 morphs", "calibrate", "people.csv", *options)
    yield command_row("`study simulate`, 60 participants", "study", "simulate", "--out", "responses.csv")
    yield command_row("`study analyse`, 60 participants", "study", "analyse", "responses.csv")
    scores = np.random.default_rng(0).normal(size=20_000) + np.arange(20_000) % 2 * 2
    classes = ({"label": "bona_fide"}, {"label": "attack"})
    many = (
        classes[row % 2] | {"species": row // 2 % 200, "subject": row % 1999, "score": score}
        for row, score in enumerate(scores.tolist())
    )
    write_table(Path("many.csv"), ["label", "species", "subject", "score"], many)
    yield command_row("`evaluate`, 20,000 scores of 200 species", "evaluate", "many.csv")
    yield command_row("`models`", "models")
    yield command_row("`demo`", "demo")


def run() -> Iterator[Row]:
    with TemporaryDirectory() as folder, chdir(folder):
        yield from morphs()
        yield from data_sets()
