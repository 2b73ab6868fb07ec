"""From a photo to its `Portrait`."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.face.alignment import turn
from bonaface.face.detection import Region, Search, surest_way_up
from bonaface.face.landmarks import MeshFit, fit_mesh, refine_eyes, region_of
from bonaface.face.portrait import Portrait
from bonaface.media import PhotoSource, read_photo

# A second face this large, against the main one, could as well be the subject.
OTHER_FACE_SIZE = 0.6
# No model reads a face at more than this, so a large file is decoded no finer.
_AMPLE_EYE_DISTANCE = 150
# A mesh's presence is about 25 on a clear face, and under 10 where it lies the wrong way up.
_SURE = 15
_SAME_WAY_UP = math.radians(35)
_TURNS = (0, 180, 90, 270)


def read_portrait(source: PhotoSource) -> Portrait | None:
    """Decode a photo as finely as its face needs and analyse it. None means that it shows no face."""
    photo = read_photo(source, reduction=None)
    portrait = find_portrait(photo.pixels)
    if portrait is None:
        return None
    needed = photo.reduction
    while needed > 1 and portrait.eye_distance * photo.reduction / needed < _AMPLE_EYE_DISTANCE:
        needed //= 2
    if needed == photo.reduction:
        return replace(portrait, reduction=needed)
    finer = read_photo(source, reduction=needed)
    pixels = turn(finer.pixels, portrait.turned)
    # A mesh fitted to few pixels is rough, so the face is looked for afresh around it.
    left, top, right, bottom = portrait.box * photo.reduction / finer.reduction
    room = right - left
    x, y = max(round(left - room), 0), max(round(top - room), 0)
    found = _analyse(pixels[y : round(bottom + room), x : round(right + room)], _TURNS[:1])
    if found is None:
        return replace(portrait, reduction=photo.reduction)
    return replace(
        _frozen(pixels, found.landmarks + np.array([x, y, 0], np.float32), found.presence),
        other_faces=max(portrait.other_faces, found.other_faces),
        reduction=finer.reduction,
        turned=portrait.turned,
    )


def find_portrait(pixels: Pixels, *, search_turned: bool = True) -> Portrait | None:
    """Analyse the largest face in RGB pixels. None means that there is no face.

    A picture whose face is sideways or upside down is turned, and gives what the upright one would.
    Without `search_turned`, such a face may be missed, but finding none takes a quarter of the time.
    """
    turns = _TURNS if search_turned else _TURNS[:1]
    portrait = _analyse(pixels, turns)
    if portrait is None or not (degrees := -round(portrait.pose.roll / 90) * 90 % 360):
        return portrait
    upright = _analyse(turn(pixels, degrees), turns[:2])
    return upright and replace(upright, turned=degrees)


def follow(pixels: Pixels, earlier: Portrait) -> Portrait | None:
    """Analyse the face near where it was in an earlier frame, turned as that was, and look for no others."""
    pixels = turn(pixels, earlier.turned)
    if pixels.shape != earlier.pixels.shape:
        return None
    portrait = analyse_region(pixels, region_of(earlier.landmarks))
    return portrait and replace(portrait, turned=earlier.turned)


def analyse_region(pixels: Pixels, face: Region) -> Portrait | None:
    """Analyse the face that fills this region, if there is one."""
    fit = fit_mesh(pixels, face)
    return fit and _frozen(pixels, refine_eyes(pixels, fit.landmarks), fit.presence)


def _analyse(pixels: Pixels, turns: Sequence[int]) -> Portrait | None:
    faces = sorted(_find_faces(pixels, turns), key=lambda face: -face.side)
    for place, face in enumerate(faces):
        # A second fit, on the first one's own region, makes the mesh independent of the rough box.
        if portrait := analyse_region(pixels, face):
            other_faces = sum(other.side >= face.side * OTHER_FACE_SIZE for other in faces[place + 1 :])
            return replace(portrait, other_faces=other_faces)
    return None


def _find_faces(pixels: Pixels, turns: Sequence[int]) -> list[Region]:
    """Search at each of the `turns` only as far as a face that matters could still be hidden."""
    faces: list[Region] = []
    sure: list[Region] = []
    largest = 0.0
    search = Search(pixels)
    for degrees in turns:
        # Beside a sure face only a larger one matters, and the first two turns also see sideways faces.
        if sure and (degrees != 180 or any(_room_beside(face, pixels) < face.side for face in sure)):
            break
        # A turned view must not add a doubtful face to a picture that has one already.
        least_presence = _SURE if faces else 0
        for candidates, smallest_seen in search.passes(degrees):
            for candidate in sorted(candidates, key=lambda each: -each.side):
                if any(face.holds(candidate.centre) for face in faces):
                    continue
                if (fit := _fit_right_way_up(pixels, candidate)) and fit.presence >= least_presence:
                    faces.append(region_of(fit.landmarks))
                    largest = max(largest, faces[-1].side)
                    if fit.presence >= _SURE:
                        sure.append(faces[-1])
            if largest * (1 if degrees else OTHER_FACE_SIZE) >= smallest_seen:
                break
    return faces


def _room_beside(face: Region, pixels: Pixels) -> float:
    """The widest gap between a face and an edge of the picture."""
    return float(max(*face.centre, *(pixels.shape[1::-1] - face.centre))) - face.side / 2


def _fit_right_way_up(pixels: Pixels, candidate: Region) -> MeshFit | None:
    """The mesh will settle on an upside-down face with its mouth on the forehead, but is never sure of it."""
    fit = fit_mesh(pixels, candidate)
    if fit is None or fit.presence >= _SURE:
        return fit
    fitted = region_of(fit.landmarks)
    surest = surest_way_up(pixels, fitted)
    agree = abs(math.remainder(surest.angle - fitted.angle, math.tau)) < _SAME_WAY_UP
    return fit if agree else fit_mesh(pixels, surest)


def _frozen(pixels: Pixels, landmarks: Floats, presence: float) -> Portrait:
    view = np.asarray(pixels).view()
    view.flags.writeable = landmarks.flags.writeable = False
    return Portrait(view, landmarks, presence=presence)
