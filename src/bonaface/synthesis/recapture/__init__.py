"""Simulated captures: a person in a room, or a print, screen or paper mask of one.

Both classes share their people, rooms, hands, framing and cameras, so that none of these tells them apart.
"""

from bonaface.synthesis.recapture.people import Person, isolate
from bonaface.synthesis.recapture.simulator import SPECIES, Simulator

__all__ = ["SPECIES", "Person", "Simulator", "isolate"]
