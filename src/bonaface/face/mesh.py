"""Names for points of MediaPipe's face mesh. Left and right are as seen in the picture."""

# fmt: off
OUTLINE = [
    10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377,
    152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109,
]
# Each eye in the iris model's order: the lower lid from the outer corner inwards, then the upper lid.
LEFT_EYE = [33, 7, 163, 144, 145, 153, 154, 155, 133, 246, 161, 160, 159, 158, 157, 173]
RIGHT_EYE = [263, 249, 390, 373, 374, 380, 381, 382, 362, 466, 388, 387, 386, 385, 384, 398]
LEFT_BROW = [70, 63, 105, 66, 107]
RIGHT_BROW = [300, 293, 334, 296, 336]
OUTER_LIPS = [61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146]
NOSE_BRIDGE = [168, 6, 197, 195, 5, 4]
NOSTRILS = [129, 98, 97, 2, 326, 327, 358, 344, 4, 115]
# fmt: on

LEFT_CORNERS = [33, 133]
RIGHT_CORNERS = [362, 263]
MOUTH_CORNERS = [61, 291]
NOSE_TIP, NOSE_BASE, CHIN, FOREHEAD = 1, 2, 152, 10
UPPER_LIP, LOWER_LIP = 13, 14
LEFT_CHEEK, RIGHT_CHEEK = 50, 280
LEFT_EDGE, RIGHT_EDGE = 234, 454

# The iris model adds five points an eye after the mesh's 468: the centre, then four on the rim.
MESH_POINTS = 468
LEFT_IRIS = [468, 469, 470, 471, 472]
RIGHT_IRIS = [473, 474, 475, 476, 477]
