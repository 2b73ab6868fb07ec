"""The liveness methods on NUAA, and the loop that turns a one-class model's alarms into training data."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from benchmarks.baselines import sets
from benchmarks.baselines.bench import Bench, detector_row, percent
from bonaface.datasets import read_manifest, write_table
from bonaface.detectors.baselines import METHODS, load_trained
from bonaface.evaluation.data_sets import open_data_set
from bonaface.metrics import apcer, bpcer
from bonaface.training.baselines import Settings, score_files
from bonaface.training.baselines.protocols import Rows
from bonaface.training.baselines.score_files import Scored
from bonaface.training.markdown import markdown

_METHODS = tuple(name for name, method in METHODS.items() if method.task == "liveness")
_KNOWN = ("train", "validation")
_LOOP_FALSE_ALARMS = 0.05


def nuaa_table(bench: Bench) -> str:
    nuaa = bench.data / "nuaa"
    settings = Settings(protocol="within", allow_shared_people=True, task="liveness", members=_METHODS)
    ensemble = bench.train("ensemble", nuaa, "nuaa", settings)
    models = {name: ensemble / name for name in _METHODS} | {"ensemble": ensemble}
    rows = [
        detector_row(f"`{name}`", folder, folder / score_files.TEST_FILE) for name, folder in models.items()
    ]
    return markdown(["Method", "EER", "Misses", "Own false alarms", "Own misses", "ms"], rows)


def retraining_table(bench: Bench) -> str:
    captures = _captures(bench)
    trials = {"real prints, one webcam": _at_one_site(bench, captures)}
    for new in sets.CAPTURED_SPECIES:
        known = [row for row in captures if row.split in _KNOWN and row.species != new]
        field, test = ([row for row in captures if row.split == split] for split in ("field", "test"))
        trials[f"simulated {new}s, any camera"] = _Trial(new, known, known, field, test)
    header = ["New species", "Attacks flagged", "Live flagged"]
    header += [f"{figure} {when}" for figure in ("Caught", "False alarms") for when in ("before", "after")]
    rows = (
        [name, *_retrain(bench, trial, f"loop-{place}")] for place, (name, trial) in enumerate(trials.items())
    )
    return markdown(header, rows)


@dataclass(frozen=True, slots=True)
class _Trial:
    new: str
    known: Rows
    """What the two-class model learns from at first."""
    familiar: Rows
    """What the one-class model learns from."""
    field: Rows
    test: Rows


def _at_one_site(bench: Bench, captures: Rows) -> _Trial:
    """A model that knows simulated screens meets NUAA's prints. A third of the people serve in each stage."""
    site = [row for row in open_data_set(bench.data / "nuaa") if row.split == "train"]
    first, field, test = ([row for row in site if int(row.subject) % 3 == stage] for stage in range(3))
    familiar = [row for row in first if not row.is_attack]
    known = [row for row in captures if row.split in _KNOWN and row.species != "print"]
    return _Trial("print", [*known, *familiar], familiar, field, test)


def _retrain(bench: Bench, trial: _Trial, name: str) -> list[str]:
    def train(method: str, stage: str, rows: Rows, test: Rows, *add: Path) -> tuple[list[Scored], float]:
        known, other = _write(bench, f"{name}-{stage}", rows), _write(bench, f"{name}-{stage}-test", test)
        settings = Settings(test=other, add=add, false_alarm_rate=_LOOP_FALSE_ALARMS)
        folder = bench.train(method, known, f"{name}/{stage}", settings)
        return score_files.read_scores(folder / score_files.TEST_FILE), load_trained(folder).threshold

    watched, alarm = train("one-class-svm", "watch", trial.familiar, trial.field)
    flagged = [each.row for each in watched if each.score is not None and each.score >= alarm]
    labelled = _write(bench, f"{name}-flagged", flagged, split="train")
    caught, false_alarms = [], []
    for stage, added in (("before", []), ("after", [labelled])):
        scored, threshold = train("colour-lbp-svm", stage, trial.known, trial.test, *added)
        genuine, attacks = score_files.by_class(
            [each for each in scored if each.row.species in ("", trial.new)]
        )
        caught.append(1 - apcer(attacks, threshold))
        false_alarms.append(bpcer(genuine, threshold))
    seen, alarms = Counter(each.row.species for each in watched), Counter(row.species for row in flagged)
    counts = (f"{alarms[species]} of {seen[species]}" for species in (trial.new, ""))
    return [*counts, *map(percent, caught + false_alarms)]


def _captures(bench: Bench) -> Rows:
    return read_manifest(sets.simulated_captures(bench.data, bench.work / "captures"))


def _write(bench: Bench, name: str, rows: Rows, *, split: str = "") -> Path:
    manifest = bench.work / "captures" / f"{name}.csv"
    cells = ({**row.cells, "path": row.path.resolve(), "split": split or row.split} for row in rows)
    write_table(manifest, ["path", "label", "species", "subject", "split"], cells)
    return manifest
