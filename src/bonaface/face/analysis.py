"""From a photo to its `Portrait`."""

from dataclasses import replace

import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.face.detection import Region, search
from bonaface.face.landmarks import fit_mesh, refine_eyes, region_of
from bonaface.face.portrait import Portrait
from bonaface.media import PhotoSource, read_photo

# A second face this large, against the main one, could as well be the subject.
_OTHER_FACE_SIZE = 0.6
# No model reads a face at more than this, so a large file is decoded no finer.
_AMPLE_EYE_DISTANCE = 150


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
    # A mesh fitted to few pixels is rough, so the face is looked for afresh around it.
    left, top, right, bottom = portrait.box * photo.reduction / finer.reduction
    room = right - left
    x, y = max(round(left - room), 0), max(round(top - room), 0)
    found = find_portrait(finer.pixels[y : round(bottom + room), x : round(right + room)])
    if found is None:
        return replace(portrait, reduction=photo.reduction)
    landmarks = found.landmarks + np.array([x, y, 0], np.float32)
    return _frozen(finer.pixels, landmarks, max(portrait.other_faces, found.other_faces), finer.reduction)


def find_portrait(pixels: Pixels) -> Portrait | None:
    """Analyse the largest face in RGB pixels. None means that there is no face."""
    faces: list[Region] = []
    for candidates, smallest_seen in search(pixels):
        for candidate in sorted(candidates, key=lambda each: -each.side):
            if any(face.holds(candidate.centre) for face in faces):
                continue
            if (landmarks := fit_mesh(pixels, candidate)) is not None:
                faces.append(region_of(landmarks))
        if faces and max(face.side for face in faces) * _OTHER_FACE_SIZE >= smallest_seen:
            break
    faces.sort(key=lambda face: -face.side)
    for place, face in enumerate(faces):
        # A second fit, on the first one's own region, makes the mesh independent of the rough box.
        if (landmarks := fit_mesh(pixels, face)) is not None:
            other_faces = sum(other.side >= face.side * _OTHER_FACE_SIZE for other in faces[place + 1 :])
            return _frozen(pixels, refine_eyes(pixels, landmarks), other_faces)
    return None


def follow(pixels: Pixels, earlier: Portrait) -> Portrait | None:
    """Analyse the face near where it was in an earlier frame, without looking for others."""
    landmarks = fit_mesh(pixels, region_of(earlier.landmarks))
    return None if landmarks is None else _frozen(pixels, refine_eyes(pixels, landmarks))


def _frozen(pixels: Pixels, landmarks: Floats, other_faces: int = 0, reduction: int = 1) -> Portrait:
    view = np.asarray(pixels).view()
    view.flags.writeable = landmarks.flags.writeable = False
    return Portrait(view, landmarks, other_faces, reduction)
