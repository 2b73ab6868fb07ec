"""Train the learnt quality measures: `python -m bonaface.training.quality --help`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from bonaface.arrays import Pixels
from bonaface.errors import UsageError, require
from bonaface.face import align, read_portrait
from bonaface.files import check_output_folder, write_atomically
from bonaface.models.card import CARD_FILE, sha256
from bonaface.models.packing import ARRAYS_FILE, Arrays, pack
from bonaface.quality.model import NETWORK_FILE, QualityCard, load_model
from bonaface.training.corpus import read_corpus
from bonaface.training.quality.canvas import CANVAS
from bonaface.training.quality.examples import example


def train(
    manifests: Annotated[
        list[Path], typer.Argument(help="Portraits, with subject, source and split columns.")
    ],
    out: Annotated[Path, typer.Option(help="The model's folder.")],
    checkpoint: Annotated[Path, typer.Option(help="A run that is cut short resumes from this file.")],
    generated: Annotated[Path | None, typer.Option(help="A folder of further faces, as JPEG files.")] = None,
    steps: Annotated[int, typer.Option(min=20)] = 2200,
    licence: str = "unspecified",
) -> None:
    """Train on the `train` split, with simulated covers and likenesses."""
    require("torch", "timm", extra="train")
    from bonaface.training.quality.network import export, fit
    from bonaface.training.quality.regressions import fit_regressions

    check_output_folder(out, replaces=load_model, kind="a quality model")
    sitters = [each for manifest in manifests for each in read_corpus(manifest, {"train"})]
    if not sitters:
        raise UsageError("The manifests have no portraits in the split 'train'.")
    faces = [align(each.portrait, CANVAS) for each in sitters]
    regressions = fit_regressions([each.path for each in sitters], faces)
    further = (read_portrait(path) for path in sorted(generated.glob("*.jpg") if generated else ()))
    faces += [align(face, CANVAS) for face in further if face]
    sources = [each.source for each in sitters] + ["generated"] * (len(faces) - len(sitters))
    # Small sources are drawn more often than their share.
    sizes = Counter(sources)
    chances = np.array([sizes[source] for source in sources]) ** -0.5
    chances /= chances.sum()
    scraps = [_scrap(each.portrait.pixels, place % 3) for place, each in enumerate(sitters)]
    network = fit(
        lambda random: example(faces[random.choice(len(faces), p=chances)], scraps, random), steps, checkpoint
    )
    save(out, export(network), regressions, f"{len(faces)} portraits ({', '.join(sorted(sizes))})", licence)


def save(folder: Path, network: bytes, regressions: Arrays, trained_on: str, licence: str) -> None:
    """Write the weights and their card."""
    files = {NETWORK_FILE: network, ARRAYS_FILE: pack(regressions)}
    for name, content in files.items():
        write_atomically(folder / name, content)
    QualityCard(
        name="quality",
        method="mobilenet-v4",
        threshold=0.25,
        false_alarm_rate=0.01,
        chosen_on="the validation portraits and webcam frames, in the worst source",
        trained_on=f"simulated covers and likenesses of {trained_on}",
        licence=licence,
        files={name: sha256(content) for name, content in files.items()},
    ).write(folder / CARD_FILE)


def _scrap(pixels: Pixels, third: int) -> Pixels:
    """A square of clothing from the left, the middle or the right of a portrait's lower edge."""
    side = min(pixels.shape[:2]) // 3
    left = third * (pixels.shape[1] - side) // 2
    return cv2.resize(pixels[-side:, left : left + side], (96, 96), interpolation=cv2.INTER_AREA)


if __name__ == "__main__":
    typer.run(train)
