"""The liveness methods on NUAA, and the loop that turns a one-class model's alarms into training data."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from bonaface.baselines import METHODS, load_trained
from bonaface.datasets import Entry, read_manifest, write_table
from bonaface.metrics import apcer, bpcer
from bonaface.training.baselines import Settings, records
from bonaface.training.baselines.comparison import sets
from bonaface.training.baselines.comparison.bench import Bench, detector_row, joint_error_rates, percent
from bonaface.training.markdown import markdown

_METHODS = tuple(name for name, method in METHODS.items() if method.task == "liveness")
_LOOP_FALSE_ALARMS = 0.05


def nuaa_table(bench: Bench) -> str:
    nuaa = bench.data / "nuaa"
    settings = Settings(protocol="within", allow_shared_people=True, task="liveness", members=_METHODS)
    ensemble = bench.train("ensemble", nuaa, "nuaa", settings)
    models = {name: ensemble / name for name in _METHODS} | {"ensemble": ensemble}
    rows = [detector_row(f"`{name}`", folder, folder / records.TEST_FILE) for name, folder in models.items()]
    shipped = bench.score("liveness", nuaa, "nuaa", "test")
    rows.append(detector_row("**shipped `liveness`**", "liveness", shipped))
    return markdown(["Method", "EER", "Misses", "Own false alarms", "Own misses", "ms"], rows)


def joining_table(bench: Bench) -> str:
    """Would the shipped detector gain from any method? NUAA has no validation split, so this is simulated."""
    known = _captures(bench, "known", ["train", "validation"])
    ensemble = bench.train("ensemble", known, "simulated", Settings(task="liveness", members=_METHODS))
    shipped = bench.score("liveness", known, "simulated", "validation")
    rows = [["nothing", *joint_error_rates([shipped])]]
    rows += [
        [f"`{name}`", *joint_error_rates([shipped, ensemble / name / records.VALIDATION_FILE])]
        for name in _METHODS
    ]
    return markdown(["Shipped `liveness`, joined with", "Validation EER"], rows)


def retraining_table(bench: Bench) -> str:
    header = ["New species", "Flagged: attacks", "Flagged: live"]
    header += [f"{figure} {when}" for figure in ("Caught", "False alarms") for when in ("before", "after")]
    return markdown(header, (_retrain(bench, species) for species in sets.CAPTURED_SPECIES))


def _retrain(bench: Bench, new: str) -> list[str]:
    known = _captures(bench, f"without-{new}", ["train", "validation"], without=new)
    field, test = (_captures(bench, split, [split]) for split in ("field", "test"))

    def train(method: str, stage: str, tested_on: Path, *add: Path) -> tuple[list[records.Scored], float]:
        settings = Settings(test=tested_on, add=add, task="liveness", false_alarm_rate=_LOOP_FALSE_ALARMS)
        folder = bench.train(method, known, f"without-{new}/{stage}", settings)
        return records.read_scores(folder / records.TEST_FILE), load_trained(folder).threshold

    watched, alarm = train("one-class-svm", "watch", field)
    flagged = [each.row for each in watched if each.score is not None and each.score >= alarm]
    labelled = _write(known.with_name(f"flagged-{new}.csv"), flagged, ["subject"])
    caught, false_alarms = [], []
    for stage, added in (("before", []), ("after", [labelled])):
        scored, threshold = train("colour-lbp-svm", stage, test, *added)
        genuine, attacks = records.by_class([each for each in scored if each.row.species in ("", new)])
        caught.append(1 - apcer(attacks, threshold))
        false_alarms.append(bpcer(genuine, threshold))
    seen, alarms = Counter(each.row.species for each in watched), Counter(row.species for row in flagged)
    counts = (f"{alarms[species]} of {seen[species]}" for species in (new, ""))
    return [new, *counts, *map(percent, caught + false_alarms)]


def _captures(bench: Bench, name: str, splits: list[str], without: str | None = None) -> Path:
    manifest = sets.simulated_captures(bench.data, bench.work / "captures")
    rows = [row for row in read_manifest(manifest) if row.cells["split"] in splits and row.species != without]
    return _write(manifest.with_name(f"{name}.csv"), rows, ["subject", "split"])


def _write(manifest: Path, rows: Iterable[Entry], columns: list[str]) -> Path:
    moved = ({**row.cells, "path": row.path.name} for row in rows)
    write_table(manifest, ["path", "label", "species", *columns], moved)
    return manifest
