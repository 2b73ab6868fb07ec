"""Train the appearance network: `python -m bonaface.training.liveness --help`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from bonaface.batch.captures import find_captures
from bonaface.detectors.appearance.network import METHOD, WEIGHTS_FILE, AppearanceCard, read_views, views_of
from bonaface.errors import require
from bonaface.face import Portrait
from bonaface.files import write_atomically
from bonaface.metrics import apcer, bpcer, equal_error_rate, threshold_for_bpcer
from bonaface.models.card import CARD_FILE, sha256
from bonaface.models.runtime import OnnxModel
from bonaface.profiles import Profile
from bonaface.screening.capture import read_capture, usable_frames
from bonaface.synthesis.recapture import SPECIES, Simulator
from bonaface.training.liveness.examples import simulated_captures
from bonaface.training.liveness.sources import Portraits, Scenes, gather, unseen_people

_CHECKPOINT = "checkpoint.pt"


def train(
    portraits: Portraits,
    out: Annotated[Path, typer.Option(help="The model's folder. The same command resumes a cut run.")],
    scenes: Scenes = None,
    faces: Annotated[Path | None, typer.Option(help="A folder of further .jpg portraits.")] = None,
    captures: Annotated[
        list[Path] | None, typer.Option(help="Real, labelled captures: a manifest or a data set's folder.")
    ] = None,
    live: Annotated[
        list[Path] | None, typer.Option(help="A folder of real live captures, for the threshold alone.")
    ] = None,
    start_from: Annotated[Path | None, typer.Option(help="The folder of an earlier run.")] = None,
    steps: int = 3000,
    learning_rate: float = 1e-3,
    false_alarm_rate: float = 0.05,
    licence: str = "unspecified",
    tested_on: str = AppearanceCard.model_fields["tested_on"].default,
    seed: int = 0,
) -> None:
    """Train on simulated attacks and on any real ones, and choose the threshold on unseen people."""
    require("torch", "timm", extra="train")
    from bonaface.training.liveness import fitting

    material = gather(portraits, scenes, faces, captures or ())
    schedule = fitting.Schedule(steps=steps, learning_rate=learning_rate, seed=seed)
    network = fitting.fit(material, schedule, out / _CHECKPOINT, start_from and start_from / _CHECKPOINT)
    weights = fitting.export(network)
    trained_on = material.summary
    del material
    validation = unseen_people(portraits, "validation", scenes)
    threshold, chosen_on = _threshold(OnnxModel(weights, METHOD), validation, live or (), false_alarm_rate)
    card = AppearanceCard(
        name="liveness",
        task="liveness",
        method=METHOD,
        threshold=threshold,
        false_alarm_rate=false_alarm_rate,
        chosen_on=chosen_on,
        trained_on=trained_on,
        tested_on=tested_on,
        licence=licence,
        files={WEIGHTS_FILE: sha256(weights)},
    )
    write_atomically(out / WEIGHTS_FILE, weights)
    card.write(out / CARD_FILE)


def _threshold(
    network: OnnxModel, simulator: Simulator, folders: Sequence[Path], false_alarm_rate: float
) -> tuple[float, str]:
    """Choose on the real live captures, or on simulated ones if there are none, and show the cost."""

    def scores(portraits: Iterable[Portrait]) -> list[float]:
        return [read_views(network, views_of(portrait)).score for portrait in portraits]

    def real(folder: Path) -> list[float]:
        seen = (usable_frames(read_capture(item.path, Profile())[0]) for item in find_captures([str(folder)]))
        return [median(scores(frames)) for frames, quality in seen if quality.acceptable]

    simulated = scores(simulated_captures(simulator, None, 300, seed=1))
    sources = {folder.name: real(folder) for folder in folders} or {"simulated": simulated}
    pooled = [score for each in sources.values() for score in each]
    threshold = threshold_for_bpcer(pooled, target=false_alarm_rate)
    for name, each in (sources | {"simulated": simulated}).items():
        typer.echo(f"Live, {name}: BPCER {bpcer(each, threshold):.1%} of {len(each)}", err=True)
    for species in SPECIES:
        attacks = scores(simulated_captures(simulator, species, 50, seed=1))
        eer, missed = equal_error_rate(simulated, attacks), apcer(attacks, threshold)
        typer.echo(f"Simulated {species}: EER {eer:.1%}, APCER {missed:.1%}", err=True)
    return threshold, f"{len(pooled):,} live captures never trained on ({', '.join(sources)})"


if __name__ == "__main__":
    typer.run(train)
