import numpy as np
import pytest
from PIL import Image, ImageDraw

from bonaface.synthesis.recapture import Simulator, isolate


@pytest.fixture(scope="session")
def simulator(portraits):
    return Simulator([isolate(portrait) for portrait in portraits])


@pytest.fixture(scope="session")
def phone(hopper):
    """The portrait on a phone's screen, in front of a wall. It is drawn without the simulator."""
    screen = Image.fromarray((hopper[20:420, 110:410] * [0.85, 0.95, 1] + [10, 10, 0]).astype(np.uint8))
    wall = Image.new("RGB", (640, 640), (170, 160, 140))
    pen = ImageDraw.Draw(wall)
    pen.rounded_rectangle((150, 60, 494, 580), 40, fill=(18, 18, 22), outline=(110, 110, 118), width=4)
    pen.rounded_rectangle((290, 86, 354, 94), 4, fill=(70, 70, 74))
    pen.ellipse((302, 528, 342, 568), outline=(70, 70, 74), width=3)
    wall.paste(screen, (172, 120))
    return np.asarray(wall.rotate(4, Image.Resampling.BICUBIC, fillcolor=(170, 160, 140)))
