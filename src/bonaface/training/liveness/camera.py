"""Fitting a one-class model to a site's genuine captures."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from bonaface.arrays import Floats
from bonaface.batch import ordered_map
from bonaface.batch.captures import find_captures
from bonaface.batch.inputs import is_table, judged_capture
from bonaface.batch.jobs import VIDEO_TIMEOUT_S
from bonaface.datasets import Entry, iter_manifest
from bonaface.detectors.appearance import encoder, one_class
from bonaface.detectors.appearance.camera_model import CameraCard, Features, features_of, score_of
from bonaface.errors import InputError, UsageError
from bonaface.files import check_output_folder, write_atomically
from bonaface.metrics import samples_needed, threshold_for_bpcer
from bonaface.models.card import CARD_FILE, sha256
from bonaface.models.packing import ARRAYS_FILE, pack
from bonaface.profiles import Profile, ProfileSource, load_profile
from bonaface.screening.capture import read_capture, usable_frames

PROFILE_FILE = "profile.json"
MIN_CAPTURES, MAX_CAPTURES = 20, 5000
_FOLDS = 5
_NAME = "camera"


def fit_site(
    inputs: Sequence[str],
    out: Path,
    *,
    method: one_class.Method = "one-class-svm",
    features: Features = "network",
    false_alarm_rate: float = 0.01,
    profile: ProfileSource = None,
    seed: int = 0,
    workers: int | None = None,
) -> list[str]:
    """Write the model and a profile that uses it into `out`, and return a summary in sentences."""
    check_output_folder(out)
    base = load_profile(profile)
    entries = list(_entries(inputs))
    genuine = [entry for entry in entries if not entry.is_attack]
    if len(genuine) > MAX_CAPTURES:
        raise UsageError(
            f"There are {len(genuine):,} captures, and the limit is {MAX_CAPTURES:,}. Use fewer."
        )
    measure = partial(_features, kind=features, profile=base)
    answers: list[Floats | str] = list(
        ordered_map(
            measure,
            [Path(judged_capture(entry)) for entry in genuine],
            on_failure=lambda _, cause: cause,
            workers=workers,
            timeout_s=VIDEO_TIMEOUT_S,
        )
    )
    causes = Counter(each for each in answers if isinstance(each, str))
    causes["They are labelled as attacks."] = len(entries) - len(genuine)
    left_out = [f"Left out {count:,}: {cause}" for cause, count in (+causes).most_common(5)]
    # A copy of a capture in another fold would make unseen captures look more familiar than they are.
    kept = {
        row.tobytes(): (entry.subject or str(entry.path), row)
        for entry, row in zip(genuine, answers, strict=True)
        if not isinstance(row, str)
    }
    if len(kept) < MIN_CAPTURES:
        shortfall = (
            f"At least {MIN_CAPTURES} different, usable captures are needed, and there are {len(kept)}."
        )
        raise UsageError(" ".join([shortfall, *left_out]))
    subjects, rows = zip(*kept.values(), strict=True)
    unseen = unseen_anomalies(method, np.array(rows), subjects, seed=seed)
    boundary = threshold_for_bpcer(unseen, target=false_alarm_rate)
    weights = pack(one_class.fit(method, np.array(rows), seed=seed))
    card = CameraCard(
        name=_NAME,
        task="liveness",
        method=method,
        features=features,
        network=encoder.IDENTITY if features == "network" else None,
        boundary=boundary,
        threshold=float(score_of(boundary, boundary)),
        false_alarm_rate=false_alarm_rate,
        chosen_on=f"{_FOLDS}-fold cross-validation on the same captures",
        trained_on=f"{len(rows):,} genuine captures",
        files={ARRAYS_FILE: sha256(weights)},
    )
    write_atomically(out / ARRAYS_FILE, weights, private=True)
    card.write(out / CARD_FILE)
    thresholds = tuple(each for each in base.thresholds if not each.model.startswith(f"{_NAME}@"))
    base.model_copy(update={"one_class": Path(), "thresholds": thresholds}).write(out / PROFILE_FILE)
    summary = [f"Fitted {card.identity} to {card.trained_on}.", *left_out]
    if len(rows) < (needed := samples_needed(false_alarm_rate)):
        summary.append(
            f"Expect more than {false_alarm_rate:.1%} false alarms: that rate needs {needed} captures."
        )
    return summary


def unseen_anomalies(
    method: one_class.Method, features: Floats, subjects: Sequence[str], *, seed: int
) -> Floats:
    """Each capture's anomaly under a model that saw neither it nor its subject.

    The folds are runs of neighbours, since files that follow one another are often of one sitting.
    """
    places = {subject: place for place, subject in enumerate(dict.fromkeys(subjects))}
    if len(places) < 2:
        raise UsageError("The captures are all of one subject. A camera's model needs several people.")
    folds = np.array([places[subject] * _FOLDS // len(places) for subject in subjects])
    anomalies = np.zeros(len(features))
    for fold in np.unique(folds):
        arrays = one_class.fit(method, features[folds != fold], seed=seed)
        anomalies[folds == fold] = one_class.anomaly(arrays, features[folds == fold])
    return anomalies


def _entries(inputs: Sequence[str]) -> Iterator[Entry]:
    for name in inputs:
        if is_table(name):
            yield from iter_manifest(name)
        else:
            yield from (Entry(Path(item.path)) for item in find_captures([name]))


def _features(path: Path, *, kind: Features, profile: Profile) -> Floats:
    portraits, quality = usable_frames(read_capture(path, profile)[0])
    if not quality.acceptable:
        raise InputError(next(iter(quality.problems.values())))
    return features_of(kind, portraits[0])
