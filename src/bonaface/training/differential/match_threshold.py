"""Taking in another matcher, and choosing and measuring a matcher's threshold."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bonaface.arrays import Floats
from bonaface.datasets import Entry
from bonaface.errors import ModelError, TableError, UsageError, require
from bonaface.face import Portrait
from bonaface.face.matcher import Embedder
from bonaface.metrics import auc, samples_needed, threshold_for_bpcer
from bonaface.models.card import sha256
from bonaface.training.differential.folds import look_at

GROUP_COLUMNS = ("source", "gender", "sex", "ethnicity", "age_group")
EVERYBODY = "all"
_MOST_PHOTOS = 4000
_ERRORS_TO_TRUST = 30
"""Doddington's rule: a rate is known to within a third once thirty errors are behind it."""


@dataclass(frozen=True, slots=True)
class Similarities:
    impostors: Floats
    mates: Floats


def read_network(source: str) -> bytes:
    """An ONNX file, or one from the Hugging Face Hub: "owner/name", or "owner/name:path.onnx"."""
    if Path(source).is_file():
        return Path(source).read_bytes()
    repository, _, file = source.partition(":")
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository) or repository.endswith(".onnx"):
        raise UsageError(
            f"'{source}' is neither a file nor a hub id such as owner/name or owner/name:model.onnx."
        )
    require("huggingface_hub", extra="hub")
    import huggingface_hub as hub

    try:
        files = (
            [file] if file else [each for each in hub.list_repo_files(repository) if each.endswith(".onnx")]
        )
        if len(files) == 1:
            return Path(hub.hf_hub_download(repository, files[0])).read_bytes()
    except Exception as error:  # The hub's errors and its HTTP client's share no base class.
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"{source} could not be fetched ({cause}). Download it and give the file."
        ) from error
    raise UsageError(f"Name one ONNX file, as {repository}:FILE. It has: {', '.join(files) or 'none'}.")


def open_arcface(network: bytes, people: Sequence[Sequence[Portrait]]) -> Embedder:
    """Exports differ in whether they scale their own input: take the way that tells these people apart."""
    subjects = [number for number, photos in enumerate(people) for _ in photos]

    def merit(embedder: Embedder) -> float:
        embeddings = np.array([embedder.embed(photo) for photos in people for photo in photos])
        found = _similarities(embeddings, np.array(subjects))
        return auc(found.impostors, found.mates)

    digest = sha256(network)
    return max(Embedder(network, "arcface", digest), Embedder(network, "arcface-raw", digest), key=merit)


def similarities_by_group(entries: Sequence[Entry], embedder: Embedder) -> dict[str, Similarities]:
    """Compare all genuine photos with each other: everybody's, then within each labelled group."""
    photos = {
        path: entry for entry in entries if not entry.is_attack for path in (entry.path, entry.live) if path
    }
    sample = list(photos.items())[:: len(photos) // _MOST_PHOTOS + 1]
    faces = ((entry, look_at(path)) for path, entry in sample)
    seen = [(entry, embedder.embed(face)) for entry, face in faces if face and entry.subject]
    if not seen:
        return {}
    embeddings = np.array([embedding for _, embedding in seen])
    subjects = np.unique([entry.subject for entry, _ in seen], return_inverse=True)[1]
    groups = {EVERYBODY: _similarities(embeddings, subjects)}
    for column in GROUP_COLUMNS:
        values = np.array([entry.cells.get(column, "").casefold() for entry, _ in seen])
        for value in filter(None, np.unique(values)):
            groups[f"{column}: {value}"] = _similarities(
                embeddings[values == value], subjects[values == value]
            )
    return groups


def choose_threshold(groups: Mapping[str, Similarities], false_match_rate: float) -> float:
    """The threshold that holds the rate for everybody, and within each group that has enough pairs."""
    needed = samples_needed(false_match_rate)
    if EVERYBODY not in groups or len(groups[EVERYBODY].impostors) < needed:
        raise TableError(
            f"A false match rate of {false_match_rate:g} takes {needed:,} pairs of different people. "
            "Give more photos with --people."
        )
    trusted = [
        group
        for name, group in groups.items()
        if name == EVERYBODY or len(group.impostors) >= _ERRORS_TO_TRUST * needed
    ]
    threshold = max(threshold_for_bpcer(group.impostors, target=false_match_rate) for group in trusted)
    if threshold >= 1:
        raise ModelError(
            "This matcher gives different people the same embedding, or one photo has two subjects."
        )
    return threshold


def _similarities(embeddings: Floats, subjects: Floats) -> Similarities:
    table = embeddings @ embeddings.T
    return Similarities(table[subjects[:, None] < subjects], table[np.triu(subjects[:, None] == subjects, 1)])
