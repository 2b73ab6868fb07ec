"""De-morphing: taking the live face back out of the document photo.

A genuine photo still shows its owner afterwards, while a morph turns towards its other contributor.

References: Ferrara, Franco and Maltoni, "Face Demorphing", 2018.
"""

import cv2
import numpy as np

from bonaface.face import Framing, Portrait, align, mesh
from bonaface.face.alignment import fit_similarity, transform
from bonaface.face.regions import mask_of
from bonaface.synthesis.retouching import match_colour
from bonaface.synthesis.warping import delaunay

# The live face's assumed share of the photo. More would also undo genuine photos.
_SHARE = 0.3
_GUIDES = sorted(
    {*mesh.OUTLINE[::2], *mesh.LEFT_EYE[::2], *mesh.RIGHT_EYE[::2], *mesh.LEFT_BROW, *mesh.RIGHT_BROW}
    | {*mesh.NOSE_BRIDGE, *mesh.NOSTRILS, *mesh.OUTER_LIPS[::2], mesh.UPPER_LIP, mesh.LOWER_LIP}
)


def demorph(document: Portrait, live: Portrait, framing: Framing) -> Portrait:
    """Solve document = (1 - share) x other + share x live for the other face, in shape and in colour."""
    document, live = align(document, framing), align(live, framing)
    live_shape = transform(live.points, fit_similarity(live.points[_GUIDES], document.points[_GUIDES]))
    shape = (document.points - _SHARE * live_shape) / (1 - _SHARE)

    size = (framing.width, framing.height)
    frame = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * np.add(size, 1) - 1
    target, *sources = (np.vstack([each[_GUIDES], frame]) for each in (shape, document.points, live.points))
    whole, part = (
        cv2.remap(face.pixels, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        for face, places in zip((document, live), delaunay(target, sources, size), strict=True)
    )
    part = match_colour(part, whole, shape, locally=True)
    rest = cv2.addWeighted(whole, 1 / (1 - _SHARE), part, -_SHARE / (1 - _SHARE), 0)
    area = mask_of("face", shape, whole.shape, grow=-0.1, feather=0.05)
    pixels = cv2.blendLinear(rest, whole, area, 1 - area)
    return Portrait(pixels, np.column_stack([shape, document.landmarks[:, 2]]))
