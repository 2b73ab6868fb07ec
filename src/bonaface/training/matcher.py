"""Evening out SFace across populations, and choosing its threshold on the worst of them.

    python -m bonaface.training.matcher MANIFEST... --out DIR

SFace sees much in common among the faces of a population that it knows little of, so their strangers look
alike to it. Projecting their mean embedding out removes that, and leaves other people's similarities nearly
as they were. Whitening by everybody's covariance also lowers genuine similarities, and with them the
threshold, which harms every population that the whitening never saw.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer

from bonaface.datasets import read_manifest
from bonaface.face.matcher import Matcher, fetched_network, unit
from bonaface.face.matcher_card import MATCHER_CARD, MatcherCard
from bonaface.files import check_output
from bonaface.metrics import samples_needed
from bonaface.metrics.pairs import threshold_for_fmr
from bonaface.training.differential.crowd import Crowd, gather_crowd

PROMISED_RATE = 0.001
FALSE_MATCH_RATE = PROMISED_RATE / 10
"""The margin is for people of origins that the photos lack."""

PLAIN_SFACE = MatcherCard(
    method="sface", threshold=1, false_alarm_rate=0, chosen_on="nothing", licence="Apache-2.0", files={}
)


def fit_card(crowd: Crowd) -> MatcherCard:
    """Return SFace's card, from its plain embeddings of the `train` and `validation` people."""
    learnable = np.array([entry.split == "train" for entry in crowd.entries])
    groups, before = crowd.groups(), crowd.similarities()
    worst = max(
        (name for name in before if _holds(crowd, name, PROMISED_RATE) and learnable[groups[name]].any()),
        key=lambda name: threshold_for_fmr({name: before[name]}, target=PROMISED_RATE),
    )
    members = groups[worst] & learnable
    direction = unit(crowd.embeddings[members].mean(0)).round(6)
    evened = Crowd(crowd.entries, unit(crowd.embeddings - np.outer(crowd.embeddings @ direction, direction)))
    after = {
        name: each for name, each in evened.similarities().items() if _holds(crowd, name, FALSE_MATCH_RATE)
    }
    fitted = {
        "threshold": threshold_for_fmr(after, target=FALSE_MATCH_RATE),
        "false_alarm_rate": FALSE_MATCH_RATE,
        "chosen_on": f"{len(crowd.entries):,} train and validation portraits; the worst of their sources",
        "trained_on": f"the mean of {members.sum()} train portraits ({worst})",
        "removed_direction": tuple(direction.tolist()),
    }
    return PLAIN_SFACE.model_copy(update=fitted)


def _holds(crowd: Crowd, group: str, rate: float) -> bool:
    """Whether a group has enough pairs for one false match to be due."""
    photos = int(crowd.groups()[group].sum())
    return photos * (photos - 1) // 2 >= samples_needed(rate)


def main(
    manifests: Annotated[list[Path], typer.Argument(help="Portraits with subject, source and split.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for matcher.json.")],
) -> None:
    """Fit the default matcher's card."""
    check_output(out / MATCHER_CARD, replaces=MatcherCard.read, kind="a matcher's card")
    listed = (
        each for path in manifests for each in read_manifest(path, require=("subject", "source", "split"))
    )
    entries = [entry for entry in listed if entry.split in ("train", "validation")]
    with TemporaryDirectory() as work:
        card = fit_card(gather_crowd(entries, Matcher(fetched_network("sface"), PLAIN_SFACE), Path(work)))
    card.write(out / MATCHER_CARD)
    typer.echo(f"Removed {card.trained_on}. The threshold is {card.threshold:.3f}.")


if __name__ == "__main__":
    typer.run(main)
