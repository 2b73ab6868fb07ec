"""Print the tables of docs/models/morph.md: `python -m benchmarks.morph_accuracy CORPUS.csv WORK_FOLDER`.

`benchmarks.morph_corpus` writes the corpus. Every outcome is that of `check`, with the default profile. The
work folder keeps the morphs and each model's answers, so a cut run resumes.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import polars as pl
import typer

from benchmarks import DATA
from bonaface import Screener
from bonaface.arrays import Pixels
from bonaface.detectors import load_detector
from bonaface.evaluation.morph_comparisons import vulnerability_of_photos
from bonaface.media import read_photo
from bonaface.metrics import equal_error_rate
from bonaface.synthesis.delivery import Delivery, encode, print_and_scan
from bonaface.synthesis.recipe import FAMILIES, Recipe
from bonaface.synthesis.retouching import sharpen, to_pixels
from bonaface.synthesis.sets import Plan, synthesize
from bonaface.training.markdown import markdown

Change = Callable[[Pixels], Pixels]
Rows = pl.DataFrame

SPLICED = {"spliced": FAMILIES["spliced"]}
UNEVEN = {f"colour-{share}": replace(FAMILIES["spliced"], colour=share) for share in (0.15, 0.85)}
CROPPED = Delivery(passport_crop=True)


def blurred(sigma: float, pixels: Pixels) -> Pixels:
    return cv2.GaussianBlur(pixels, (0, 0), sigma)


def shrunk(scale: float, pixels: Pixels) -> Pixels:
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def enlarged(scale: float, pixels: Pixels) -> Pixels:
    return cv2.resize(shrunk(scale, pixels), pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def noisy(sigma: float, pixels: Pixels) -> Pixels:
    return to_pixels(pixels + random_for(pixels).normal(0, sigma, pixels.shape))


def scanned(pixels: Pixels) -> Pixels:
    return print_and_scan(pixels, pixels.shape[1] / 4.13, random_for(pixels))


def random_for(pixels: Pixels) -> np.random.Generator:
    return np.random.default_rng(int(pixels.sum()))


DISGUISES: dict[str, Change] = {
    "Blurred, sigma 1 px": partial(blurred, 1),
    "Blurred, sigma 1.5 px": partial(blurred, 1.5),
    "Shrunk to 70%": partial(shrunk, 0.7),
    "Shrunk to 50% and enlarged": partial(enlarged, 0.5),
    "Sharpened by 150%": partial(sharpen, sigma=2, amount=1.5),
    "Noise, sigma 10 of 255": partial(noisy, 10),
    "Printed and scanned": scanned,
}


def read(manifest: Path) -> Rows:
    rows = pl.read_csv(manifest, infer_schema=False)
    return rows.with_columns(path=pl.Series([str(manifest.parent / path) for path in rows["path"]]))


def make(work: Path, name: str, people: Rows, families: Mapping[str, Recipe], **plan: Any) -> Rows:
    """Return a set of these people's photos and their morphs with look-alikes of one source and sex."""
    if not (work / name / "manifest.csv").exists():
        people.write_csv(source := work / f"{name}.csv")
        plan = {"delivery": CROPPED, "look_alikes": True, "within": ("source", "gender"), "seed": 1} | plan
        synthesize(source, work / name, Plan(families=families, **plan))
    return read(work / name / "manifest.csv")


def check(work: Path, detector: str, name: str, rows: Rows, change: Change | None = None) -> Rows:
    """Return the rows with the outcome and score of each photo, perhaps after a change."""
    file = work / load_detector(detector).identity / f"{name}.csv"
    if not file.exists():
        photos = (encode(change(read_photo(path).pixels), "jpg") if change else path for path in rows["path"])
        results = list(map(Screener(detector=detector).check, photos))
        file.parent.mkdir(exist_ok=True)
        rows.with_columns(
            outcome=pl.Series([each.outcome.value for each in results]),
            score=pl.Series([each.morph.score for each in results]),
        ).write_csv(file)
    return pl.read_csv(file, infer_schema_length=None)


def table(header: str, rows: Iterable[Iterable[object]]) -> None:
    print(markdown(header.split(" | "), ([*map(str, row)] for row in rows)), flush=True)


def share(rows: Rows, outcome: str) -> str:
    count = (rows["outcome"] == outcome).sum()
    return f"{count} ({count / max(len(rows), 1):.1%})"


def judged(rows: Rows) -> Rows:
    return rows.filter(pl.col("outcome") != "retake")


def eer(real: Rows, morphs: Rows) -> str:
    """Of all scores, whatever the photo's quality."""
    return f"{equal_error_rate(real['score'].drop_nulls(), morphs['score'].drop_nulls()):.1%}"


