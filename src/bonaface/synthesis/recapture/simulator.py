"""Putting a person or an attack, a room and a camera together."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.synthesis.recapture import instruments
from bonaface.synthesis.recapture.camera import against_light, cut_to_frame, photograph
from bonaface.synthesis.recapture.canvas import Canvas, blur, glow, shade
from bonaface.synthesis.recapture.people import Person, draw_hand, draw_hood, draw_person
from bonaface.synthesis.recapture.rooms import draw_room, mirror_room
from bonaface.synthesis.recapture.surfaces import on_paper, on_screen


@dataclass(frozen=True, slots=True)
class _Species:
    make: instruments.Maker
    surface: Callable[[Canvas, Floats, float], Floats]
    worn: float
    """How often the attacker's own head is right behind it."""
    hooded: float = 0
    """How often a hood or the attacker's hair hides its edge."""


_SPECIES = {
    "print": _Species(instruments.sheet, on_paper, 0.3),
    "print_borderless": _Species(instruments.filling, on_paper, 0),
    "screen": _Species(instruments.device, on_screen, 0.1),
    "screen_borderless": _Species(instruments.filling, on_screen, 0),
    "cut_out": _Species(instruments.cut_out, on_paper, 0.6, hooded=0.15),
    "paper_mask": _Species(instruments.mask, on_paper, 1, hooded=0.5),
    "paper_head": _Species(instruments.head, on_paper, 0.15),
    "shaped_paper": _Species(instruments.shaped, on_paper, 0.25),
}
SPECIES = tuple(_SPECIES)


@dataclass(frozen=True, slots=True)
class _Sitting:
    """A person in a room, as light that has not yet met a camera."""

    canvas: Canvas
    person: Person
    image: Floats
    matte: Floats


