"""Train the single-photo morph detector: `python -m bonaface.training.morph --help`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from rich.progress import track

from bonaface.detectors.morph.detector import METHOD, MorphCard, load_folder
from bonaface.errors import UsageError, require
from bonaface.files import check_output_folder, write_atomically
from bonaface.models.card import CARD_FILE, sha256
from bonaface.training.corpus import read_corpus
from bonaface.training.morph.contributors import gather
from bonaface.training.morph.examples import make_morph
from bonaface.training.morph.threshold import with_thresholds

_FEWEST_PIXELS = 56
"""Between the eyes. Smaller faces hold too little detail to learn from."""


def train(
    portraits: Annotated[
        Path, typer.Argument(help="A manifest with subject and split columns, and best source and gender.")
    ],
    out: Annotated[Path, typer.Option(help="The model's folder.")],
    work: Annotated[Path, typer.Option(help="Holds the checkpoint, from which a cut run resumes.")],
    morphs: Annotated[int, typer.Option(min=1, help="Landmark morphs to make as training goes.")] = 30_000,
    latent: Annotated[int, typer.Option(min=0, help="Latent morphs to add; each takes seconds.")] = 0,
    steps: Annotated[int, typer.Option(min=1)] = 20_000,
    pairs: Annotated[int, typer.Option(min=1, help="Of a real and a morphed patch, in each step.")] = 8,
    start_from: Annotated[
        Path | None, typer.Option(help="A morph model's folder to go on from, instead of ImageNet's weights.")
    ] = None,
    keep: Annotated[
        float, typer.Option(min=0, max=1, help="The share of --start-from's weights in the result.")
    ] = 0.5,
    leave_out: Annotated[
        list[str] | None, typer.Option(help="A source to neither train nor choose the threshold on.")
    ] = None,
    false_alarm_rate: Annotated[float, typer.Option(min=0, max=0.5, help="In the worst source.")] = 0.02,
    licence: str = "unspecified",
    seed: int = 0,
) -> None:
    """Train on morphs of the `train` split, and choose the threshold on the `validation` split."""
    require("torch", "timm", extra="train")
    from bonaface.training.morph.batches import Schedule
    from bonaface.training.morph.fitting import fit
    from bonaface.training.morph.network import FILE, SIZE, drawn_back, export

    check_output_folder(out, replaces=load_folder, kind="a morph model")
    earlier = MorphCard.read(start_from / CARD_FILE) if start_from else None
    start = earlier.weights(start_from, FILE) if earlier and start_from else None
    sitters, left_out = read_corpus(portraits, {"train", "validation"}), sorted(leave_out or ())
    if unknown := set(left_out) - {each.source for each in sitters}:
        raise UsageError(f"{portraits} has no source {', '.join(sorted(unknown))}.")
    learners = [each for each in sitters if each.split == "train" and each.source not in left_out]
    kept = [each for each in learners if each.portrait.eye_distance >= _FEWEST_PIXELS]
    judges = [each for each in sitters if each.split == "validation" and each.source not in left_out]
    if not kept or not judges:
        raise UsageError(
            f"{portraits} needs portraits in the split 'train', with {_FEWEST_PIXELS} pixels or more between "
            "the eyes, and in the split 'validation'."
        )

    contributors = gather(kept)
    latent_morphs = [
        make_morph(contributors, np.random.default_rng([seed, number, 1]), latent=True)
        for number in track(range(latent), "Making latent morphs")
    ]
    checkpoint = work / f"{'-'.join(['checkpoint', *left_out])}.pt"
    schedule = Schedule(steps, pairs, morphs, seed)
    network = fit(contributors, latent_morphs, schedule, checkpoint, start)
    weights = export(drawn_back(network, start, keep) if start else network)

    sources = ", ".join(sorted({each.source for each in kept}))
    trained_on = f"{morphs:,} morphs of {len(kept):,} portraits ({sources})"
    card = MorphCard(
        name="morph",
        task="morph",
        method=METHOD,
        threshold=1,
        false_alarm_rate=false_alarm_rate,
        chosen_on="",
        trained_on=f"{earlier.trained_on}; then {trained_on}" if earlier else trained_on,
        licence=licence,
        files={FILE: sha256(weights)},
        sizes={FILE: (SIZE,)},
    )
    card = with_thresholds(card, {FILE: weights}, judges)
    write_atomically(out / FILE, weights)
    card.write(out / CARD_FILE)
    typer.echo(f"Wrote {out}, with the threshold {card.threshold:.4f}", err=True)


if __name__ == "__main__":
    typer.run(train)
