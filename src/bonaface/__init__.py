"""Detect face morphs and presentation attacks in identity checks."""

from typing import TYPE_CHECKING

from bonaface.lazy import on_first_use
from bonaface.version import __version__ as __version__

if TYPE_CHECKING:
    from bonaface.batch.checking import check_many
    from bonaface.screening.screener import Screener
    from bonaface.screening.verbs import check, compare, embed, liveness

__all__ = ["Screener", "check", "check_many", "compare", "embed", "liveness"]

__getattr__ = on_first_use(
    __name__,
    {
        "batch.checking": "check_many",
        "screening.screener": "Screener",
        "screening.verbs": "check compare embed liveness",
    },
)
