"""Fitting one method to a plan, and scoring the rows that it did not learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from bonaface.datasets import Entry
from bonaface.detectors.baselines.classifiers import open_classifier
from bonaface.detectors.baselines.demorphing import Demorpher, portraits_of, stored_faces
from bonaface.detectors.baselines.denoiser import DENOISER_FILE, shipped_denoiser
from bonaface.detectors.baselines.methods import DEMORPHER, METHODS, RESIDUAL_LBP
from bonaface.errors import UsageError
from bonaface.metrics.odds import probability
from bonaface.models.packing import ARRAYS_FILE, pack
from bonaface.training.baselines.estimators import fit_arrays
from bonaface.training.baselines.feature_store import FeatureStore, Measure, load_array
from bonaface.training.baselines.partial_morphs import partial_morph_view, with_carriers
from bonaface.training.baselines.progress import counted, say
from bonaface.training.baselines.protocols import Fold, Plan, Rows, people_in
from bonaface.training.baselines.score_files import LIKENESS_COLUMNS, Result, Scored
from bonaface.training.baselines.settings import Settings

_FAULTS_SHOWN = 3


def measure_of(name: str) -> Measure:
    return Measure(METHODS[name].features, paired=METHODS[name].task == "differential")


@dataclass(slots=True)
class Learner:
    name: str
    settings: Settings
    store: FeatureStore
    checkpoint: Path
    _curves: Sequence[dict[str, float]] = field(default=(), init=False)
    _offered: Rows = field(default=(), init=False)
    _listed: Rows = field(default=(), init=False)
    """The plan's training rows, and all its rows, with those that the method cannot score."""

    def run(self, plan: Plan) -> Result:
        """With several folds, the threshold comes from all of them and the model learns from every row."""
        self._offered, self._listed = plan.train, [*plan.known, *plan.test]
        plan = plan.keeping(self._measured(plan.known))
        if not self._can_learn(plan.train):
            needs = "two bona fide rows" if METHODS[self.name].is_one_class else "bona fide and attack rows"
            attacks = sum(row.is_attack for row in plan.train)
            raise UsageError(
                f"{self.name} needs {needs} to learn from, but has {len(plan.train) - attacks} usable "
                f"bona fide rows and {attacks} attacks."
            )
        folds = [fold for fold in plan.folds if fold.validation and self._can_learn(fold.train)]
        if METHODS[self.name].needs_torch:  # A network is too slow to fit more than once.
            folds = sorted(folds, key=lambda fold: -len({row.is_attack for row in fold.validation}))[:1]
        final = folds[0] if folds and (METHODS[self.name].needs_torch or len(plan.folds) == 1) else None
        final = final or Fold(plan.train, ())
        say(f"Training {self.name} on {len(final.train)} rows.")
        files = self._fit(final)
        validation = [
            scored
            for fold in folds
            for scored in self._score(files if fold is final else self._fit(fold), fold.validation)
        ]
        learnt_from = [row for row in final.train if not (row.is_attack and METHODS[self.name].is_one_class)]
        return Result(files, learnt_from, validation, self._score(files, plan.test), curves=self._curves)

    def _measured(self, rows: Rows) -> Rows:
        measure = measure_of(self.name)
        lacking = [row for row in rows if not self.store.has(measure, row)]
        if lacking:
            say(f"Left out {len(lacking)} of {len(rows)} rows that {self.name} cannot use, such as:")
            for row in lacking[:_FAULTS_SHOWN]:
                say(f"  {row.path}: {self.store.fault(row)}")
        return [row for row in rows if self.store.has(measure, row)]

    def _can_learn(self, rows: Rows) -> bool:
        attacks = sum(row.is_attack for row in rows)
        return len(rows) - attacks >= 2 if METHODS[self.name].is_one_class else 0 < attacks < len(rows)

    def _fit(self, fold: Fold) -> dict[str, bytes]:
        method, measure = METHODS[self.name], measure_of(self.name)
        if self.name == DEMORPHER:
            return self._fit_demorpher(fold)
        if method.needs_torch:
            return self._fit_networks(fold)
        features = np.stack([self.store.load(measure, row) for row in fold.train])
        attack = np.array([row.is_attack for row in fold.train])
        files = {ARRAYS_FILE: pack(fit_arrays(method.classifier, features, attack, self.settings.seed))}
        return files | {DENOISER_FILE: shipped_denoiser().onnx} if self.name == RESIDUAL_LBP else files

    def _fit_demorpher(self, fold: Fold) -> dict[str, bytes]:
        from bonaface.training.baselines.demorphing import Examples, fit_demorpher

        pair = partial(self.store.file, measure_of(self.name))
        held_back = people_in(fold.validation) - people_in(fold.train)
        faces = self._single_faces([row for row in self._offered if held_back.isdisjoint(people_in([row]))])
        by_subject = {row.subject: file for row, file in faces if row.subject}
        examples = Examples(
            genuine=[(pair(row), _person(row)) for row in fold.train if not row.is_attack],
            morphs=[
                (pair(row), by_subject[row.second_subject])
                for row in fold.train
                if row.is_attack and row.second_subject in by_subject
            ],
            faces=[(file, _person(row)) for row, file in faces],
        )
        settings = self.settings.network.for_method(self.name)
        files, history = fit_demorpher(examples, settings, self.settings.seed, self.checkpoint)
        self._curves = history.epochs
        return files

    def _single_faces(self, rows: Rows) -> list[tuple[Entry, Path]]:
        """The bona fide rows with the files of their faces, whether they have a live photo or not."""
        single, genuine = Measure(stored_faces), [row for row in rows if not row.is_attack]
        self.store.fill([single], genuine)
        return [(row, self.store.file(single, row)) for row in genuine if self.store.has(single, row)]

    def _with_likeness(self, demorpher: Demorpher, scored: list[Scored]) -> list[Scored]:
        """Add how like the accomplice each morph is, and its restored face, where their photo is listed."""
        wanted = {each.row.second_subject for each in scored if each.row.is_attack} - {""}
        faces = self._single_faces([row for row in self._listed if row.subject in wanted])
        accomplices = {row.subject: file for row, file in faces}

        def extended(each: Scored) -> Scored:
            if each.score is None or not each.row.is_attack or each.row.second_subject not in accomplices:
                return each
            photo, live = portraits_of(self.store.load(measure_of(self.name), each.row))
            (hidden,) = portraits_of(load_array(accomplices[each.row.second_subject]))
            found = (demorpher.similarity(face, hidden) for face in (photo, demorpher.restore(photo, live)))
            return replace(each, more=dict(zip(LIKENESS_COLUMNS, found, strict=True)))

        return list(map(extended, scored))

    def _fit_networks(self, fold: Fold) -> dict[str, bytes]:
        from bonaface.training.baselines import fine_tuning

        def examples(rows: Rows, measure: Measure) -> list[fine_tuning.Example]:
            usable = [row for row in rows if self.store.has(measure, row)]
            return [(self.store.file(measure, row), row.is_attack) for row in usable]

        settings = self.settings.network.for_method(self.name)
        train, validation = (examples(rows, measure_of(self.name)) for rows in (fold.train, fold.validation))
        if METHODS[self.name].classifier == "procrc":
            return fine_tuning.fit_procrc(train, settings)
        if settings.partial_morphs:
            morphs, view = with_carriers(fold.train), Measure(partial_morph_view, paired=True)
            self.store.fill([view], morphs)
            train += examples(morphs, view)
        files, history = fine_tuning.fine_tune(
            train, validation, settings, self.settings.seed, self.checkpoint
        )
        self._curves = history.epochs
        return files

    def _score(self, files: dict[str, bytes], rows: Rows) -> list[Scored]:
        """Scores come from the saved form of the model, so they are the ones that `bonaface score` gives."""
        margin, measure = (
            open_classifier(METHODS[self.name].classifier, files.__getitem__),
            measure_of(self.name),
        )
        scored = [
            Scored(row, float(probability(margin(self.store.load(measure, row)))))
            if self.store.has(measure, row)
            else Scored(row, None, self.store.fault(row))
            for row in counted(rows, "Scoring")
        ]
        return self._with_likeness(margin, scored) if isinstance(margin, Demorpher) else scored


def _person(row: Entry) -> str:
    return row.subject or str(row.path)
