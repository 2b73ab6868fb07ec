"""Detecting a morph by comparing the document photo with a trusted live capture."""

from bonaface.detectors.differential.detector import load, load_folder

__all__ = ["load", "load_folder"]
