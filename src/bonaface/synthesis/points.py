"""Reading a user's own landmarks."""

from pathlib import Path

import numpy as np

from bonaface.arrays import Points
from bonaface.datasets import open_table
from bonaface.errors import TableError

MAX_POINTS = 2000


def read_points(path: Path, size: tuple[int, int]) -> Points:
    """Read a Psychomorph `.tem` template, or a table of x and y, for a photo of this width and height."""
    if path.suffix.lower() == ".tem":
        points = _template(path)
    else:
        table = open_table(path, ["x", "y"], headerless=[("x", "y")])
        points = np.array([(row.number("x"), row.number("y")) for row in table])
    if not 3 <= len(points) <= MAX_POINTS:
        raise TableError(f"{path} has {len(points)} points. A morph needs from 3 to {MAX_POINTS}.")
    if not (np.abs(points / size - 0.5) <= 0.75).all() or np.ptp(points, axis=0).min() < 8:
        raise TableError(f"The points of {path} are not pixel positions in its {size[0]} x {size[1]} photo.")
    return points


def _template(path: Path) -> Points:
    """A count, then that many lines of x and y. The lines that join the points follow, and are not needed."""
    try:
        count, *numbers = path.read_text(encoding="utf-8-sig").split()
        return np.array(numbers[: 2 * int(count)], float).reshape(int(count), 2)
    except ValueError as error:
        raise TableError(f"{path} is not a template: a count, then that many lines of x and y.") from error
