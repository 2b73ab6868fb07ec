"""Texture descriptors: arrays in, arrays out."""

from bonaface.texture.histograms import colour_lbp, grid_histograms, lbp_histograms
from bonaface.texture.patterns import Kind, label_count, local_binary_pattern

__all__ = ["Kind", "colour_lbp", "grid_histograms", "label_count", "lbp_histograms", "local_binary_pattern"]
