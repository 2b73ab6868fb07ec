"""What the comparison's tables share: training, scoring and timing, each kept for the next run."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from bonaface import evaluation
from bonaface.detectors import DetectorSource, load_detector
from bonaface.evaluation.data_sets import face_in
from bonaface.metrics import apcer, bpcer, equal_error_rate, threshold_for_bpcer
from bonaface.training.baselines import Settings, score_files, train
from bonaface.training.baselines.progress import counted, say

_TIMED_PHOTOS = 9


@dataclass(frozen=True, slots=True)
class Bench:
    data: Path
    work: Path
    workers: int | None = None

    def train(self, method: str, manifest: Path, folder: str, settings: Settings) -> Path:
        shared = replace(settings, cache=self.work / "features", workers=self.workers)
        return train(method, manifest, self.work / "models" / folder, shared)[0]

    def score(self, detector: DetectorSource, source: Path, name: str, split: str | None = None) -> Path:
        """The detector's score file for the set called `name`. New weights get a new file."""
        identity = load_detector(detector).identity
        file = self.work / "scores" / name / f"{identity}.csv"
        if not file.exists():
            say(f"Scoring {name} with {identity}.")
            draft = file.with_suffix(".unfinished.csv")
            draft.parent.mkdir(parents=True, exist_ok=True)
            evaluation.score(
                source,
                detector,
                draft,
                split=split,
                workers=self.workers,
                progress=lambda results, _: counted(results, "Scoring"),
            )
            draft.replace(file)
        return file


def detector_row(name: str, detector: DetectorSource, scores: Path) -> list[str]:
    """EER and misses at 1% false alarms for each species; both errors at the model's threshold; the time."""
    scored = score_files.read_scores(scores)
    genuine, attacks = score_files.by_class(scored)
    strict, own = threshold_for_bpcer(genuine, target=0.01), load_detector(detector).threshold
    rates = []
    for species in sorted({each.row.species for each in scored if each.row.is_attack}):
        _, family = score_files.by_class([each for each in scored if each.row.species == species])
        rates += [equal_error_rate(genuine, family), apcer(family, strict)]
    rates += [bpcer(genuine, own), apcer(attacks, own)]
    if failed := len(scored) - len(genuine) - len(attacks):
        name += f" ({failed} not scored)"
    return [name, *map(percent, rates), _milliseconds(detector, scored)]


def _milliseconds(source: DetectorSource, scored: Sequence[score_files.Scored]) -> str:
    """Processor time from an analysed face to its score: finding the face costs every method the same."""
    detector, times = load_detector(source), []
    for row in [each.row for each in scored if each.score is not None][:_TIMED_PHOTOS]:
        faces = [face_in(path) for path in (row.path, row.live) if path]
        start = time.process_time()
        detector.score(*faces)
        times.append(1000 * (time.process_time() - start))
    return f"{median(times):.{0 if median(times) >= 10 else 1}f}"


def percent(rate: float) -> str:
    return f"{100 * rate:.1f}"
