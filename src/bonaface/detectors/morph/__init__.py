"""Detecting a morph from one photo."""

from bonaface.detectors.morph.detector import load, load_folder

__all__ = ["load", "load_folder"]
