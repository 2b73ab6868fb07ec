"""Print the tables of docs/morph-detector.md: `python -m benchmarks.morph_accuracy WORK_FOLDER`.

Every figure comes from `score` and `evaluate`, with the default profile and the detector's own threshold.
"""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import polars as pl
import typer

from benchmarks import DATA
from bonaface.arrays import Pixels
from bonaface.evaluation import evaluate, score
from bonaface.media import read_photo
from bonaface.metrics.intervals import Estimate
from bonaface.synthesis.delivery import Delivery, encode, print_and_scan
from bonaface.synthesis.recipe import FAMILIES
from bonaface.synthesis.retouching import sharpen, to_pixels
from bonaface.synthesis.sets import Plan, synthesize
from bonaface.training.markdown import markdown

LONDON, PORTRAITS = DATA / "london" / "single.csv", DATA / "portraits" / "portraits.csv"
Change = Callable[[Pixels], Pixels]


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
    **{f"Blurred, sigma {sigma} px": partial(blurred, sigma) for sigma in (1, 1.5, 2, 3)},
    **{f"Shrunk to {scale:.0%}": partial(shrunk, scale) for scale in (0.7, 0.5)},
    **{f"Shrunk to {scale:.0%} and enlarged": partial(enlarged, scale) for scale in (0.5, 0.33)},
    **{f"Sharpened by {amount:.0%}": partial(sharpen, sigma=2, amount=amount) for amount in (0.8, 1.5)},
    **{f"Noise, sigma {sigma} of 255": partial(noisy, sigma) for sigma in (5, 10, 20)},
}


def changed(manifest: Path, rows: pl.DataFrame, change: Change, folder: Path) -> Path:
    """Write these rows' photos after a change, and return their manifest."""
    if not (folder / "manifest.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        names = [f"{number}.jpg" for number in range(len(rows))]
        for name, path in zip(names, rows["path"], strict=True):
            (folder / name).write_bytes(encode(change(read_photo(manifest.parent / path).pixels), "jpg"))
        rows.with_columns(path=pl.Series(names)).write_csv(folder / "manifest.csv")
    return folder / "manifest.csv"


def made(source: Path, folder: Path, family: str, delivery: Delivery, **plan: object) -> Path:
    if not (folder / "manifest.csv").exists():
        families = {family: FAMILIES[family]}
        synthesize(source, folder, Plan(families=families, delivery=delivery, look_alikes=True, **plan))
    return folder / "manifest.csv"


def table(header: str, rows: Iterable[Iterable[object]]) -> None:
    print(markdown(header.split(" | "), ([*map(str, row)] for row in rows)), flush=True)


def percent(figure: Estimate | None) -> str:
    return "too few" if figure is None else f"{figure:.1%} ({figure.low:.1%} to {figure.high:.1%})"


def shares(rows: pl.DataFrame, *outcomes: str) -> list[str]:
    return [f"{(rows['outcome'] == outcome).mean():.1%}" for outcome in outcomes]


def read(file: Path) -> pl.DataFrame:
    return pl.read_csv(file, infer_schema=False)


def main(work: Path, detector: str = "morph") -> None:
    def scored(source: Path, name: str, **options: str) -> Path:
        score(source, detector, out := work / f"{name}.csv", **options)
        return out

    def detection(name: str, file: Path) -> Iterable[list[object]]:
        rows, rates = read(file), evaluate(file).eer_by_species
        real = shares(rows.filter(label="bona_fide"), "pass", "review")
        for species, eer in rates.items():
            morphs = rows.filter(species=species)
            yield [name, species, len(morphs), percent(eer), *shares(morphs, "review", "retake"), *real]

    work.mkdir(parents=True, exist_ok=True)
    london = read(LONDON)
    neutral = work / "neutral.csv"
    sitters = london.filter(pl.col("path").str.contains("_neutral"))
    sitters.with_columns(path=f"{LONDON.parent}/" + pl.col("path")).write_csv(neutral)
    files = {"London": scored(LONDON, "london")}
    for kind in ("jpg", "jp2"):
        chip = Delivery(passport_crop=True, format=kind, kilobytes=15)
        for people, source, plan in (
            ("London", neutral, {"within": ("gender",), "count": 102}),
            ("Portraits", PORTRAITS, {"within": ("source",), "split": "test"}),
        ):
            name = f"careful-{people}-{kind}"
            source = source if people == "London" else judged_portraits(scored(source, "test", split="test"))
            files[f"{people}, 15 KB {kind}"] = scored(
                made(source, work / name, "careful", chip, **plan), name
            )
    files["London, print and scan"] = scored(changed(LONDON, london, scanned, work / "scan"), "scan")
    scan = Delivery(passport_crop=True, print_scan=True)
    scans = made(judged_portraits(work / "test.csv"), work / "scan-test", "spliced", scan, within=("source",))
    files["Portraits, print and scan"] = scored(scans, "scan-test")
    table(
        "People | Family | Morphs | EER | Morphs: review | retake | Real: pass | review",
        (row for name, file in files.items() for row in detection(name, file)),
    )

    real = dict(read(work / "test.csv").group_by("source", maintain_order=True))
    real["london",] = read(files["London"]).filter(label="bona_fide")
    generated = work / "faces.csv"
    pl.DataFrame({"path": list(map(str, sorted(DATA.glob("generated_faces/*.jpg"))))}).write_csv(generated)
    real["generated_faces",] = read(scored(generated, "generated"))
    table("Source | Photos | retake | review", (flagged(name, rows) for (name,), rows in real.items()))

    tools = {
        "london": (LONDON, london.filter(label="attack").gather_every(2)),
        "careful": (file := work / "careful-London-jpg" / "manifest.csv", read(file).filter(label="attack")),
    }
    disguised = {
        name: [
            read(scored(changed(*tools[tool], change, work / f"{tool}-{number}"), f"{tool}-{number}"))
            for tool in tools
        ]
        for number, (name, change) in enumerate(DISGUISES.items())
    }
    table(
        "Morphs of London people | Its own: pass | retake | Careful, 15 KB: pass | retake",
        (
            [name, *(x for rows in each for x in shares(rows, "pass", "retake"))]
            for name, each in disguised.items()
        ),
    )

    groups = evaluate(files["London"], by=["gender", "ethnicity"]).groups
    table(
        "London | Real photos | Flagged | Morphs | Missed",
        (
            [name, rates.bona_fide, percent(rates.bpcer), rates.attacks, percent(rates.apcer)]
            for grouping in groups.values()
            for name, rates in grouping.rates.items()
        ),
    )


def judged_portraits(scores: Path) -> Path:
    """Morphs of photos that are too poor to judge would only measure the quality limits again."""
    rows = read(scores).filter(pl.col("outcome") != "retake").select("path", "subject", "source", "split")
    manifest = scores.with_name("judged.csv")
    rows.with_columns(path=f"{PORTRAITS.parent}/" + pl.col("path")).write_csv(manifest)
    return manifest


def flagged(name: str, rows: pl.DataFrame) -> list[object]:
    retakes, reviews = ((rows["outcome"] == outcome).sum() for outcome in ("retake", "review"))
    return [
        name,
        len(rows),
        retakes,
        f"{reviews} ({reviews / max(len(rows) - retakes, 1):.1%} of those judged)",
    ]


if __name__ == "__main__":
    typer.run(main)
