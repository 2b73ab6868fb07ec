"""The morph methods on the London set, and the ResNet50 recipe on its own kind of data."""

from dataclasses import replace
from pathlib import Path

from benchmarks.baselines import sets
from benchmarks.baselines.bench import Bench, detector_row, percent
from bonaface import evaluation
from bonaface.datasets import read_manifest, write_table
from bonaface.detectors.baselines import METHODS
from bonaface.metrics import apcer, auc, bpcer, equal_error_rate
from bonaface.training.baselines import NetworkSettings, Settings, score_files
from bonaface.training.markdown import markdown

_SINGLE = tuple(name for name, method in METHODS.items() if method.task == "morph")


def london_table(bench: Bench) -> str:
    models = _single_photo_models(bench) | _pair_models(bench)
    rows = [
        detector_row(f"`{name}`", folder, folder / score_files.TEST_FILE) for name, folder in models.items()
    ]
    families = [f"{family} {figure}" for family in ("facemorpher", "opencv") for figure in ("EER", "misses")]
    return markdown(["Method", *families, "Own false alarms", "Own misses", "ms"], rows)


def demorphing_table(bench: Bench) -> str:
    """The network beside the matcher alone, which compares the photo as it is with the live face."""
    rows = []
    for name, folder in _pair_models(bench).items():
        for test, file in (("other days", score_files.VALIDATION_FILE), ("London", score_files.TEST_FILE)):
            if name.startswith("demorph"):
                rows.append([f"`{name}`", test, *demorphing_row(bench, folder / file, test)])
    closeness = ["Morph to accomplice", "Restored to accomplice", "Closer"]
    return markdown(["Method", "Test", "Real + morphs", "EER", "Matcher's EER", *closeness], rows)


def demorphing_row(bench: Bench, scores: Path, test: str) -> list[str]:
    if not (plain := bench.work / "scores" / f"matcher, {test}.csv").exists():
        evaluation.score(scores, "matcher", plain, workers=bench.workers)
    scored = score_files.read_scores(scores)
    genuine, attacks = score_files.by_class(scored)
    rates = equal_error_rate(genuine, attacks), evaluation.evaluate(plain).eer
    likeness = score_files.likeness(scored)
    closer = f"{(likeness[:, 1] > likeness[:, 0]).sum()} of {len(likeness)}"
    return [
        f"{len(genuine)} + {len(attacks)}",
        *map(percent, rates),
        *(f"{x:.3f}" for x in likeness.mean(0)),
        closer,
    ]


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


def _pair_models(bench: Bench) -> dict[str, Path]:
    manifest = sets.morph_set(bench.data, bench.work / "morphs")
    plain = Settings(test=bench.data / "london" / "differential.csv")
    adversarial = replace(plain, network=NetworkSettings(adversarial=True))
    runs = {
        "prnu-differential": plain,
        "demorph-autoencoder": plain,
        "demorph-autoencoder --adversarial": adversarial,
    }
    return {
        name: bench.train(name.split()[0], manifest, name.replace(" -", ""), each)
        for name, each in runs.items()
    }
