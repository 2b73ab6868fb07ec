"""Detecting a morph from one photo."""

from bonaface.morph.detector import load, load_folder

__all__ = ["load", "load_folder"]
