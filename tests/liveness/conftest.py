import numpy as np
import pytest
from PIL import Image

from bonaface.synthesis.recapture import Simulator, isolate


@pytest.fixture(scope="session")
def simulator(portraits):
    return Simulator([isolate(portrait) for portrait in portraits])


@pytest.fixture(scope="session")
def phone(hopper):
    """The portrait on a phone's screen, in front of a wall. It is drawn without the simulator."""
    screen = Image.fromarray((hopper[20:420, 110:410] * [0.85, 0.95, 1] + [10, 10, 0]).astype(np.uint8))
    device = Image.new("RGB", (344, 500), (18, 18, 22))
    device.paste(screen, (22, 50))
    wall = Image.new("RGB", (640, 640), (170, 160, 140))
    wall.paste(device, (150, 70))
    return np.asarray(wall.rotate(4, Image.Resampling.BICUBIC, fillcolor=(170, 160, 140)))
