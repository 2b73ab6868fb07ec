"""The review queue's decisions as an audit table, and as a labelled set for `bonaface train`."""

import hashlib
import heapq
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from io import BytesIO
from zipfile import ZipFile

from bonaface.datasets import csv_line
from bonaface.server.cases import Case
from bonaface.server.store.queue import DamagedCaseError, ReviewQueue, UnknownCaseError

_AUDIT_COLUMNS = (
    "number",
    "case",
    "decided_at",
    "officer",
    "label",
    "kind",
    "note",
    "replaces",
    "models",
    "account",
    "event",
)
# `origin` lets `calibrate` refuse these rows: they were picked for their high scores.
_MANIFEST_COLUMNS = ("path", "label", "species", "subject", "case", "origin")
_MANIFESTS = {"morph": ("morph.csv", "photo"), "presentation": ("liveness.csv", "live")}


def audit_table(queue: ReviewQueue) -> Iterator[str]:
    """The lines of a CSV file: decisions and erasures in order of time. The header comes with the first."""
    decisions = (
        {**row, "event": "decision", "models": re.sub(r'[\[\]",]', "", row["models"])}
        for row in queue.decisions()
    )
    erasures = ({**row, "event": "erasure", "decided_at": row["erased_at"]} for row in queue.erasures())
    header = csv_line(_AUDIT_COLUMNS)
    for event in heapq.merge(decisions, erasures, key=lambda event: event["decided_at"]):
        event["decided_at"] = (
            datetime.fromtimestamp(event["decided_at"], UTC).isoformat().replace("+00:00", "Z")
        )
        yield header + csv_line(event.get(column) for column in _AUDIT_COLUMNS)
        header = ""
    yield header


def training_set(queue: ReviewQueue) -> Iterator[bytes]:
    """A ZIP archive of the decided uploads and their manifests, made with one case in memory at a time.

    Cases that cannot be read are left out, and named in `damaged.csv`.
    """
    manifests = {manifest: [csv_line(_MANIFEST_COLUMNS)] for manifest, _ in _MANIFESTS.values()}
    pipe = _Pipe()
    with ZipFile(pipe, "w") as archive:
        for identity in dict.fromkeys(decision["case"] for decision in queue.decisions()):
            try:
                case = queue.case(identity)
                samples = [(kind, queue.file(identity, _MANIFESTS[kind][1])) for kind in _labelled_for(case)]
            except UnknownCaseError:  # Its retention period has ended.
                continue
            except DamagedCaseError:
                manifests.setdefault("damaged.csv", [csv_line(["case"])]).append(csv_line([identity]))
                continue
            label = case.decisions[-1].label
            for kind, content in samples:
                manifest, field = _MANIFESTS[kind]
                path = f"files/{case.file_name(field)}"
                archive.writestr(path, content)
                species = kind if label == "attack" else ""
                # A file that was sent twice must not end up on both sides of a split.
                subject = hashlib.sha256(content).hexdigest()[:16]
                manifests[manifest].append(
                    csv_line((path, label, species, subject, identity, "review_queue"))
                )
            yield pipe.drain()
        for manifest, lines in manifests.items():
            archive.writestr(manifest, "".join(lines))
    yield pipe.drain()


def _labelled_for(case: Case) -> list[str]:
    """The kinds of attack that the decision is a label for. An impostor's photo, for one, is no morph."""
    if case.damaged:
        raise DamagedCaseError
    judged = [
        kind for kind, (_, field) in _MANIFESTS.items() if field in case.uploads and case.verb != "compare"
    ]
    decision = case.decisions[-1]
    if decision.label == "bona_fide" or (decision.kind is None and len(judged) == 1):
        return judged
    return [kind for kind in judged if kind == decision.kind]


class _Pipe(BytesIO):
    """A file that cannot seek, so that `ZipFile` never returns to what has been sent."""

    def tell(self) -> int:
        raise OSError

    def drain(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written
