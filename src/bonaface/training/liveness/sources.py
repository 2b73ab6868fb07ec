"""Reading the people and the real captures that the probes learn from."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from bonaface.batch.captures import find_captures
from bonaface.errors import UsageError
from bonaface.evaluation.data_sets import open_data_set
from bonaface.face import Portrait, read_portrait
from bonaface.profiles import Profile
from bonaface.quality.framing import without_bars
from bonaface.screening.capture import read_capture, usable_frames
from bonaface.training.corpus import read_corpus

_PEOPLE_A_SOURCE = 110


def read_people(manifests: Sequence[Path], split: str, faces: Path | None = None) -> list[Portrait]:
    """Return portraits from one split, and from a folder of .jpg files, with a limit for each source."""
    sources: dict[str, list[Portrait]] = {}
    for manifest in manifests:
        for sitter in read_corpus(manifest, [split]):
            sources.setdefault(sitter.source or str(manifest), []).append(sitter.portrait)
    if faces:
        sources[str(faces)] = list(filter(None, map(read_portrait, sorted(faces.glob("*.jpg")))))
    rng = np.random.default_rng(0)
    people = [each[n] for each in sources.values() for n in rng.permutation(len(each))[:_PEOPLE_A_SOURCE]]
    if not people:
        raise UsageError(f"The manifests list no usable portrait in the split '{split}'.")
    return list(map(without_bars, people))


def labelled_frames(source: Path, split: str) -> Iterator[tuple[Portrait, bool]]:
    """Yield the frames in one split, and whether each is an attack. Rows without a split are for training."""
    for entry in open_data_set(source, captures=True):
        if entry.label and (entry.split or "train") == split:
            yield from ((frame, entry.is_attack) for frame in _judged_frames(entry.path))


def frames_in(sources: Sequence[Path]) -> Iterator[Portrait]:
    """Yield the frames that would be judged of these captures, or folders of them."""
    for capture in find_captures(map(str, sources)):
        yield from _judged_frames(Path(capture.path))


def _judged_frames(path: Path) -> Sequence[Portrait]:
    frames, quality = usable_frames(read_capture(path, Profile())[0])
    return frames if quality.acceptable else ()
