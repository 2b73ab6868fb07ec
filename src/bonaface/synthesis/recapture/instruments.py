"""The things that an attacker holds or wears, as shapes with a picture on them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from bonaface.arrays import Floats
from bonaface.face import mesh
from bonaface.synthesis.recapture.canvas import Canvas, blur, shade
from bonaface.synthesis.recapture.people import Person


@dataclass(frozen=True, slots=True)
class Instrument:
    picture: Floats
    """What is printed or displayed."""
    outline: Floats
    """The shape of the whole object."""
    grips: tuple[tuple[float, float, float], ...] = ()
    """Where a hand may hold it, and from which direction."""
    casing: tuple[Floats, Floats] | None = None
    """The cover and the colours of a part that shows no picture."""


type Maker = Callable[[Canvas, Floats, Floats, Person], Instrument]
"""Takes the object's own canvas, the photo drawn on it, that photo's matte and who is in it."""


def filling(canvas: Canvas, photo: Floats, _matte: Floats, _person: Person) -> Instrument:
    """A print or a screen so close that it fills the frame."""
    return Instrument(photo, np.full_like(canvas.x, -1))


def sheet(canvas: Canvas, photo: Floats, _matte: Floats, _person: Person) -> Instrument:
    edges = _edges(canvas)
    shape = canvas.box(*edges)
    margin = canvas.between(0.02, 0.25) * canvas.chance(0.55)
    paper = canvas.filled(canvas.colour(0.92, 1, tint=0.01))
    if canvas.chance(0.15):  # A card or a page, with writing round the photo.
        margin, paper = canvas.between(0.2, 1), canvas.filled(canvas.colour(0.7, 1, tint=0.08))
        paper = canvas.paint(paper, canvas.lettering(canvas.between(0.05, 0.16)), canvas.colour(0.05, 0.4))
    if margin:
        photo = canvas.paint(photo, 1 - canvas.cover(shape), paper)
    return Instrument(photo, shape - margin, _grips(canvas, edges, margin))


def device(canvas: Canvas, photo: Floats, _matte: Floats, _person: Person) -> Instrument:
    """A phone, a tablet or a monitor, perhaps with the bars and buttons of a video player."""
    left, top, right, bottom = edges = _edges(canvas)
    wider, taller = (canvas.between(0, 1) * canvas.chance(0.25), canvas.between(0, 0.8) * canvas.chance(0.5))
    backdrop = canvas.colour(0.85, 1, tint=0.02) if canvas.chance(0.25) else canvas.colour(0, 0.15)
    photo = canvas.paint(photo, 1 - canvas.cover(canvas.box(*edges)), backdrop)
    if canvas.chance(0.4):
        photo = _controls(canvas, photo, edges)
    radius, bezel = canvas.between(0.01, 0.2), canvas.between(0.02, 0.17)
    display = canvas.box(left - wider, top - taller, right + wider, bottom + taller, radius=radius)
    colour = canvas.colour(0.6, 0.95, tint=0.03) if canvas.chance(0.15) else canvas.colour(0.01, 0.14)
    body = shade(canvas.filled(colour), 1 + 0.2 * canvas.field(4))
    rim = canvas.between(0.008, 0.05) * canvas.chance(0.6)
    body = canvas.paint(body, 1 - canvas.cover(display - bezel), canvas.colour(0.1, 0.8, tint=0.25))
    grips = _grips(canvas, edges, bezel + wider)[:2]
    return Instrument(photo, display - bezel - rim, grips, (1 - canvas.cover(display), body))


def cut_out(canvas: Canvas, photo: Floats, matte: Floats, person: Person) -> Instrument:
    """A head, or a head and shoulders, cut along its outline with scissors."""
    shape = _silhouette(canvas, matte)
    if canvas.chance(0.6):
        chin = canvas.between(0.5, 0.62)
        limit = np.minimum(canvas.oval(0, -0.1, 0.55, chin + 0.1), canvas.y - 0.1)
    else:
        limit = canvas.box(-canvas.between(0.55, 1), -2, canvas.between(0.55, 1), canvas.between(0.6, 1))
    shape = blur(np.maximum(shape, limit), 1.5) + 0.008 * canvas.field(14)
    grips = _grips(canvas, (-0.45, -0.5, 0.45, 0.55), 0)
    return Instrument(photo, _pierce(canvas, shape, person, 0.5), grips)


def head(canvas: Canvas, photo: Floats, matte: Floats, _person: Person) -> Instrument:
    """A paper head with a stump of neck, held up by itself."""
    half_width, bottom = canvas.between(0.18, 0.36), canvas.between(0.5, 0.85)
    skull = canvas.oval(0, -0.15, canvas.between(0.42, 0.56), canvas.between(0.66, 0.76))
    limit = np.minimum(skull, canvas.box(-half_width, 0, half_width, bottom))
    shape = blur(np.maximum(_silhouette(canvas, matte), limit), 1.5) + 0.006 * canvas.field(14)
    return Instrument(photo, shape, _grips(canvas, (-0.42, -0.5, 0.42, bottom), 0))


def shaped(canvas: Canvas, photo: Floats, matte: Floats, person: Person) -> Instrument:
    """A paper head that is rolled or folded: it narrows, and its shading is not that of the face."""
    curl = canvas.between(0.1, 0.7)
    across = canvas.x * (1 + canvas.between(0, 0.12) + curl * canvas.x * canvas.x)
    columns, rows = np.meshgrid(*[np.arange(canvas.size, dtype=np.float32)] * 2)
    columns = np.clip(columns + (across - canvas.x) / canvas.pixel, 0, canvas.size - 1)
    photo, matte = (cv2.remap(layer, columns, rows, cv2.INTER_LINEAR) for layer in (photo, matte))
    facets = np.tanh((canvas.x - canvas.about(0.1)) * canvas.between(3, 40)) * canvas.about(0.12)
    light = np.clip(1 + facets - curl * canvas.x * canvas.x * 1.5, 0.4, 1.3)
    return head(canvas, shade(photo, light), matte, person)


def _silhouette(canvas: Canvas, matte: Floats) -> Floats:
    inside = (blur(matte, 2) > 0.5).astype(np.uint8)
    inward, outward = (cv2.distanceTransform(side, cv2.DIST_L2, 3) for side in (inside, 1 - inside))
    shape: Floats = (outward - inward) * canvas.pixel - canvas.between(-0.05, 0.03)
    return shape


def mask(canvas: Canvas, photo: Floats, _matte: Floats, person: Person) -> Instrument:
    """A paper face, or a part of one, worn over the attacker's own."""
    half_width, top, bottom = (
        canvas.between(0.38, 0.56),
        canvas.between(0.42, 0.8),
        canvas.between(0.48, 0.62),
    )
    shape = canvas.box(-half_width, -top, half_width, bottom, radius=half_width * canvas.between(0.3, 1))
    if canvas.chance(0.6):
        shape = canvas.oval(0, (bottom - top) / 2, half_width, (bottom + top) / 2)
    if canvas.chance(0.15):
        shape = np.maximum(
            shape, (canvas.y - canvas.between(-0.05, 0.15)) * (1 if canvas.chance(0.6) else -1)
        )
    shape = _pierce(canvas, shape + 0.008 * canvas.field(12), person, 0.75)
    return Instrument(photo, shape, _grips(canvas, (-half_width, -top, half_width, bottom), 0)[:1])


