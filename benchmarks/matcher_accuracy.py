"""Print the tables of docs/models/matcher.md: `python -m benchmarks.matcher_accuracy [--matcher NAME]`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

import bonaface
from benchmarks import DATA
from bonaface.datasets import Entry, read_manifest
from bonaface.face.matcher import load_matcher
from bonaface.profiles import Profile
from bonaface.training.differential.crowd import gather_crowd
from bonaface.training.differential.figures import matching_table
from bonaface.training.markdown import markdown


def unseen_people() -> Iterator[Entry]:
    """Those who had no part in fitting. The two US folders hold the same people, and count as one source."""
    for manifest in ("portraits/portraits.csv", "populations/populations.csv"):
        for entry in read_manifest(DATA / manifest):
            if entry.split == "test":
                yield replace(entry, cells={"source": entry.cells["source"].partition("_")[0]})
    for entry in read_manifest(DATA / "london" / "single.csv"):
        cells = {"source": "london", "gender": f"{entry.cells['gender']}, london"}
        yield replace(entry, subject=f"london {entry.subject}", cells=cells)
    for photo in sorted((DATA / "lfw").glob("*/*.jpg")):
        yield Entry(photo, subject=photo.parent.name, cells={"source": "lfw"})


def main(matcher: str = "sface") -> None:
    judge = load_matcher(matcher)
    with TemporaryDirectory() as work:
        groups = gather_crowd(list(unseen_people()), judge, Path(work)).similarities()
        mated = gather_crowd(read_manifest(DATA / "portraits" / "mated_pairs.csv"), judge, Path(work))
    del groups["all"]
    groups["mated_pairs.csv, every split"] = mated.similarities()["all"]
    print(matching_table(groups, judge.threshold))

    screener = bonaface.Screener(Profile(matcher=matcher), liveness_detector=None)
    rows = []
    for video in sorted((DATA / "phones" / "bona_fide").glob("*_video.*")):
        match = screener.check(video.with_name(f"{video.name[:2]}_selfie.jpg"), video).match
        rows.append([video.name, f"{match.similarity or np.nan:.2f}", str(match.same_person)])
    print(markdown(["A selfie against", "Similarity", "Same person"], rows))


if __name__ == "__main__":
    typer.run(main)
