"""Train the single-photo morph detector: `python -m bonaface.training.morph --help`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from bonaface.detectors.morph.detector import METHOD, MorphCard, MorphDetector
from bonaface.errors import UsageError, require
from bonaface.files import write_atomically
from bonaface.models.card import CARD_FILE, sha256
from bonaface.training.corpus import read_corpus
from bonaface.training.morph.examples import build_pool
from bonaface.training.morph.threshold import choose_threshold

_FEWEST_PIXELS = 43
"""Between the eyes. Smaller faces hold too little detail to learn from."""


def train(
    portraits: Annotated[Path, typer.Argument(help="A manifest with subject, split and source columns.")],
    out: Annotated[Path, typer.Option(help="The model's folder.")],
    work: Annotated[
        Path, typer.Option(help="Holds the morphs, 0.64 MB each, and the checkpoints; a cut run resumes.")
    ],
    morphs: Annotated[int, typer.Option(min=1)] = 14_000,
    steps: Annotated[int, typer.Option(min=1)] = 17_000,
    leave_out: Annotated[
        list[str] | None, typer.Option(help="A source to neither train nor choose the threshold on.")
    ] = None,
    false_alarm_rate: Annotated[float, typer.Option(min=0, max=0.5)] = 0.01,
    licence: str = "unspecified",
    seed: int = 0,
) -> None:
    """Train on morphs of the `train` split, and choose the threshold on the `validation` split."""
    require("torch", "timm", extra="train")
    from bonaface.training.morph.fitting import fit
    from bonaface.training.morph.members import MEMBERS

    sitters, left_out = read_corpus(portraits, {"train", "validation"}), sorted(leave_out or ())
    if unknown := set(left_out) - {each.source for each in sitters}:
        raise UsageError(f"{portraits} has no source {', '.join(sorted(unknown))}.")
    learners = [
        each for each in sitters if each.split == "train" and each.portrait.eye_distance >= _FEWEST_PIXELS
    ]
    # Partners come from one source, so runs that leave a source out can share the pool.
    pool = build_pool(learners, morphs, seed, work)
    usable = np.flatnonzero(~np.isin(pool["source"], left_out))
    weights = {}
    for member in MEMBERS:
        network = fit(member, pool, usable, steps, seed, work / f"{'-'.join([member.name, *left_out])}.pt")
        weights[member.file] = member.export(network, pool[usable[:32]])

    kept = [each for each in learners if each.source not in left_out]
    sources = ", ".join(sorted({each.source for each in kept}))
    card = MorphCard(
        name="morph",
        task="morph",
        method=METHOD,
        threshold=1,
        false_alarm_rate=false_alarm_rate,
        chosen_on="",
        trained_on=f"{len(usable):,} landmark morphs of {len(kept):,} portraits ({sources})",
        licence=licence,
        files={file: sha256(content) for file, content in weights.items()},
        sizes={member.file: member.sizes for member in MEMBERS},
    )
    judges = [each.portrait for each in sitters if each.split == "validation" and each.source not in left_out]
    threshold, chosen_on = choose_threshold(MorphDetector(card, weights), judges, false_alarm_rate)
    for file, content in weights.items():
        write_atomically(out / file, content)
    card.model_copy(update={"threshold": threshold, "chosen_on": chosen_on}).write(out / CARD_FILE)
    typer.echo(f"Wrote {out}, with the threshold {threshold:.4f}", err=True)


if __name__ == "__main__":
    typer.run(train)
