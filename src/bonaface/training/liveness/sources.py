"""Reading what the appearance network learns from."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from bonaface.evaluation.sources import open_source
from bonaface.face import Portrait, read_portrait
from bonaface.profiles import Profile
from bonaface.screening.capture import read_capture
from bonaface.synthesis.recapture import Simulator, isolate
from bonaface.training.corpus import read_corpus
from bonaface.training.liveness.examples import Material
from bonaface.training.liveness.scenes import read_scenes

Portraits = Annotated[Path, typer.Argument(help="A manifest of bona fide photos, with a split column.")]
Scenes = Annotated[Path | None, typer.Option(help="A folder of places: .jpg photos or .exr panoramas.")]


def gather(
    portraits: Path, scenes: Path | None, faces: Path | None, captures: Sequence[Path] = ()
) -> Material:
    """Prepare the `train` split of the portraits, further faces, and labelled real captures."""
    people, untouched = [], []
    sitters = read_corpus(portraits, ["train"])
    while sitters:  # Most photos are let go, to keep memory down.
        portrait = sitters.pop().portrait
        people.append(isolate(portrait))
        untouched += [portrait] * (len(sitters) % 3 == 0)
    further = [face for path in sorted(faces.glob("*.jpg") if faces else ()) if (face := read_portrait(path))]
    live, attacks = (
        [frame for source in captures for frame in real_captures(source, "train", attack=attack)]
        for attack in (False, True)
    )
    # The few faces in everyday light count four times. Webcam frames repeat one another.
    people += [*map(isolate, live[::2]), *[isolate(face) for face in further] * 4]
    return Material(Simulator(people, read_scenes(scenes)), untouched + further, live, attacks)


def unseen_people(portraits: Path, split: str, scenes: Path | None) -> Simulator:
    people = [isolate(sitter.portrait) for sitter in read_corpus(portraits, [split])]
    return Simulator(people, read_scenes(scenes))


def real_captures(source: Path, split: str, *, attack: bool) -> Iterator[Portrait]:
    """The frames of one class in one split. Rows that name no split are for training."""
    for entry in open_source(source):
        if entry.label and entry.is_attack == attack and (entry.split or "train") == split:
            yield from read_capture(entry.path, Profile())[0]