def groups(lightness: pl.Series) -> Iterator[tuple[str, pl.Expr]]:
    source, tone = pl.col("source"), pl.col("skin_lightness")
    for name in ("US", "Brazil", "Canada", "Nigeria", "Thailand"):
        yield name, source.str.starts_with(name.lower())
    for name in ("female", "male"):
        yield name, pl.col("gender") == name
    dark, light = lightness.quantile(0.2), lightness.quantile(0.8)
    yield f"darkest fifth (L* to {dark:.0f})", tone <= dark
    yield f"lightest fifth (L* from {light:.0f})", tone >= light


def group_row(name: str, real: Rows, morphs: Rows) -> list[object]:
    genuine = [len(real), share(real, "retake"), share(judged(real), "review")]
    return [name, *genuine, len(morphs), share(morphs, "pass"), share(morphs, "retake"), eer(real, morphs)]


def attack_potential(work: Path, made: Rows, smiling: Rows) -> Iterator[list[object]]:
    """The morphs are of neutral photos, and are compared with the smiling ones."""
    columns = ["path", "label", "species", "subject", "second_subject"]
    for (family,), morphs in made.filter(label="attack").group_by("species", maintain_order=True):
        pl.concat([morphs.select(columns), smiling.select(columns)]).write_csv(file := work / "potential.csv")
        found = vulnerability_of_photos(file, matchers=("sface", "dlib"), workers=1).to_dict()
        yield [family, len(morphs), *(f"{each:.0%}" for each in found["attack_potential"][0])]


def main(corpus: Path, work: Path, detector: str = "morph", potential: bool = True) -> None:
    (work := work.resolve()).mkdir(parents=True, exist_ok=True)
    checked = partial(check, work, detector)

    def morphs(name: str, people: Rows, families: Mapping[str, Recipe], **plan: Any) -> Rows:
        return checked(name, make(work, name, people, families, **plan).filter(label="attack"))

    test = read(corpus.resolve()).filter(split="test")
    london = read(DATA / "london" / "single.csv").with_columns(source=pl.lit("london"))
    neutral, smiling = (
        london.filter(pl.col("path").str.ends_with(f"_{each}.jpg")) for each in ("neutral", "smiling")
    )
    real, spliced = checked("test", test), morphs("spliced", test, SPLICED)
    theirs, ours = checked("london", london), morphs("london-spliced", neutral, SPLICED | UNEVEN)
    london_real = theirs.filter(label="bona_fide")
    by_group = [
        group_row(name, real.filter(member), spliced.filter(member))
        for name, member in groups(real["skin_lightness"])
    ]
    by_group += [
        group_row(
            f"London, {sex}", london_real.filter(gender=sex), ours.filter(gender=sex, species="spliced")
        )
        for sex in ("female", "male")
    ]
    table("Group | Genuine | retake | review, of those judged | Morphs | pass | retake | EER", by_group)

    half, latent = test.gather_every(2), {"latent": FAMILIES["latent"]}
    kinds = [
        ("London, other tools", london_real, theirs.filter(label="attack")),
        ("London", london_real, ours.filter(pl.col("species") != "spliced")),
        ("Portraits", real, morphs("uneven", half, UNEVEN, count=100)),
    ]
    for people, rows, count in (("London", neutral, 51), ("Portraits", half, 120)):
        for kind in ("jpg", "jp2"):
            name, chip = f"careful-{people}-{kind}", replace(CROPPED, format=kind, kilobytes=15)
            made = make(work, name, rows, {"careful": FAMILIES["careful"]}, delivery=chip, count=count)
            first = made.filter(
                pl.col("first_photo").is_in(made.filter(label="attack")["first_photo"].implode())
            )
            both = checked(name, first)
            kinds.append(
                (f"{people}, 15 KB {kind}", both.filter(label="bona_fide"), both.filter(label="attack"))
            )
    families = make(work, "families", neutral, FAMILIES, count=12)
    kinds.append(("London", london_real, checked("london-latent", families.filter(species="latent"))))
    kinds.append(("Portraits", real, morphs("latent", half, latent, count=10)))
    table(
        "People | Family | Morphs | pass | retake | EER",
        (
            [people, family, len(rows), share(rows, "pass"), share(rows, "retake"), eer(genuine, rows)]
            for people, genuine, attacks in kinds
            for (family,), rows in attacks.group_by("species", maintain_order=True)
        ),
    )

    some = london.filter(label="attack").gather_every(4)
    disguised = {name: checked(f"disguise-{n}", some, DISGUISES[name]) for n, name in enumerate(DISGUISES)}
    table(
        "Disguise | Morphs | pass | retake",
        ([name, len(rows), share(rows, "pass"), share(rows, "retake")] for name, rows in disguised.items()),
    )
    if potential:
        table("Family | Morphs | Either matcher | Both", attack_potential(work, families, smiling))


if __name__ == "__main__":
    typer.run(main)
