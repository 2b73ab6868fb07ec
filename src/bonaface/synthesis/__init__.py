"""Making attacks to train and test on. Nothing here looks at a detector's or a matcher's answer to them."""

from bonaface.synthesis.morphing import blend, morph
from bonaface.synthesis.recipe import Recipe

__all__ = ["Recipe", "blend", "morph"]
