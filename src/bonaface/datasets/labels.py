"""The words that people use for the two classes."""

from bonaface.datasets.tables import keyword

LABEL_COLUMNS = ("label", "is_attack", "is_bona_fide")

MORPH_WORDS = frozenset({"morph", "morphs", "morphed", "morphing", "morph_attack", "morphing_attack"})
SPECIES_WORDS = frozenset({"print", "replay", "screen", "mask"})
"""Labels that also name the species, where no column does."""

_BONA_FIDE = frozenset({"bona_fide", "bonafide", "genuine", "real", "live", "authentic", "client"})
_ATTACK = {"attack", "attacks", "spoof", "spoofed", "spoofing", "fake", "impostor", "imposter"}
_ATTACK |= {"presentation_attack", *MORPH_WORDS, *SPECIES_WORDS}
_TRUTH = dict.fromkeys(("1", "1.0", "+1", "true", "yes"), True) | dict.fromkeys(
    ("0", "0.0", "_1", "_1.0", "false", "no"), False
)


class AmbiguousLabelError(ValueError):
    """A label such as 1 or true, which could mean either class."""


def species_named(label: str) -> str:
    return word if (word := keyword(label)) in SPECIES_WORDS else ""


def known_label(text: str) -> bool | None:
    """True for a word that means attack, False for one that means bona fide, otherwise None."""
    word = keyword(text)
    return True if word in _ATTACK else False if word in _BONA_FIDE else None


def is_attack(text: str, column: str = "label") -> bool:
    """Read a cell of one of `LABEL_COLUMNS`. A `ValueError` says why its meaning is unclear."""
    if not text:
        raise ValueError(f"the {column} is empty")
    truth = _TRUTH.get(keyword(text))
    if column != "label":
        if truth is None:
            raise ValueError(f"the {column} {text[:60]!r} is neither true nor false")
        return truth == (column == "is_attack")
    if truth is not None:
        raise AmbiguousLabelError(
            f"the label {text!r} is ambiguous: with 0/1 labels, 1 means attack in some data sets and bona "
            "fide in others. Write bona_fide and attack, or rename the column is_attack or is_bona_fide"
        )
    if (attack := known_label(text)) is None:
        raise ValueError(f"the label {text[:60]!r} is not known. Write bona_fide or attack")
    return attack
