"""The figures of docs/models/blinks.md: `python -m benchmarks.blink_accuracy`."""

from collections.abc import Sequence

import numpy as np

from benchmarks import DATA
from bonaface.arrays import Floats
from bonaface.presentation.blinks import BlinkModel, find_blinks, shipped_model
from bonaface.training.blinks import Example, at_half_rate, fit, read_examples, split


def tally(examples: Sequence[Example], model: BlinkModel) -> Floats:
    """Count the hits, the blinks found and those marked. A hit overlaps a marked blink that no other has."""
    counts = np.zeros(3, int)
    for example in examples:
        found = find_blinks(example.times_s, example.openness, model)
        left = list(example.blinks)
        for blink in found:
            for marked in left:
                if blink.start_s <= marked.end_s and marked.start_s <= blink.end_s:
                    left.remove(marked)
                    break
        counts += len(example.blinks) - len(left), len(found), len(example.blinks)
    return counts


def _show(title: str, counts: Floats) -> None:
    hits, found, marked = counts
    print(f"{title}: F1 {2 * hits / (found + marked):.3f} ({hits} of {marked}, {found - hits} false)")


def main() -> None:
    examples = read_examples(DATA / "blinks")
    others = split(examples)[1]
    _show("The people not fitted on", tally(others, shipped_model()))
    _show("The same at 15 frames a second", tally([at_half_rate(each) for each in others], shipped_model()))
    folds = [
        tally([e for e in examples if e.person == person], fit([e for e in examples if e.person != person]))
        for person in sorted({each.person for each in examples})
    ]
    _show("Leaving out one person at a time", np.sum(folds, axis=0))


if __name__ == "__main__":
    main()
