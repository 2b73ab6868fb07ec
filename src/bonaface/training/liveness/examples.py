"""Simulated live captures and attacks, as the encoder sees them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.detectors.appearance import encoder
from bonaface.face import Portrait, find_portrait
from bonaface.files import write_atomically
from bonaface.models.card import sha256
from bonaface.models.packing import pack, unpack
from bonaface.quality import assess
from bonaface.quality.captures import CAPTURE_LIMITS
from bonaface.synthesis.recapture import SPECIES, Simulator, isolate
from bonaface.training.baselines.progress import counted
from bonaface.training.liveness.scenes import read_scenes

_SIZE, _SPAN = 352, 3.0
_PAIRS_A_FILE = 48
_UNTOUCHED_EVERY = 6


class Examples:
    """Makes examples from these people, and keeps their features in `cache` so that a cut run resumes."""

    def __init__(self, people: Sequence[Portrait], scenes: Path | None, cache: Path, *, seed: int) -> None:
        self._people, self._scenes, self._cache, self._seed = people, read_scenes(scenes), cache, seed
        content = b"".join(
            each[::16, ::16].tobytes() for each in (*(p.pixels for p in people), *self._scenes)
        )
        self._key = sha256(content + f"{encoder.IDENTITY} {seed}".encode())[:16]

    def features(self, pairs: int) -> tuple[Floats, Floats]:
        """Return a row for each usable capture of this many pairs, and whether it is an attack."""
        starts = range(0, pairs, _PAIRS_A_FILE)
        parts = [
            self._part(range(start, min(start + _PAIRS_A_FILE, pairs)))
            for start in counted(starts, "Simulating captures")
        ]
        return np.vstack([rows for rows, _ in parts]), np.concatenate([labels for _, labels in parts])

    @cached_property
    def _simulator(self) -> Simulator:
        return Simulator(list(map(isolate, self._people)), self._scenes)

    def _part(self, numbers: range) -> tuple[Floats, Floats]:
        path = self._cache / f"{self._key}-{numbers.start}-{numbers.stop}.npz"
        if not path.exists():
            rows, labels = encode_all(each for number in numbers for each in self._pair(number))
            write_atomically(path, pack({"rows": rows, "labels": labels}), private=True)
        arrays = unpack(path.read_bytes())
        return arrays["rows"], arrays["labels"]

    def _pair(self, number: int) -> Iterator[tuple[Portrait, bool]]:
        rng = np.random.default_rng([self._seed, number])
        species = [None, SPECIES[number % len(SPECIES)]]
        for name, pixels in zip(
            species, self._simulator.captures(species, rng, size=_SIZE, span=_SPAN), strict=True
        ):
            if portrait := _usable(pixels):
                yield portrait, name is not None
        if number % _UNTOUCHED_EVERY == 0:  # A studio's photo is a live capture too.
            yield self._people[int(rng.integers(len(self._people)))], False


def encode_all(examples: Iterable[tuple[Portrait, bool]]) -> tuple[Floats, Floats]:
    """Return a row of features for each face, and its label."""
    encoded = [(encoder.encode(portrait).features, label) for portrait, label in examples]
    rows = np.array([row for row, _ in encoded], np.float32).reshape(-1, encoder.FEATURES)
    return rows, np.array([label for _, label in encoded], bool)


def simulated_captures(
    simulator: Simulator, species: str | None, count: int, *, seed: int
) -> Iterator[Portrait]:
    """Yield captures whose face is found as in use, and that are good enough to judge."""
    rng = np.random.default_rng([seed, (None, *SPECIES).index(species)])
    frames = (simulator.capture(species, rng, size=_SIZE, span=_SPAN) for _ in range(3 * count))
    return islice(filter(None, map(_usable, frames)), count)


def _usable(pixels: Pixels) -> Portrait | None:
    portrait = find_portrait(pixels)
    return portrait if assess(portrait, CAPTURE_LIMITS).acceptable else None
