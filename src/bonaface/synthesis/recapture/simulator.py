"""Putting a person or an attack, a room and a camera together."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.synthesis.recapture import instruments
from bonaface.synthesis.recapture.camera import cut_to_frame, photograph
from bonaface.synthesis.recapture.canvas import Canvas, shade
from bonaface.synthesis.recapture.people import Person, draw_hand, draw_person
from bonaface.synthesis.recapture.rooms import draw_room
from bonaface.synthesis.recapture.surfaces import on_paper, on_screen


@dataclass(frozen=True, slots=True)
class _Species:
    make: instruments.Maker
    surface: Callable[[Canvas, Floats, float], Floats]
    worn: float
    """How often the attacker's own head is right behind it."""


_SPECIES = {
    "print": _Species(instruments.sheet, on_paper, 0.3),
    "print_borderless": _Species(instruments.filling, on_paper, 0),
    "screen": _Species(instruments.device, on_screen, 0.1),
    "screen_borderless": _Species(instruments.filling, on_screen, 0),
    "cut_out": _Species(instruments.cut_out, on_paper, 0.6),
    "paper_mask": _Species(instruments.mask, on_paper, 0.95),
}
SPECIES = tuple(_SPECIES)


@dataclass(frozen=True, slots=True)
class Simulator:
    people: Sequence[Person]
    scenes: Sequence[Pixels] = ()
    """Photos of places without people. Rooms are also drawn, so there need be none."""

    def capture(self, species: str | None, rng: np.random.Generator, *, size: int, span: float) -> Pixels:
        """Return a square capture, `span` faces wide, of one of `SPECIES` or, for None, of a live person."""
        view = Canvas.square(size, span, rng)
        canvas = view.moved(view.about(0.06), view.about(0.06))
        person = self._anyone(canvas)
        as_taken = canvas.chance(0.3)
        frame = person.bounds if as_taken else rng.uniform(0.65, 2.4, 4) * [-1, -1.1, 1, 1.1]
        canvas = canvas.moved(angle=canvas.about(0.05))
        if species is None:
            image = self._live(canvas, person, own_background=as_taken or canvas.chance(0.1))
        else:
            image = self._attack(canvas, person, _SPECIES[species], frame)
        return cut_to_frame(view, photograph(view, image), frame)

    def _anyone(self, canvas: Canvas) -> Person:
        return self.people[canvas.rng.integers(len(self.people))]

    def _portray(self, canvas: Canvas, person: Person, *, own_background: bool) -> tuple[Floats, Floats]:
        image, matte = draw_person(canvas, person)
        return (image if own_background else canvas.paint(self._room(canvas), matte, image)), matte

    def _room(self, canvas: Canvas) -> Floats:
        room = draw_room(canvas, self.scenes)
        if canvas.chance(0.15):
            side = canvas.between(0.6, 1.5) * (1 if canvas.chance(0.5) else -1)
            place = canvas.moved(side, canvas.between(-1.5, 0.6), scale=canvas.between(0.3, 0.8))
            bystander, matte = draw_person(place, self._anyone(canvas))
            room = canvas.paint(room, matte * place.cover(np.abs(place.x) - 1.1, softness=0.1), bystander)
        return np.minimum(room * canvas.between(1, 2), 1) if canvas.chance(0.3) else room

    def _live(self, canvas: Canvas, person: Person, *, own_background: bool) -> Floats:
        image, _ = self._portray(canvas, person, own_background=own_background)
        if canvas.chance(0.15):
            angle, reach = canvas.between(-0.2, math.pi + 0.2), canvas.between(0.35, 0.9)
            hand = canvas.moved(reach * math.cos(angle), reach * math.sin(angle), angle=angle)
            image = draw_hand(hand, image, person.skin)
        return image

    def _attack(self, canvas: Canvas, victim: Person, species: _Species, frame: Floats) -> Floats:
        flat = canvas.slanted(0.06, bend=0.05 * (species.surface is on_paper))
        photo, matte = self._portray(flat, victim, own_background=canvas.chance(0.5))
        # A photo is seldom level on its sheet, and the crop levels the face, not the sheet.
        tilt = flat.about(0.07) if species.make in (instruments.sheet, instruments.device) else 0
        instrument = species.make(flat.moved(angle=tilt), photo, matte, victim)
        cover = flat.cover(instrument.outline)
        # With no edge in view only the surface can tell, and a faultless copy would be a wrong label.
        edge_in_view = cover[canvas.box(*frame.tolist()) < 0].mean() < 0.93
        strength = canvas.between(0.25 if edge_in_view else 0.6, 1)
        image = species.surface(flat, instrument.picture, strength)
        if instrument.casing:
            image = flat.paint(image, *instrument.casing)
        if cover.min() == 1:
            return image
        attacker = self._anyone(canvas)
        behind = self._behind(canvas, attacker, worn=canvas.chance(species.worn))
        shadow = np.roll(instrument.outline, canvas.rng.integers(-3, 5, 2), (0, 1))
        darkness = flat.cover(shadow, softness=canvas.between(0.02, 0.15)) * canvas.between(0, 0.7)
        image = flat.paint(shade(behind, 1 - darkness), cover, image)
        if species.surface is on_paper and canvas.chance(0.4):  # The cut edge of paper is white.
            edge = flat.cover(np.abs(instrument.outline)) * canvas.between(0.5, 1.6)
            image = flat.paint(image, edge, canvas.colour(0.7, 1, tint=0.02))
        for x, y, angle in instrument.grips:
            if canvas.chance(0.22):
                hand = flat.moved(x, y, angle=angle, scale=canvas.between(0.8, 1.8))
                image = draw_hand(hand, image, attacker.skin)
        return image

    def _behind(self, canvas: Canvas, attacker: Person, *, worn: bool) -> Floats:
        if worn:
            place = canvas.moved(canvas.about(0.02), canvas.about(0.02), scale=canvas.between(0.9, 1.1))
        elif canvas.chance(0.4):
            place = canvas.moved(canvas.about(0.6), canvas.between(-2.5, -0.3), scale=canvas.between(1, 2))
        else:
            return self._room(canvas)
        return self._portray(place, attacker, own_background=canvas.chance(0.3))[0]
