"""Error rates, from scores that are half bona fide and half attacks"""

import subprocess
import sys
import warnings
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from bob import measure

from benchmarks import Row, cpu_time, seconds
from bonaface import metrics
from bonaface.datasets.scores import read_score_lists
from bonaface.evaluation import evaluate

with warnings.catch_warnings(action="ignore"):  # pyeer imports the deprecated pkg_resources.
    from pyeer.eer_info import get_eer_stats

_TARGETS = (0.1, 0.05, 0.01, 0.001)
_PEAK_MEGABYTES = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "bonaface", *sys.argv[1:]], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
"""


def run() -> Iterable[Row]:
    random = np.random.default_rng(0)
    for count in (10_000, 1_000_000):
        classes = random.normal(0, 1, count // 2), random.normal(2, 1, count // 2)
        mirrored = [-scores for scores in classes]  # The peers take a higher score as bona fide.
        # bob.measure's AUC does not run on NumPy 2.4.
        for name, peer in (("pyeer", _pyeer), ("bob.measure", _bob)):
            ours, theirs = partial(_ours, *classes, as_bob=peer is _bob), partial(peer, *mirrored)
            np.testing.assert_allclose(theirs(), ours(), atol=5e-3)
            job = f"EER{', AUC' * (peer is _pyeer)} and 4 operating points, {count:,} scores"
            yield Row(job, seconds(ours), name, seconds(theirs, repeats=3, warm_up=False), 2)
    with TemporaryDirectory() as folder:
        yield _from_lists(Path(folder), mirrored)
        yield from _from_a_large_file(Path(folder) / "scores.csv", 10_000_000, random)


def _ours(bona_fide: np.ndarray, attack: np.ndarray, *, as_bob: bool) -> list[float]:
    genuine, attacks = metrics.ascending(bona_fide), metrics.ascending(attack)
    thresholds = [metrics.threshold_for_apcer(attacks, target=each, cautious=as_bob) for each in _TARGETS]
    figures = [
        metrics.equal_error_rate(genuine, attacks),
        *(metrics.bpcer(genuine, each) for each in thresholds),
    ]
    return figures if as_bob else [*figures, metrics.auc(genuine, attacks)]


def _pyeer(genuine: np.ndarray, attacks: np.ndarray) -> list[float]:
    stats = get_eer_stats(genuine, attacks)
    return [stats.eer, stats.fmr10, stats.fmr20, stats.fmr100, stats.fmr1000, stats.auc]


def _bob(genuine: np.ndarray, attacks: np.ndarray) -> list[float]:
    """bob.measure at its fastest: sorted once, by NumPy."""
    both = np.sort(attacks), np.sort(genuine)
    points = [measure.farfrr(*both, measure.far_threshold(*both, each, True))[1] for each in _TARGETS]
    return [measure.eer(*both, is_sorted=True), *points]


def _from_lists(folder: Path, classes: list[np.ndarray]) -> Row:
    paths = folder / "genuine.txt", folder / "attacks.txt"
    for path, scores in zip(paths, classes, strict=True):
        pl.DataFrame(scores).write_csv(path, include_header=False)

    def as_pyeer_does() -> None:
        get_eer_stats(*([float(line) for line in path.read_text().splitlines()] for path in paths))

    ours = seconds(lambda: evaluate(read_score_lists(*paths)), repeats=3, warm_up=False)
    job = "From two files of 500,000 scores; ours with every interval"
    return Row(job, ours, "pyeer", seconds(as_pyeer_does, repeats=1, warm_up=False), 2)


def _from_a_large_file(path: Path, count: int, random: np.random.Generator) -> Iterable[Row]:
    number, is_attack = pl.col("number"), pl.col("number") % 2 == 1
    scores = pl.LazyFrame({"score": random.normal(size=count)}).with_row_index("number")
    scores.select(
        path=pl.format("photos/{}.jpg", number),
        label=pl.when(is_attack).then(pl.lit("attack")).otherwise(pl.lit("bona_fide")),
        species=pl.when(is_attack).then(pl.format("tool_{}", number % 3)),
        subject=number // 10,
        site=pl.format("site_{}", number // 10 % 4),
        score=pl.col("score") + 2 * is_attack,
    ).sink_csv(path)
    start = cpu_time()
    peak = subprocess.check_output([sys.executable, "-c", _PEAK_MEGABYTES, "evaluate", path, "--by", "site"])
    job = f"`evaluate --by site`, a CSV of {count:,} rows"
    yield Row(job, cpu_time() - start)
    yield Row(f"{job}: peak memory", float(peak), target=2000, unit="MB")
