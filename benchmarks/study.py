"""The face-matching study, from the command line"""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import DATA, Row, command, seconds


def run() -> Iterable[Row]:
    with TemporaryDirectory() as scratch:
        study, small, large, report = (Path(scratch, name) for name in ("study", "a.csv", "b.csv", "a.html"))
        command("study", "simulate", "--out", small)
        command("study", "simulate", "--out", large, "--participants", 5000)
        jobs = {
            "Build 64 pairs from 525 photos": ("build", DATA / "lfw", "--out", study),
            "The matcher on 64 pairs": ("match", study),
            "Analyse 60 participants, with power": ("analyse", small, "--json"),
            "The same, with the report": ("analyse", small, "--report", report),
            "Analyse 10,000 participants": ("analyse", large, "--json"),
        }
        for job, words in jobs.items():
            yield Row(job, seconds(partial(command, "study", *words), repeats=1, warm_up=False))
