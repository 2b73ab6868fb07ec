"""Training examples: a real portrait, perhaps covered or remade, as some camera would show it."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.face import Portrait, mesh
from bonaface.face.regions import mask_of
from bonaface.quality.visibility import OUTPUTS, VIEW, brightened
from bonaface.training.quality import covers, likenesses
from bonaface.training.quality.canvas import ORIGIN, SHAPE, UNIT, Canvas, at, blur, filled, oval, tinted

MAP_SIZE = (VIEW.width // 16, VIEW.height // 16)

_Change = Callable[[Canvas], None]
_LIKENESSES: dict[_Change, float] = {
    likenesses.statue: 0.3,
    likenesses.doll: 0.15,
    likenesses.rendered_figure: 0.1,
    likenesses.cartoon: 0.18,
    likenesses.drawing: 0.11,
    likenesses.animal: 0.16,
}
# In the order in which they are put on.
_WORN: dict[_Change, float] = {
    covers.beard: 0.12,
    covers.fringe: 0.08,
    covers.headscarf: 0.08,
    covers.spectacles: 0.17,
    covers.sunglasses: 0.11,
    covers.face_mask: 0.13,
    covers.hat: 0.15,
    covers.hand: 0.16,
    covers.hand_beside_face: 0.04,
    covers.thing: 0.07,
}


def example(
    face: Portrait, scraps: Sequence[Pixels], random: np.random.Generator
) -> tuple[Pixels, Floats, Floats]:
    """From a face on `CANVAS`, return a view, its `OUTPUTS` (NaN if unknown) and a map of its cover."""
    canvas = Canvas(face, scraps, random)
    likeness, closed = canvas.chance(0.13), canvas.chance(0.14)
    if likeness:
        list(_LIKENESSES)[random.choice(len(_LIKENESSES), p=list(_LIKENESSES.values()))](canvas)
    elif closed:
        covers.close_eyes(canvas)
    elif canvas.chance(0.2):
        covers.resize_eyes(canvas, 0, -canvas.between(0.3, 0.7))
    elif canvas.chance(0.12):  # As in children, and behind strong lenses.
        covers.resize_eyes(canvas, canvas.between(0.05, 0.25), canvas.between(0.15, 0.35))
    for wear, probability in _WORN.items():
        if canvas.chance(probability / (3 if likeness else 1)):
            wear(canvas)
    _relight(canvas)
    for overlay, probability in ((covers.security_lines, 0.1), (covers.glare, 0.08)):
        if canvas.chance(probability):
            overlay(canvas)
    truth = _shares(canvas)
    eyes_hidden = min(truth["left_eye"], truth["right_eye"]) > 0.3 or truth["glare"] > 0.1
    truth["eyes_closed"] = (
        np.nan if likeness or eyes_hidden or (not closed and min(face.eye_openness) < 0.15) else closed
    )
    truth["likeness"] = likeness
    if likeness or truth["glare"] > 0.1:
        truth |= dict.fromkeys(("left_eye", "right_eye", "nose", "mouth", "forehead", "face"), np.nan)
    matrix = _misalignment(canvas)
    size = (VIEW.width, VIEW.height)
    view = cv2.warpAffine(canvas.pixels, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    cover = cv2.resize(cv2.warpAffine(canvas.cover, matrix, size), MAP_SIZE, interpolation=cv2.INTER_AREA)
    if matrix[0, 0] < 0:
        truth["left_eye"], truth["right_eye"] = truth["right_eye"], truth["left_eye"]
    return (
        brightened(_photograph(view, canvas)),
        np.array([truth[name] for name in OUTPUTS], np.float32),
        cover,
    )


def _shares(canvas: Canvas) -> dict[str, float]:
    left, right = canvas.face.eyes
    brows = (canvas.points[mesh.LEFT_BROW + mesh.RIGHT_BROW, 1].min() - ORIGIN[1]) / UNIT
    parts = {
        "left_eye": filled(oval(left, 0.22, 0.11)),
        "right_eye": filled(oval(right, 0.22, 0.11)),
        "forehead": filled(at((-0.6, brows), (0.6, brows), (0.6, brows - 0.3), (-0.6, brows - 0.3))),
        **{part: mask_of(part, canvas.points, SHAPE) for part in ("nose", "mouth")},
        "face": mask_of("inner", canvas.points, SHAPE),
    }
    shares = {name: float(np.vdot(canvas.cover, part) / (part.sum() + 1e-6)) for name, part in parts.items()}
    return shares | {"glare": float(np.vdot(canvas.glare, parts["face"]) / parts["face"].sum())}


def _relight(canvas: Canvas) -> None:
    if canvas.chance(0.25):  # Darker skin, with its highlights kept.
        canvas.pixels = 255 * cv2.pow(canvas.pixels.clip(0) / 255, canvas.between(1.2, 2))
    if canvas.chance(0.4):
        canvas.pixels *= np.exp(canvas.grain(canvas.between(50, 140)) * canvas.between(0.05, 0.35))[..., None]
    if canvas.chance(0.1):  # A window behind, or a lamp close by.
        head = blur(filled(oval(at((0, 0.3))[0], 1.3, 2)), 4)
        canvas.pixels *= (1 + head * (canvas.between(-0.8, -0.5) if canvas.chance(0.65) else 0.45))[..., None]
    if canvas.chance(0.15):  # A lamp overhead leaves the eyes in shadow.
        sockets = blur(filled(*(oval(eye, 0.35, 0.22) for eye in canvas.face.eyes)), 4)
        canvas.paint(0, sockets * canvas.between(0.2, 0.55))


def _misalignment(canvas: Canvas) -> Floats:
    """From the canvas to the view, as far off as the landmarks of a covered face are, and maybe mirrored."""
    random = canvas.random
    linear = cv2.getRotationMatrix2D((0, 0), random.normal(0, 3), np.exp(random.normal(0, 0.06)))[:, :2]
    linear[0] *= random.choice([-1, 1])
    linear[1] *= np.exp(random.normal(0, 0.05))
    target = np.array([(VIEW.width - 1) / 2, VIEW.eye_height]) + random.normal(0, 2, 2)
    return np.column_stack([linear, target - linear @ ORIGIN])


def _photograph(view: Floats, canvas: Canvas) -> Pixels:
    between, chance, random = canvas.between, canvas.chance, canvas.random
    grey = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)
    saturation = 0 if chance(0.18) else between(0.5, 1.35)
    view = view * saturation + tinted(grey * (1 - saturation), np.ones(3))
    gains = np.exp(random.normal(0, 0.1 if chance(0.4) else 0.02, 3)) * (
        between(0.35, 1.4) if chance(0.4) else 1
    )
    haze = between(0, 0.45) if chance(0.3) else 0
    view = cv2.transform(
        view, np.column_stack([np.diag(gains) * (1 - haze), np.full(3, haze * between(60, 250))])
    )
    if chance(0.4):
        view = blur(view, between(0.4, 1.8))
    elif chance(0.25):
        view = view + (view - blur(view, 1.2)) * between(0.3, 1.5)
    if chance(0.4):
        view += random.standard_normal((VIEW.height, VIEW.width, 1), np.float32) * between(1, 8)
    pixels = view.clip(0, 255).astype(np.uint8)
    if chance(0.15):  # The smoothing of a beauty filter, or of a phone in the dark.
        pixels = cv2.bilateralFilter(pixels, 5, between(15, 50), 3)
    if chance(0.5):
        encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(between(25, 95))])[1]
        pixels = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return pixels
