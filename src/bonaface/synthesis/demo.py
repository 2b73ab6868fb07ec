"""The demo's photos: two public-domain portraits that packages ship, and a morph of them."""

from importlib.resources import files
from pathlib import Path

from bonaface.errors import UsageError, require
from bonaface.files import write_atomically
from bonaface.synthesis.delivery import SYNTHETIC_MARK, Delivery, deliver
from bonaface.synthesis.morphing import morph
from bonaface.synthesis.single import read_contributor


def write_demo_photos(folder: Path) -> list[Path]:
    require("skimage", extra="demo")
    sources = [
        Path(str(files("matplotlib") / "mpl-data/sample_data/grace_hopper.jpg")),
        Path(str(files("skimage") / "data/astronaut.png")),
    ]
    photos = {folder / source.name: source.read_bytes() for source in sources}
    first, second = map(read_contributor, sources)
    photos[folder / "morph.jpg"] = deliver(morph(first, second), Delivery())
    for path, content in photos.items():
        earlier = path.read_bytes() if path.exists() else content
        if earlier != content and SYNTHETIC_MARK.encode() not in earlier:
            raise UsageError(f"{path} exists and is not the demo's. Choose another folder with --out.")
    for path, content in photos.items():
        write_atomically(path, content)
    return list(photos)
