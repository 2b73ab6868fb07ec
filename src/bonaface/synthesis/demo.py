"""The demo's photos: two public-domain portraits that packages ship, and a morph of them."""

from importlib.resources import files
from pathlib import Path

from bonaface.errors import require
from bonaface.files import check_output, write_atomically
from bonaface.synthesis.delivery import Delivery, deliver, is_synthetic
from bonaface.synthesis.morphing import morph
from bonaface.synthesis.single import read_contributor


def write_demo_photos(folder: Path) -> list[Path]:
    require("matplotlib", "skimage", extra="demo")
    sources = [
        Path(str(files("matplotlib") / "mpl-data/sample_data/grace_hopper.jpg")),
        Path(str(files("skimage") / "data/astronaut.png")),
    ]
    photos = {folder / source.name: source.read_bytes() for source in sources}
    first, second = map(read_contributor, sources)
    photos[folder / "morph.jpg"] = deliver(morph(first, second), Delivery())

    def is_ours(path: Path) -> bool:
        return is_synthetic(path) or path.read_bytes() == photos[path]

    for path in photos:
        check_output(path, replaces=is_ours, kind="the demo's")
    for path, content in photos.items():
        write_atomically(path, content)
    return list(photos)
