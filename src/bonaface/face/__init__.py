"""Finding a face and its landmarks: pixels in, one immutable `Portrait` out."""

from bonaface.face.alignment import Framing, align
from bonaface.face.analysis import find_portrait, follow, read_portrait
from bonaface.face.portrait import Portrait, Pose

__all__ = ["Framing", "Portrait", "Pose", "align", "find_portrait", "follow", "read_portrait"]
