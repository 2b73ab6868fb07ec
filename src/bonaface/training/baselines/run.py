"""One training run: from a manifest to a model's folder, with its scores."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bonaface.datasets import Entry, keyword
from bonaface.detectors.baselines import METHODS, TrainedCard, load_trained
from bonaface.detectors.baselines.classifiers import WEIGHTS_FILES, open_classifier
from bonaface.detectors.baselines.demorphing import MATCHER
from bonaface.detectors.baselines.methods import DEMORPHER, ENSEMBLE
from bonaface.errors import BonafaceError, UsageError
from bonaface.evaluation.data_sets import open_data_set
from bonaface.face.matcher import load_matcher
from bonaface.files import check_output_folder, write_atomically
from bonaface.metrics import samples_needed, threshold_for_bpcer
from bonaface.metrics.odds import log_odds, probability
from bonaface.models.card import CARD_FILE, sha256
from bonaface.models.packing import ARRAYS_FILE, pack
from bonaface.training.baselines import score_files
from bonaface.training.baselines.estimators import ensemble_weights
from bonaface.training.baselines.feature_store import FeatureStore
from bonaface.training.baselines.fitting import Learner, measure_of
from bonaface.training.baselines.presets import preset_plans
from bonaface.training.baselines.progress import say
from bonaface.training.baselines.protocols import Plan, leave_species_out, make_plan, marked_as_test
from bonaface.training.baselines.score_files import Scored
from bonaface.training.baselines.settings import Settings, check_settings, task_of
from bonaface.version import __version__

_UNFINISHED = ".unfinished"
_WRITTEN = (CARD_FILE, *WEIGHTS_FILES, *score_files.FILES)
_BOUNDARY = 0.5


def train(method: str, manifest: Path, out: Path, settings: Settings | None = None) -> list[Path]:
    """Train a method into the folder `out`, and return the folder of each model that the protocol asks for.

    After an interruption, the same call goes on from where it stopped.
    """
    settings = check_settings(method, settings or Settings())
    for folder in filter(None, (out, settings.cache)):
        check_output_folder(folder, replaces=bool)  # `_claim` looks at the files that a run would replace.
    if settings.preset:
        plans = {out / name: plan for name, plan in preset_plans(manifest, settings).items()}
    else:
        plans = _plans(method, manifest, out, settings)
    sources = (manifest, *settings.add)
    store = FeatureStore(settings.cache or out / _UNFINISHED, settings.workers)
    run = _Run(" and ".join(each.resolve().name for each in sources), settings, store)
    for folder, plan in plans.items():
        run.produce(method, plan, folder)
    shutil.rmtree(out / _UNFINISHED, ignore_errors=True)
    return list(plans)


def _plans(method: str, manifest: Path, out: Path, settings: Settings) -> dict[Path, Plan]:
    captures = task_of(method, settings) == "liveness"
    read = partial(_labelled_rows, captures=captures, ignore=settings.ignore_columns if captures else None)
    other_set = marked_as_test(read(settings.test)) if settings.test else ()
    rows = [row for each in (manifest, *settings.add) for row in read(each)]
    plans = {out: make_plan(rows, settings, other_set)}
    if settings.protocol == "leave-one-species-out":
        for place, (species, plan) in enumerate(leave_species_out(plans[out]).items()):
            plain = "".join(letter for letter in keyword(species) if letter.isalnum() or letter == "_")[:40]
            folder = out / f"without-{plain}"
            plans[out / f"{folder.name}-{place}" if folder in plans else folder] = plan
    return plans


def _labelled_rows(source: Path, *, captures: bool, ignore: Sequence[str] | None) -> list[Entry]:
    rows = list(open_data_set(source, require=["label"], captures=captures, ignore=ignore))
    if unlabelled := next((row for row in rows if row.label is None), None):
        raise UsageError(
            f"{unlabelled.path} has no class. Sort the files into bona_fide/ and attack/, or give a manifest."
        )
    return rows


@dataclass(frozen=True, slots=True)
class _Run:
    source: str
    settings: Settings
    store: FeatureStore

    def produce(self, method: str, plan: Plan, folder: Path) -> None:
        digest = self._digest(method, plan)
        if _is_finished(folder, digest):
            say(f"{folder} already holds this run's {method}.")
            return
        _claim(folder)
        names = self.settings.members if method == ENSEMBLE else [method]
        self.store.fill([measure_of(name) for name in names], [*plan.known, *plan.test])
        if method == ENSEMBLE:
            for name in names:
                self.produce(name, plan, folder / name)
            result = self._combine(plan, folder)
        else:
            checkpoint = folder / _UNFINISHED / f"{digest}.pt"
            result = Learner(method, self.settings, self.store, checkpoint).run(plan)
        self._save(method, result, digest, folder)
        if folder / _UNFINISHED != self.store.folder:
            shutil.rmtree(folder / _UNFINISHED, ignore_errors=True)

    def _combine(self, plan: Plan, folder: Path) -> score_files.Result:
        members = [folder / name for name in self.settings.members]
        validation, margins = score_files.joined(
            plan.known, [each / score_files.VALIDATION_FILE for each in members]
        )
        attack = np.array([row.is_attack for row in validation])
        if len(set(attack)) < 2:
            raise UsageError(
                "An ensemble is weighted on validation rows of both classes, and there are too few."
            )
        weights = ensemble_weights(log_odds(margins), attack)
        shares = ", ".join(
            f"{each.name} {value:.2f}" for each, value in zip(members, weights["weights"], strict=True)
        )
        say(f"Weights of the members' log odds: {shares}.")
        files = {ARRAYS_FILE: pack(weights)}
        weigh = open_classifier("linear-svm", files.__getitem__)

        def fused(rows: Sequence[Entry], scores: Any) -> list[Scored]:
            pairs = zip(rows, log_odds(scores), strict=True)
            return [Scored(row, float(probability(weigh(margins)))) for row, margins in pairs]

        tested = []
        if plan.test:
            tested = fused(*score_files.joined(plan.test, [each / score_files.TEST_FILE for each in members]))
            scored = {id(each.row) for each in tested}
            tested += [Scored(row, None, self.store.fault(row)) for row in plan.test if id(row) not in scored]
        identities = tuple(TrainedCard.read(each / CARD_FILE).identity for each in members)
        return score_files.Result(files, plan.train, fused(validation, margins), tested, members=identities)

    def _save(self, method: str, result: score_files.Result, digest: str, folder: Path) -> None:
        threshold, chosen_on = self._threshold(result.validation)
        card = TrainedCard(
            name=method,
            task=task_of(method, self.settings),
            method=method,
            threshold=threshold,
            false_alarm_rate=self.settings.false_alarm_rate,
            chosen_on=chosen_on,
            trained_on=f"{self.source}: {_census(result.learnt_from)}",
            files={name: sha256(content) for name, content in result.files.items()},
            run=digest,
            settings=self._described(method),
            members=result.members,
        )
        # Until the new card is written, last, the folder must not pass for a finished model.
        for name in _WRITTEN:
            (folder / name).unlink(missing_ok=True)
        for name, content in result.files.items():
            write_atomically(folder / name, content)
        score_files.write_records(folder, result)
        card.write(folder / CARD_FILE)

    def _threshold(self, validation: Sequence[Scored]) -> tuple[float, str]:
        rate = self.settings.false_alarm_rate
        genuine = [each.score for each in validation if each.score is not None and not each.row.is_attack]
        if not genuine:
            say(f"There are too few people to hold any back, so the threshold is {_BOUNDARY}, unchecked.")
            return (
                _BOUNDARY,
                "nothing: no bona fide rows could be held back, so its false-alarm rate is unknown",
            )
        if len(genuine) < (needed := samples_needed(rate)):
            say(f"The threshold is rough: it rests on {len(genuine)} bona fide rows of the {needed} needed.")
        threshold = min(threshold_for_bpcer(genuine, target=rate), 1.0)
        return threshold, f"{len(genuine)} held-back bona fide rows of {self.source}"

    def _described(self, method: str) -> dict[str, Any]:
        """The settings that bear on this method's weights."""
        if method == ENSEMBLE or not METHODS[method].needs_torch:
            return {"seed": self.settings.seed}
        network = self.settings.network.for_method(method)
        chosen = asdict(network) if METHODS[method].classifier != "procrc" else {}
        if method == DEMORPHER:  # Its threshold holds only for this matcher's similarities.
            chosen["matcher"] = load_matcher(MATCHER).identity
        return {"seed": self.settings.seed, **chosen, "backbones": list(network.backbones)}

    def _digest(self, method: str, plan: Plan) -> str:
        parts = [plan.train, plan.test, *(fold.validation for fold in plan.folds)]
        rows = [
            [(self.store.stamp(row.path), self.store.stamp(row.live), row.cells) for row in part]
            for part in parts
        ]
        names = [method, *self.settings.members] if method == ENSEMBLE else [method]
        settings = [(name, self._described(name)) for name in names]
        common = (__version__, task_of(method, self.settings), self.settings.false_alarm_rate)
        return sha256(ascii((rows, settings, common)).encode())[:32]


def _claim(folder: Path) -> None:
    """Mark the folder as being trained into. Only an earlier run's files may be replaced."""
    taken = [name for name in _WRITTEN if (folder / name).exists()]
    if taken and not (folder / _UNFINISHED).is_dir():
        try:
            say(f"This run will replace {TrainedCard.read(folder / CARD_FILE).identity} in {folder}.")
        except UsageError:
            raise UsageError(
                f"{folder / taken[0]} is not from an earlier 'bonaface train'. Choose another --out."
            ) from None
    (folder / _UNFINISHED).mkdir(parents=True, exist_ok=True)


def _is_finished(folder: Path, digest: str) -> bool:
    try:
        finished = TrainedCard.read(folder / CARD_FILE).run == digest and load_trained(folder)
    except BonafaceError:
        return False
    return bool(finished) and (folder / score_files.VALIDATION_FILE).exists()


def _census(rows: Sequence[Entry]) -> str:
    counts = Counter(f"attack {row.species}".strip() if row.is_attack else "bona fide" for row in rows)
    return ", ".join(f"{count} {name}" for name, count in counts.most_common(20))
