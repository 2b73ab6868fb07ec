"""Identity cards and passport pages: which face is the main portrait, and whom the ghost portraits show."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.face.alignment import Framing, align, transform
from bonaface.face.analysis import analyse_region, read_portrait
from bonaface.face.detection import Region, Search
from bonaface.face.landmarks import fit_mesh, region_of
from bonaface.face.matcher import load_matcher
from bonaface.face.portrait import Portrait
from bonaface.face.regions import soften
from bonaface.face.text_rows import levelled_view, text_angle
from bonaface.media import PhotoSource

# A card's area is about 18 times that of the square around its face, and a passport photo's 3 times.
_LEAST_AREA = 7
_FACE_SIDE = 192
_INNER_FACE = Framing(44, 52, eye_distance=24, eye_height=12)
_FAINT = 0.75
_SAME_PICTURE = 0.75
_LEGIBLE_PRESENCE, _LEGIBLE_EYE_DISTANCE = 5, 12


class Ghost(Enum):
    """Whom a ghost portrait shows."""

    HOLDER = auto()
    SOMEONE_ELSE = auto()
    ILLEGIBLE = auto()


@dataclass(frozen=True, slots=True)
class Card:
    portrait: Portrait | None
    """The main one, if there is a face. Its `other_faces` leaves out the ghosts."""
    ghosts: tuple[Ghost, ...] = ()


def read_card(source: PhotoSource) -> Card:
    """Read a document photo. One that is no card, as it has no rows of print, gives its largest face."""
    largest = read_portrait(source)
    return _sort_faces(largest) if largest else Card(None)


def _sort_faces(largest: Portrait) -> Card:
    pixels, face = largest.pixels, region_of(largest.landmarks)
    has_room = pixels.shape[0] * pixels.shape[1] >= _LEAST_AREA * face.side**2
    tilt = text_angle(pixels, face) if has_room else None
    if tilt is None and not largest.other_faces:
        return Card(largest)
    angle = face.angle if tilt is None else tilt
    grey, matrix = levelled_view(pixels, replace(face, angle=angle), _FACE_SIDE)
    faces = _faces(_evened(grey), Region(transform(face.centre, matrix), _FACE_SIDE))
    if not faces:
        return Card(largest)
    contrasts = {each: _detail(replace(each, pixels=grey)).std() for each in faces}
    # A ghost may be the larger of the two, but is never the stronger.
    rivals = [each for each in faces if each.eye_distance >= 0.5 * faces[0].eye_distance]
    strongest = max(rivals, key=contrasts.__getitem__)
    main = strongest if contrasts[faces[0]] < _FAINT * contrasts[strongest] else faces[0]
    others = [each for each in faces if each is not main]
    if tilt is None:
        # Without print this may be two people, or one photo twice: only a lesser copy is let off.
        lesser = (
            each.eye_distance < 0.85 * main.eye_distance or contrasts[each] < _FAINT * contrasts[main]
            for each in others
        )
        if len(others) < largest.other_faces or not all(lesser):
            return Card(largest)
    ghosts = tuple(_identify(each, main, grey) for each in others)
    if tilt is None and set(ghosts) != {Ghost.HOLDER}:
        return Card(largest)
    portrait = largest
    if main is not faces[0] or abs(largest.pose.roll) > 20:  # The mesh is rough where it began far askew.
        back = cv2.invertAffineTransform(matrix)
        found = analyse_region(pixels, region_of(transform(main.points, back)))
        if found is None:
            return Card(largest)
        portrait = replace(found, reduction=largest.reduction, turned=largest.turned)
    return Card(
        replace(portrait, other_faces=0, card_tilt=None if tilt is None else math.degrees(tilt)), ghosts
    )


def _evened(grey: Pixels) -> Pixels:
    """Bring every part of a grey picture to the same contrast, so that a faint face stands out."""
    values = cv2.GaussianBlur(grey, (0, 0), 0.8).astype(np.float32)
    values -= soften(values, _FACE_SIDE / 4)
    values /= soften(np.abs(values), _FACE_SIDE / 8) + 3
    evened: Pixels = cv2.convertScaleAbs(np.tanh(values / 2.5), alpha=120, beta=135)
    return cv2.cvtColor(evened, cv2.COLOR_GRAY2RGB)


def _faces(view: Pixels, known: Region) -> list[Portrait]:
    """Every face in the view, beginning with the known one."""
    regions: list[Region] = []
    search = Search(view)
    for candidate in (known, *search.in_tiles(6 * _FACE_SIDE), *search.in_tiles(2.5 * _FACE_SIDE)):
        if not any(each.holds(candidate.centre) for each in regions) and (fit := fit_mesh(view, candidate)):
            regions.append(region_of(fit.landmarks))
    return [face for region in regions if (face := analyse_region(view, region))]


def _identify(ghost: Portrait, main: Portrait, grey: Pixels) -> Ghost:
    matcher = load_matcher()
    holder, pattern = matcher.embed(main), _detail(main)
    # A second look is at the ghost without the letters and the security lines that cross it.
    cleaned = cv2.GaussianBlur(_without_print(grey), (0, 0), ghost.eye_distance / 28)
    for face in (ghost, replace(ghost, pixels=_evened(cleaned))):
        correlation = cv2.matchTemplate(pattern, _detail(face)[3:-3, 3:-3], cv2.TM_CCOEFF_NORMED).max()
        if correlation >= _SAME_PICTURE or holder @ matcher.embed(face) >= matcher.threshold:
            return Ghost.HOLDER
    legible = ghost.presence >= _LEGIBLE_PRESENCE and ghost.eye_distance >= _LEGIBLE_EYE_DISTANCE
    return Ghost.SOMEONE_ELSE if legible else Ghost.ILLEGIBLE


def _without_print(grey: Pixels) -> Pixels:
    """Fill in the letters that are often printed across a ghost."""
    ground = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
    ink = cv2.dilate((grey < ground * np.float32(0.6)).astype(np.uint8), np.ones((3, 3), np.uint8))
    return np.where(ink, ground, grey)


def _detail(face: Portrait) -> Floats:
    """The inner face without its finest and its coarsest structure."""
    grey = np.atleast_3d(align(face, _INNER_FACE).pixels)[..., 0].astype(np.float32)
    return np.asarray(cv2.GaussianBlur(grey, (0, 0), 1.2) - cv2.GaussianBlur(grey, (0, 0), 4))
