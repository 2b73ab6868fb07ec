"""Train the appearance network: `python -m bonaface.training.liveness --help`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from bonaface.errors import require
from bonaface.files import write_atomically
from bonaface.metrics import apcer, equal_error_rate, threshold_for_bpcer
from bonaface.models.card import CARD_FILE, sha256
from bonaface.models.runtime import OnnxModel
from bonaface.presentation.appearance import WEIGHTS_FILE, AppearanceCard, read_views, views_of
from bonaface.synthesis.recapture import SPECIES, Simulator
from bonaface.training.liveness.examples import simulated_captures
from bonaface.training.liveness.sources import Faces, Portraits, Scenes, gather

_CHECKPOINT = "checkpoint.pt"


def train(
    portraits: Portraits,
    out: Annotated[Path, typer.Option(help="The model's folder. The same command resumes a cut run.")],
    scenes: Scenes = None,
    faces: Faces = None,
    captures: Annotated[
        list[Path] | None, typer.Option(help="Real, labelled captures: a manifest or a data set's folder.")
    ] = None,
    start_from: Annotated[Path | None, typer.Option(help="The folder of an earlier run.")] = None,
    steps: int = 1800,
    learning_rate: float = 5e-4,
    false_alarm_rate: float = 0.02,
    licence: str = "unspecified",
    tested_on: str = AppearanceCard.model_fields["tested_on"].default,
    seed: int = 0,
) -> None:
    """Train on simulated attacks and on any real ones, and choose the threshold on the validation people."""
    require("torch", "timm", extra="train")
    from bonaface.training.liveness import fitting

    material, validation = gather(portraits, scenes, faces, captures or ())
    schedule = fitting.Schedule(steps=steps, learning_rate=learning_rate, seed=seed)
    network = fitting.fit(material, schedule, out / _CHECKPOINT, start_from and start_from / _CHECKPOINT)
    weights = fitting.export(network)
    trained_on = f"{len(material.portraits):,} portraits and attacks simulated from them"
    if captures:
        trained_on += f"; {len(material.real_live):,} live and {len(material.real_attacks):,} attack frames"
    card = AppearanceCard(
        name="liveness",
        task="liveness",
        method="recapture-network",
        threshold=_threshold(weights, validation, false_alarm_rate),
        false_alarm_rate=false_alarm_rate,
        chosen_on=f"simulated live captures of {len(validation.people)} validation portraits",
        trained_on=trained_on,
        tested_on=tested_on,
        licence=licence,
        files={WEIGHTS_FILE: sha256(weights)},
    )
    write_atomically(out / WEIGHTS_FILE, weights)
    card.write(out / CARD_FILE)


def _threshold(weights: bytes, simulator: Simulator, false_alarm_rate: float) -> float:
    network = OnnxModel(weights, WEIGHTS_FILE)

    def scores(species: str | None, count: int) -> list[float]:
        captures = simulated_captures(simulator, species, count, seed=1)
        return [read_views(network, views_of(portrait)).score for portrait in captures]

    live = np.array(scores(None, 600))
    threshold = threshold_for_bpcer(live, target=false_alarm_rate)
    for species in SPECIES:
        attacks = scores(species, 60)
        eer, missed = equal_error_rate(live, attacks), apcer(attacks, threshold)
        typer.echo(f"Validation, {species}: EER {eer:.1%}, APCER {missed:.1%}", err=True)
    return threshold


if __name__ == "__main__":
    typer.run(train)
