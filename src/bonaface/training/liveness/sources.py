"""Reading what the appearance network learns from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from bonaface.face import Portrait, read_portrait
from bonaface.profiles import Profile
from bonaface.screening.capture import read_capture
from bonaface.synthesis.recapture import Simulator, isolate
from bonaface.training.corpus import read_corpus
from bonaface.training.liveness.examples import Material
from bonaface.training.liveness.scenes import read_scenes

Portraits = Annotated[Path, typer.Argument(help="A manifest of bona fide photos, with a split column.")]
Scenes = Annotated[Path | None, typer.Option(help="A folder of .exr panoramas of places.")]
Faces = Annotated[Path | None, typer.Option(help="A folder of further .jpg portraits to train on.")]


def gather(
    portraits: Path, scenes: Path | None, faces: Path | None, captures: Sequence[Path] = ()
) -> tuple[Material, Simulator]:
    """Return the training material, and a simulator of the validation people."""
    places = read_scenes(scenes) if scenes else []
    corpus = read_corpus(portraits, ("train", "validation"))
    seen = [sitter.portrait for sitter in corpus if sitter.split == "train"]
    unseen = [isolate(sitter.portrait) for sitter in corpus if sitter.split != "train"]
    further = [face for path in sorted(faces.glob("*.jpg") if faces else ()) if (face := read_portrait(path))]
    live, attacks = _real_captures(captures)
    # The few faces in everyday light count three times; webcam frames repeat one another.
    people = [*map(isolate, seen + live[::2]), *[isolate(face) for face in further] * 3]
    return Material(Simulator(people, places), seen + further, live, attacks), Simulator(unseen, places)


def _real_captures(sources: Sequence[Path]) -> tuple[list[Portrait], list[Portrait]]:
    """The live and the attack frames of every labelled row that is not kept for validation or testing."""
    frames: tuple[list[Portrait], list[Portrait]] = [], []
    for source in sources:
        from bonaface.datasets.layouts import iter_dataset

        for entry in iter_dataset(source):
            if entry.label and entry.cells.get("split", "") in ("", "train"):
                frames[entry.is_attack].extend(read_capture(entry.path, Profile())[0])
    return frames