@dataclass(frozen=True, slots=True)
class Simulator:
    people: Sequence[Person]
    scenes: Sequence[Pixels] = ()
    """Photos of places without people. Rooms are also drawn, so there need be none."""

    def capture(self, species: str | None, rng: np.random.Generator, *, size: int, span: float) -> Pixels:
        """Return a capture of one of `SPECIES` or, for None, of a live person.

        It is `size` pixels and `span` faces wide and high, or less where the camera's frame ends sooner.
        """
        return self.captures([species], rng, size=size, span=span)[0]

    def captures(
        self, species: Sequence[str | None], rng: np.random.Generator, *, size: int, span: float
    ) -> list[Pixels]:
        """As `capture`, for one person, room and camera: the captures differ by the attack alone."""
        view = Canvas.square(size, span, rng)
        canvas = view.moved(view.about(0.05), view.about(0.05), angle=view.about(0.04))
        person = self._anyone(canvas)
        # Most people stay in their own photo: a pasted outline must not become a sign of life.
        as_taken = canvas.chance(0.65)
        frame = rng.uniform([0.65, 0.85, 0.65, 0.85], 2) * [-1, -1, 1, 1]
        known = person.bounds * (0.95 if as_taken else np.array([1.2, 2, 1.2, 1]))
        frame = np.clip(frame, np.tile(known[:2], 2), np.tile(known[2:], 2))
        sitting = self._portray(canvas.slanted(0.05), person, own_background=as_taken)
        in_frame = view.box(*frame.tolist()) < 0
        live = draw_hood(sitting.canvas, sitting.image) if canvas.chance(0.1) else sitting.image
        images = [self._attack(sitting, _SPECIES[name], in_frame) if name else live for name in species]
        seed = rng.integers(2**63)
        cameras = [replace(view, rng=np.random.default_rng(seed)) for _ in images]
        return [
            cut_to_frame(camera, photograph(camera, image), frame)
            for camera, image in zip(cameras, images, strict=True)
        ]

    def _anyone(self, canvas: Canvas) -> Person:
        return self.people[int(canvas.rng.integers(len(self.people)))]

    def _portray(self, canvas: Canvas, person: Person, *, own_background: bool) -> _Sitting:
        image, matte = draw_person(canvas, person)
        if not own_background:
            image = self._seat(canvas, image, matte)
        elif canvas.chance(0.15):  # A phone's portrait mode, or a video call's blurred background.
            image = canvas.paint(blur(image, canvas.between(0.02, 0.06) / canvas.pixel), matte, image)
        if canvas.chance(0.1):
            angle, reach = canvas.between(-0.2, math.pi + 0.2), canvas.between(0.35, 0.9)
            hand = canvas.moved(reach * math.cos(angle), reach * math.sin(angle), angle=angle)
            image = draw_hand(hand, image, person.skin)
        return _Sitting(canvas, person, image, matte)

    def _seat(self, canvas: Canvas, image: Floats, matte: Floats) -> Floats:
        """Put a person in a room, whose light they take on and on whose wall they cast a shadow."""
        room = self._room(canvas)
        if canvas.chance(0.2):
            return against_light(canvas, room, matte, image)
        light = room.mean((0, 1)) + 0.1
        image = image * canvas.filled((light / light.mean()) ** canvas.between(0.2, 0.7))
        shadow = np.roll(glow(matte), canvas.rng.integers(-12, 13, 2).tolist(), (0, 1))
        return canvas.paint(shade(room, 1 - shadow * canvas.between(0, 0.45)), matte, image)

    def _room(self, canvas: Canvas) -> Floats:
        room = draw_room(canvas, self.scenes)
        if canvas.chance(0.12):
            side = canvas.between(0.6, 1.5) * (1 if canvas.chance(0.5) else -1)
            place = canvas.moved(side, canvas.between(-1.5, 0.6), scale=canvas.between(0.3, 0.8))
            bystander, matte = draw_person(place, self._anyone(canvas))
            room = canvas.paint(room, matte * place.cover(np.abs(place.x) - 1.1, softness=0.1), bystander)
        return room

    def _attack(self, victim: _Sitting, species: _Species, in_frame: Floats) -> Floats:
        flat = victim.canvas
        # A photo is seldom level on its sheet, and the crop levels the face, not the sheet.
        held = flat
        if species.make in (instruments.sheet, instruments.device):
            held = flat.moved(angle=flat.about(0.08)).slanted(0.05, bend=0.06 * (species.surface is on_paper))
        instrument = species.make(held, victim.image, victim.matte, victim.person)
        cover = flat.cover(instrument.outline)
        # With no edge in view only the surface can tell, and a faultless copy would be a wrong label.
        edge_in_view = cover[in_frame].mean() < 0.93
        strength = flat.between(0.15 if edge_in_view else 0.35, 1)
        image = species.surface(flat, instrument.picture, strength)
        if instrument.casing:
            image = flat.paint(image, *instrument.casing)
        if flat.chance(0.35 if species.surface is on_screen else 0.12):
            image = mirror_room(flat, image, self.scenes, strength)
        if cover.min() == 1:
            return image
        attacker = self._anyone(flat)
        behind = self._behind(flat, attacker, worn=flat.chance(species.worn))
        if species.surface is on_screen:  # The camera exposes for the screen, which outshines the room.
            behind = behind * min(flat.between(0.15, 1.5), 1)
        shadow = np.roll(instrument.outline, flat.rng.integers(-3, 5, 2).tolist(), (0, 1))
        darkness = flat.cover(shadow, softness=flat.between(0.02, 0.15)) * flat.between(0, 0.7)
        image = flat.paint(shade(behind, 1 - darkness), cover, image)
        if species.surface is on_paper and flat.chance(0.4):  # The cut edge of paper is white.
            edge = flat.cover(np.abs(instrument.outline)) * flat.between(0.5, 1.6)
            image = flat.paint(image, edge, flat.colour(0.7, 1, tint=0.02))
        if flat.chance(species.hooded):
            return draw_hood(flat, image) if flat.chance(0.5) else _under_hair(flat, image, behind)
        for x, y, angle in instrument.grips:
            if flat.chance(0.22):
                hand = held.moved(x, y, angle=angle, scale=flat.between(0.8, 1.8))
                image = draw_hand(hand, image, attacker.skin)
        return image

    def _behind(self, canvas: Canvas, attacker: Person, *, worn: bool) -> Floats:
        if worn:
            place = canvas.moved(canvas.about(0.02), canvas.about(0.02), scale=canvas.between(0.9, 1.1))
        elif canvas.chance(0.4):
            place = canvas.moved(canvas.about(0.6), canvas.between(-2.5, -0.3), scale=canvas.between(1, 2))
        else:
            return self._room(canvas)
        return self._portray(place, attacker, own_background=canvas.chance(0.6 if worn else 0.3)).image


def _under_hair(canvas: Canvas, image: Floats, attacker: Floats) -> Floats:
    """Tuck the top and the sides of a paper face under the attacker's hair or wig."""
    opening = canvas.oval(0, 0.15, canvas.between(0.4, 0.48), canvas.between(0.55, 0.7))
    hair = canvas.cover(np.maximum(-opening, canvas.y - 0.3) + 0.01 * canvas.field(40), softness=0.02)
    return canvas.paint(image, hair, attacker)
