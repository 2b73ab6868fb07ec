"""The morph methods on the London set, and the ResNet50 recipe on its own kind of data."""

from pathlib import Path

from benchmarks.baselines import sets
from benchmarks.baselines.bench import Bench, detector_row, joint_error_rates, percent
from bonaface.datasets import read_manifest, write_table
from bonaface.detectors.baselines import METHODS
from bonaface.metrics import apcer, auc, bpcer, equal_error_rate
from bonaface.training.baselines import NetworkSettings, Settings, score_files
from bonaface.training.markdown import markdown

_SINGLE = tuple(name for name, method in METHODS.items() if method.task == "morph")


def london_table(bench: Bench) -> str:
    single, pairs = (bench.data / "london" / f"{name}.csv" for name in ("single", "differential"))
    rows = [
        detector_row(f"`{name}`", folder, folder / score_files.TEST_FILE)
        for name, folder in _single_photo_models(bench).items()
    ]
    rows.append(detector_row("**shipped `morph`**", "morph", bench.score("morph", single, "london")))
    manifest = sets.morph_set(bench.data, bench.work / "morphs")
    prnu = bench.train("prnu-differential", manifest, "prnu-differential", Settings(test=pairs))
    rows.append(detector_row("`prnu-differential`", prnu, prnu / score_files.TEST_FILE))
    shipped = bench.score("differential", pairs, "london-pairs")
    rows.append(detector_row("**shipped `differential`**", "differential", shipped))
    families = [f"{family} {figure}" for family in ("facemorpher", "opencv") for figure in ("EER", "misses")]
    return markdown(["Method", *families, "Own false alarms", "Own misses", "ms"], rows)


def joining_table(bench: Bench) -> str:
    """Would the shipped detector gain from any method? Only validation people are looked at."""
    folder = bench.work / "morphs"
    usual, hard = sets.morph_set(bench.data, folder), sets.hard_morph_set(bench.data, folder)
    shipped = bench.score("morph", usual, "validation", "validation"), bench.score("morph", hard, "hard")
    rows = [["nothing", *joint_error_rates(*zip(shipped))]]
    for name, model in _single_photo_models(bench).items():
        if name != "ensemble":
            own = model / score_files.VALIDATION_FILE, bench.score(model, hard, "hard")
            rows.append([f"`{name}`", *joint_error_rates(*zip(shipped, own, strict=True))])
    return markdown(["Shipped `morph`, joined with", "Validation EER", "Careful morphs at 15 KB, EER"], rows)


def resnet50_table(bench: Bench) -> str:
    model, by_person = resnet50_on_blends(bench), resnet50_on_blends(bench, "by-person")
    landmark = score_files.read_scores(bench.score(model, bench.data / "london" / "single.csv", "london"))
    tests = {
        "LFW blends, split by photo as published": score_files.read_scores(model / score_files.TEST_FILE),
        "LFW blends, split by person": score_files.read_scores(by_person / score_files.TEST_FILE),
    } | {
        f"London, {family}": [each for each in landmark if each.row.species in ("", family)]
        for family in ("facemorpher", "opencv")
    }
    rows = []
    for name, scored in tests.items():
        genuine, attacks = score_files.by_class(scored)
        false_alarms, misses = bpcer(genuine, 0.5), apcer(attacks, 0.5)
        wrong = (false_alarms * len(genuine) + misses * len(attacks)) / (len(genuine) + len(attacks))
        rates = map(percent, (1 - wrong, false_alarms, misses, equal_error_rate(genuine, attacks)))
        rows.append([name, f"{len(genuine)} + {len(attacks)}", *rates, f"{auc(genuine, attacks):.4f}"])
    return markdown(["Test", "Real + morphs", "Accuracy", "False alarms", "Misses", "EER", "AUC"], rows)


def resnet50_on_blends(bench: Bench, split: str = "by-photo") -> Path:
    manifest = sets.lfw_blends(bench.data, bench.work / "lfw")
    if split == "by-photo":  # Without subjects, each class is divided 60/20/20 at random.
        rows = [row.cells for row in read_manifest(manifest)]
        write_table(manifest := manifest.with_name("by-photo.csv"), ["path", "label"], rows)
    return bench.train("resnet50", manifest, f"resnet50-{split}", Settings(protocol="within"))


def _single_photo_models(bench: Bench) -> dict[str, Path]:
    manifest, test = sets.morph_set(bench.data, bench.work / "morphs"), bench.data / "london" / "single.csv"
    ensemble = bench.train("ensemble", manifest, "morph", Settings(test=test, members=_SINGLE))
    partial = Settings(test=test, network=NetworkSettings(partial_morphs=True))
    return {
        **{name: ensemble / name for name in _SINGLE},
        "ensemble": ensemble,
        "finetune --partial-morphs": bench.train("finetune", manifest, "partial-morphs", partial),
    }