def _pierce(canvas: Canvas, shape: Floats, person: Person, probability: float) -> Floats:
    """Cut holes for the eyes, and sometimes for the nose and mouth."""
    if not canvas.chance(probability):
        return shape
    half_width, half_height = canvas.between(0.07, 0.125), canvas.between(0.03, 0.07)
    holes = [(eye, half_width, half_height) for eye in (mesh.LEFT_EYE, mesh.RIGHT_EYE)]
    holes += [(mesh.OUTER_LIPS, 0.18, canvas.between(0.04, 0.09))] * canvas.chance(0.3)
    holes += [(mesh.NOSE_BRIDGE[2:], 0.1, 0.14)] * canvas.chance(0.2)
    radius = canvas.between(0.005, 0.03) if canvas.chance(0.3) else None
    for part, across, down in holes:
        x, y = person.points[part].mean(0).tolist()
        hole = canvas.oval(x, y, across, down)
        if radius:
            hole = canvas.box(x - across, y - down, x + across, y + down, radius=radius)
        shape = np.maximum(shape, 0.004 * canvas.field(30) - hole)
    return shape


def _edges(canvas: Canvas) -> tuple[float, float, float, float]:
    room = canvas.between(0, 1) ** 1.5
    reach = [least + room * canvas.between(0.25, 1) for least in (0.5, 0.68, 0.5, 0.62)]
    return -reach[0], -reach[1], reach[2], reach[3]


def _grips(
    canvas: Canvas, edges: tuple[float, float, float, float], margin: float
) -> tuple[tuple[float, float, float], ...]:
    left, _, right, bottom = edges
    inset = canvas.between(0.02, 0.14) - margin
    return (
        (left + inset, canvas.between(-0.2, bottom), math.pi - canvas.between(-0.2, 0.9)),
        (right - inset, canvas.between(-0.2, bottom), canvas.between(-0.2, 0.9)),
        (canvas.between(left, right), bottom - inset, math.pi / 2 + canvas.about(0.5)),
    )


def _controls(canvas: Canvas, photo: Floats, edges: tuple[float, float, float, float]) -> Floats:
    left, top, right, bottom = edges
    for y in (top + canvas.about(0.1), bottom + canvas.about(0.1)):
        height, pitch = canvas.between(0.015, 0.04), canvas.between(0.08, 0.4)
        row = canvas.box(left + 0.05, y - height, right - 0.05, y + height)
        buttons = np.maximum(row, np.abs(canvas.x % pitch - pitch / 2) - height)
        marks = canvas.cover(buttons) if canvas.chance(0.5) else canvas.cover(row) * canvas.lettering(0.06)
        photo = canvas.paint(photo, marks, canvas.colour(0.5, 1))
    return photo
