"""Partial morphs, which make a network look at every part of the face (Seibold et al. 2020)."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

from bonaface.arrays import Pixels
from bonaface.datasets import Entry
from bonaface.detectors.baselines.classifiers import network_view
from bonaface.errors import UsageError
from bonaface.face import Portrait
from bonaface.synthesis import Recipe, morph
from bonaface.synthesis.recipe import Part

_CHOICES: list[tuple[Part, ...]] = [
    ("eyes",),
    ("nose",),
    ("mouth",),
    ("eyes", "nose"),
    ("eyes", "mouth"),
    ("nose", "mouth"),
]


def with_carriers(rows: Sequence[Entry]) -> list[Entry]:
    """The morphs that have a contributor's bona fide photo among `rows`, with that photo as `live`."""
    photos = {row.subject: row.path for row in rows if row.subject and not row.is_attack}
    morphs = [
        replace(row, live=carrier)
        for row in rows
        if row.is_attack and (carrier := photos.get(row.subject) or photos.get(row.second_subject))
    ]
    if not morphs:
        raise UsageError(
            "Partial morphs need morphs whose subject has a bona fide photo among the training rows."
        )
    return morphs


def partial_morph_view(morphed: Portrait, carrier: Portrait) -> Pixels:
    """A bona fide photo with some parts taken from a morph. The same morph always lends the same parts."""
    parts = _CHOICES[zlib.crc32(morphed.pixels.tobytes()) % len(_CHOICES)]
    return network_view(morph(carrier, morphed, Recipe(shape=0, colour=1, only=parts)))
