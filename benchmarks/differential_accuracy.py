"""How many morphs get both contributors through: `python -m benchmarks.differential_accuracy WORK_FOLDER`.

It prints a table of docs/models/differential.md. Every answer is `check`'s, with the default profile. Each
person is morphed with their nearest look-alike, and comes to the camera with another photo.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import typer

import bonaface
from benchmarks import DATA
from bonaface.datasets import Entry, read_manifest
from bonaface.face import read_portrait
from bonaface.files import write_atomically
from bonaface.synthesis import Recipe, morph
from bonaface.synthesis.delivery import Delivery, deliver
from bonaface.training.markdown import markdown

COLOURS = (0.15, 0.3, 0.5, 0.7, 0.85)
STAGES = ("Morphs", "Match both", "Pass without a live photo", "Pass with one", "Pass with both")


def morph_rows(name: str, people: Sequence[Entry], folder: Path) -> list[list[str]]:
    """Liveness is left out: the contributors are really there, so it could stop a morph only by mistake."""
    screener, rows = bonaface.Screener(liveness_detector=None), []
    likeness = np.array([bonaface.embed(each.path) for each in people])
    partners = (likeness @ likeness.T - 2 * np.eye(len(people))).argmax(1)
    lives = np.array([bonaface.embed(each.live) for each in people])
    threshold = screener.compare(people[0].path, people[0].live).match.threshold
    for colour in COLOURS:
        counts = Counter()
        for both in enumerate(partners):
            first, second = (people[place] for place in both)
            if not (file := folder / f"{first.subject}_{second.subject}_{colour}.jpg").exists():
                made = morph(read_portrait(first.path), read_portrait(second.path), Recipe(colour=colour))
                write_atomically(file, deliver(made, Delivery()), private=True)
            matches = (lives[list(both)] @ bonaface.embed(file) >= threshold).all()
            alone = screener.check(file).outcome == "pass"
            passes = [alone and screener.check(file, each.live).outcome == "pass" for each in (first, second)]
            counts.update(
                dict(zip(STAGES, map(int, (1, matches, alone, any(passes), all(passes))), strict=True))
            )
        rows.append([name, f"{colour:g}", *(str(counts[stage]) for stage in STAGES)])
    return rows


def genuine_row(name: str, people: Sequence[Entry]) -> list[str]:
    results = [bonaface.check(each.path, each.live) for each in people]
    outcomes = Counter(str(result.outcome) for result in results)
    causes = Counter(
        key for each in results for key, found in each.findings.items() if found.decision == "attack"
    )
    causes["match"] = sum(each.match.same_person is False for each in results)
    why = ", ".join(f"{cause} {count}" for cause, count in causes.items() if count)
    return [
        name,
        str(len(people)),
        *(str(outcomes[each]) for each in ("pass", "retake", "review")),
        why or "-",
    ]


def main(work: Path) -> None:
    sets = {
        "US, two sittings": [
            e for e in read_manifest(DATA / "portraits/mated_pairs.csv") if e.split == "test"
        ],
        "London, one sitting": [
            e for e in read_manifest(DATA / "london/differential.csv") if not e.is_attack
        ],
    }
    rows = [row for name, people in sets.items() for row in morph_rows(name, people, work)]
    print(markdown(["People", "Colour weight", *STAGES], rows))
    rows = [genuine_row(name, people) for name, people in sets.items()]
    print(markdown(["People", "Genuine pairs", "Pass", "Retake", "Review", "Flagged by"], rows))


if __name__ == "__main__":
    typer.run(main)
