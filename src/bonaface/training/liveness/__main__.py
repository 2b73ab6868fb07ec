"""Train the appearance cue's probes: `python -m bonaface.training.liveness --help`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from bonaface.arrays import Floats
from bonaface.detectors.appearance import encoder
from bonaface.detectors.appearance.probe import METHOD, ProbeCard, evidence
from bonaface.errors import UsageError, require
from bonaface.files import check_output_folder, write_atomically
from bonaface.metrics import threshold_for_apcer, threshold_for_bpcer
from bonaface.metrics.odds import probability
from bonaface.models.card import CARD_FILE, sha256
from bonaface.models.packing import ARRAYS_FILE, Arrays, pack
from bonaface.training.liveness.descriptions import embed_sentences
from bonaface.training.liveness.examples import Examples, encode_all
from bonaface.training.liveness.fitting import fit
from bonaface.training.liveness.sources import frames_in, labelled_frames, read_people

_CACHE = "features"
_ERROR_RATE = 0.1


def train(
    portraits: Annotated[list[Path], typer.Argument(help="Manifests of bona fide photos, with a split.")],
    out: Annotated[Path, typer.Option(help="The model's folder. The same command resumes a cut run.")],
    scenes: Annotated[Path | None, typer.Option(help="A folder of places: .jpg or .exr panoramas.")] = None,
    faces: Annotated[Path | None, typer.Option(help="A folder of further .jpg portraits.")] = None,
    captures: Annotated[
        list[Path] | None, typer.Option(help="Real, labelled captures: a manifest or a data set's folder.")
    ] = None,
    live: Annotated[list[Path] | None, typer.Option(help="Real live captures, for the limits alone.")] = None,
    attacks: Annotated[list[Path] | None, typer.Option(help="Real attacks, for the limits alone.")] = None,
    pairs: Annotated[int, typer.Option(min=8, help="How many attacks and live captures to simulate.")] = 1200,
    false_alarm_rate: Annotated[float, typer.Option(min=0, max=0.5)] = 0.03,
    licence: str = "unspecified",
    tested_on: str = ProbeCard.model_fields["tested_on"].default,
    seed: int = 0,
) -> None:
    """Learn from sentences, simulated attacks and any real ones, and choose the limits on unseen people."""
    require("torch", "transformers", extra="train")
    check_output_folder(out, replaces=lambda folder: (folder / _CACHE).is_dir(), kind="a run of this command")
    people = read_people(portraits, "train", faces)
    parts = [Examples(people, scenes, out / _CACHE, seed=seed).features(pairs)]
    parts += [encode_all(labelled_frames(source, "train")) for source in captures or ()]
    features, is_attack = (np.concatenate(each) for each in zip(*parts, strict=True))
    probes = fit(embed_sentences(), features, is_attack)

    unseen = Examples(read_people(portraits, "validation"), scenes, out / _CACHE, seed=seed)
    rows, labels = unseen.features(max(pairs // 6, 8))
    simulated = evidence(probes, rows)
    real_live, real_attacks = _evidence_in(live, probes), _evidence_in(attacks, probes)
    # Midway, so that live people and attacks have the same room before either is misjudged too often.
    boundary = (
        threshold_for_bpcer(real_live if live else simulated[~labels], target=_ERROR_RATE)
        + threshold_for_apcer(real_attacks if attacks else simulated[labels], target=_ERROR_RATE)
    ) / 2
    # Real captures are too few for so low a rate. Simulated ones are poorer, so this errs on the safe side.
    accusation = threshold_for_bpcer(np.concatenate([simulated[~labels], real_live]), target=false_alarm_rate)

    weights = pack(probes)
    card = ProbeCard(
        name="liveness",
        task="liveness",
        method=METHOD,
        encoder=encoder.IDENTITY,
        boundary=boundary,
        threshold=float(probability(max(accusation - boundary, 0))),
        false_alarm_rate=false_alarm_rate,
        chosen_on=f"{len(real_live):,} real live frames, {len(real_attacks):,} of real attacks, and "
        f"{len(simulated):,} captures simulated from unseen people",
        trained_on=f"sentences, {len(parts[0][0]):,} captures simulated from {len(people):,} portraits, "
        f"and {len(features) - len(parts[0][0]):,} real frames",
        tested_on=tested_on,
        licence=licence,
        files={ARRAYS_FILE: sha256(weights)},
    )
    write_atomically(out / ARRAYS_FILE, weights)
    card.write(out / CARD_FILE)
    typer.echo(f"Wrote {card.identity}. Use it with: bonaface liveness --detector {out} INPUT...")


def _evidence_in(captures: list[Path] | None, probes: Arrays) -> Floats:
    rows, _ = encode_all((frame, False) for frame in frames_in(captures or ()))
    if captures and not len(rows):
        raise UsageError(f"No capture in {', '.join(map(str, captures))} is good enough to judge.")
    return evidence(probes, rows)


if __name__ == "__main__":
    typer.run(train)
