"""Adding many photos to a register, and auditing it, on the workers."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from bonaface.arrays import Floats
from bonaface.batch.inputs import Input, find_inputs, is_table
from bonaface.batch.mapping import ordered_map
from bonaface.datasets.manifests import open_manifest
from bonaface.errors import InputError, TableError
from bonaface.face.cards import read_card
from bonaface.face.matcher import load_matcher
from bonaface.files import content_digest
from bonaface.profiles import Profile
from bonaface.quality import assess
from bonaface.quality.limits import MATCHING_LIMITS
from bonaface.register.audit import Lead, audit_rows
from bonaface.register.store import LONGEST_SUBJECT, EditedRegister, Photo, read_register, subject_key
from bonaface.screening.register_search import operating_point

MOST_PHOTOS = 1000
"""Of one subject. More mean that its id is a placeholder."""

_COMMIT_EVERY_S = 1.0
_ROWS_PER_TASK = 100
_AUDIT_TIMEOUT_S = 3600.0


class Applicant(NamedTuple):
    path: str
    subject: str
    fault: str | None = None
    named_by_file: bool = False


@dataclass(frozen=True, slots=True)
class Enrolment:
    """What became of one photo."""

    applicant: Applicant
    status: Literal["added", "known", "error"]
    reason: str | None = None
    """Why it was not added, or what is wrong with one that was."""
    digest: bytes = b""
    embedding: Floats | None = None


def find_applicants(
    names: Iterable[str], *, subject: str | None = None, on_skip: Callable[[str], None] = lambda _: None
) -> Iterator[Applicant]:
    """As `find_inputs`. Outside a manifest, the subject is `subject`, or else the file's stem."""
    for name in names:
        columns = open_manifest(name).columns if is_table(name) else None
        if columns is not None and "subject" not in columns:
            raise TableError(f"{name} has no 'subject' column, which says whose each photo is.")
        for item in find_inputs([name], ignore=columns or (), on_skip=on_skip):
            yield _applicant(item, subject, listed=columns is not None)


def enrol(
    register: EditedRegister,
    applicants: Iterable[Applicant],
    profile: Profile,
    *,
    workers: int | None = None,
    cluster: str | None = None,
) -> Iterator[Enrolment]:
    """Add each photo that its subject lacks, and yield what became of it once that is safe on disk."""
    matcher = load_matcher(profile.matcher)
    threshold = matcher.threshold_in(profile)
    register.require_matcher(matcher.identity)
    answers = ordered_map(
        partial(_look_at, profile),
        (
            (each, {photo.digest for photo in register.photos_of(each.subject).values()})
            for each in applicants
        ),
        on_failure=lambda request, cause: Enrolment(request[0], "error", cause),
        workers=workers,
        cluster=cluster,
        survive_bugs=True,
    )
    waiting: list[Enrolment] = []
    new: dict[str, list[Enrolment]] = {}

    def commit() -> list[Enrolment]:
        done, added = waiting.copy(), [each for group in new.values() for each in group]
        waiting.clear()
        new.clear()
        if added:
            photos = [Photo(each.applicant.subject, each.digest, _place(each)) for each in added]
            register.add(photos, np.array([each.embedding for each in added]), matcher.identity)
        return done

    committed_at = time.monotonic()
    try:
        for answer in answers:
            subject = answer.applicant.subject
            waiting.append(_admitted(register, answer, new.get(subject, []), threshold))
            if waiting[-1].status == "added":
                new.setdefault(subject, []).append(answer)
            if time.monotonic() > committed_at + _COMMIT_EVERY_S:
                yield from commit()
                committed_at = time.monotonic()
    finally:
        last = commit()  # A bad line in a manifest does not cost the photos before it.
    yield from last


def audit(
    folder: Path, profile: Profile, *, workers: int | None = None, cluster: str | None = None
) -> Iterator[list[Lead]]:
    """Yield the leads of each of the register's `audit_tasks`."""
    matcher = load_matcher(profile.matcher)
    with read_register(folder) as register:
        register.require_matcher(matcher.identity)

    def give_up(_rows: range, cause: str) -> list[Lead]:
        raise InputError(f"The audit of {folder} could not be finished. {cause}")

    return ordered_map(
        partial(audit_rows, folder, operating_point(matcher, profile)),
        audit_tasks(folder),
        on_failure=give_up,
        workers=workers,
        cluster=cluster,
        timeout_s=_AUDIT_TIMEOUT_S,
    )


def audit_tasks(folder: Path) -> list[range]:
    with read_register(folder) as register:
        rows = range(register.state.rows)
    return [rows[start : start + _ROWS_PER_TASK] for start in rows[::_ROWS_PER_TASK]]


def digest_of(path: str) -> bytes:
    """What the register knows a file's content by. Empty if it cannot be read."""
    return bytes.fromhex(content_digest(Path(path)) or "")[:16]


def _applicant(item: Input, shared: str | None, *, listed: bool) -> Applicant:
    given = item.subject if listed else shared
    subject, fault = subject_key(given or ("" if listed else Path(item.path).stem)), None
    if not subject:
        fault = "It has no subject."
    elif len(subject) > LONGEST_SUBJECT:
        fault = f"Its subject is longer than {LONGEST_SUBJECT} characters."
    return Applicant(item.path, subject, item.fault or fault, named_by_file=not given)


def _look_at(profile: Profile, request: tuple[Applicant, set[bytes]]) -> Enrolment:
    """Run in a worker. A photo whose digest is among the subject's is not decoded."""
    applicant, known = request
    if applicant.fault:
        raise InputError(applicant.fault)
    digest = digest_of(applicant.path)
    if digest in known:
        return Enrolment(applicant, "known", digest=digest)
    portrait = read_card(applicant.path).portrait
    if portrait is None or portrait.other_faces:
        raise InputError(f"It shows {'several faces' if portrait else 'no face'}.")
    # A poor photo may be the only one there is, and leaving it out would hide its subject from every search.
    faults = ", ".join(assess(portrait, MATCHING_LIMITS).problems).replace("_", " ")
    warning = f"It is poor ({faults}), so its subject may not be recognised." if faults else None
    return Enrolment(applicant, "added", warning, digest, load_matcher(profile.matcher).embed(portrait))


def _admitted(
    register: EditedRegister, answer: Enrolment, new: list[Enrolment], threshold: float
) -> Enrolment:
    """Set a worker's answer against the subject's enrolled photos, and the `new` ones that wait."""
    if answer.status == "error":
        return answer
    applicant, enrolled = answer.applicant, register.photos_of(answer.applicant.subject)
    for row, photo in enrolled.items():
        if photo.digest == answer.digest and not os.path.exists(photo.path):  # noqa: PTH110
            register.move(row, _place(answer))
    if answer.digest in [*(photo.digest for photo in enrolled.values()), *(each.digest for each in new)]:
        return replace(answer, status="known", reason=None)
    if len(enrolled) + len(new) >= MOST_PHOTOS:
        return replace(answer, status="error", reason=f"Its subject has {MOST_PHOTOS:,} photos already.")
    if applicant.named_by_file and (enrolled or new):
        faces = [*register.gallery.embeddings[list(enrolled)], *(each.embedding for each in new)]
        if (np.array(faces) @ np.asarray(answer.embedding)).max() < threshold:
            reason = (
                f"Its name gives the subject '{applicant.subject}', who has another face. Use a manifest."
            )
            return replace(answer, status="error", reason=reason)
    return answer


def _place(enrolment: Enrolment) -> str:
    return os.path.realpath(enrolment.applicant.path)
