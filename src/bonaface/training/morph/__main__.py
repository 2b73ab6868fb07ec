"""Train the single-photo morph detector: `python -m bonaface.training.morph --help`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from bonaface.detectors.morph.detector import METHOD, MorphCard, load_folder
from bonaface.errors import UsageError, require
from bonaface.files import check_output_folder, write_atomically
from bonaface.models.card import CARD_FILE, sha256
from bonaface.training.corpus import read_corpus
from bonaface.training.morph.examples import build_pool
from bonaface.training.morph.threshold import with_thresholds

_FEWEST_PIXELS = 56
"""Between the eyes. Smaller faces hold too little detail to learn from."""


def train(
    portraits: Annotated[
        Path, typer.Argument(help="A manifest with subject and split columns, and best source and gender.")
    ],
    out: Annotated[Path, typer.Option(help="The model's folder.")],
    work: Annotated[
        Path, typer.Option(help="Holds the morphs, 0.64 MB each, and the checkpoint; a cut run resumes.")
    ],
    morphs: Annotated[int, typer.Option(min=1, help="Landmark morphs to learn from.")] = 14_000,
    latent: Annotated[int, typer.Option(min=0, help="Latent morphs to add; each takes seconds.")] = 0,
    steps: Annotated[int, typer.Option(min=1)] = 17_000,
    start_from: Annotated[
        Path | None, typer.Option(help="A morph model's folder to go on from, instead of ImageNet's weights.")
    ] = None,
    keep: Annotated[
        float, typer.Option(min=0, max=1, help="The share of --start-from's weights in the result.")
    ] = 0.4,
    leave_out: Annotated[
        list[str] | None, typer.Option(help="A source to neither train nor choose the threshold on.")
    ] = None,
    false_alarm_rate: Annotated[float, typer.Option(min=0, max=0.5, help="In the worst source.")] = 0.02,
    licence: str = "unspecified",
    seed: int = 0,
) -> None:
    """Train on morphs of the `train` split, and choose the threshold on the `validation` split."""
    require("torch", "timm", extra="train")
    from bonaface.training.morph.fitting import fit
    from bonaface.training.morph.network import FILE, SIZE, drawn_back, export

    check_output_folder(out, replaces=load_folder, kind="a morph model")
    earlier = MorphCard.read(start_from / CARD_FILE) if start_from else None
    start = earlier.weights(start_from, FILE) if earlier and start_from else None
    sitters, left_out = read_corpus(portraits, {"train", "validation"}), sorted(leave_out or ())
    if unknown := set(left_out) - {each.source for each in sitters}:
        raise UsageError(f"{portraits} has no source {', '.join(sorted(unknown))}.")
    learners = [
        each for each in sitters if each.split == "train" and each.portrait.eye_distance >= _FEWEST_PIXELS
    ]
    kept = [each for each in learners if each.source not in left_out]
    judges = [each for each in sitters if each.split == "validation" and each.source not in left_out]
    if not kept or not judges:
        raise UsageError(
            f"{portraits} needs portraits in the split 'train', with {_FEWEST_PIXELS} pixels or more between "
            "the eyes, and in the split 'validation'."
        )

    # Partners come from one source, so runs that leave a source out can share the pool.
    pool = build_pool(learners, morphs, seed, work, latent=latent)
    usable = np.flatnonzero(~np.isin(pool["source"], left_out))
    checkpoint = work / f"{'-'.join(['checkpoint', *left_out])}.pt"
    network = fit(pool, usable, steps, seed, checkpoint, start)
    weights = export(drawn_back(network, start, keep) if start else network)

    sources = ", ".join(sorted({each.source for each in kept}))
    trained_on = f"{len(usable):,} morphs of {len(kept):,} portraits ({sources})"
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
