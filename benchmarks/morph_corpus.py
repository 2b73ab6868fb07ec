"""List the morph detector's portraits in one manifest: `python -m benchmarks.morph_corpus OUT.csv`.

The publishers give no sex, so the column `gender` is model-labelled: a linear classifier on dlib's embeddings
starts from the generated faces, whose first 50 look female, and learns on from its own surest answers.
"""

from pathlib import Path

import numpy as np
import typer
from sklearn.linear_model import LogisticRegression

from benchmarks import DATA
from bonaface.arrays import Floats
from bonaface.datasets import read_manifest, write_table
from bonaface.face import read_portrait
from bonaface.face.matcher import load_matcher
from bonaface.quality.measures import measure

COLUMNS = ["path", "label", "subject", "source", "split", "gender", "skin_lightness"]


def listed() -> list[dict[str, object]]:
    rows: list[dict[str, object]] = [
        {"path": path, "subject": f"generated{path.stem}", "source": "generated", "split": "train"}
        for path in sorted(DATA.glob("generated_faces/*.jpg"))
    ]
    for name in ("portraits", "populations"):
        rows += [{**each.cells, "path": each.path} for each in read_manifest(DATA / name / f"{name}.csv")]
    return [row for row in rows if row["source"] != "uk_small"]  # Too small to be judged.


def looks_female(embeddings: Floats) -> Floats:
    features = (embeddings - embeddings.mean(0)) / embeddings.std(0)
    margins = (
        LogisticRegression(alpha=20).fit(features[:100], np.arange(100) < 50).decision_function(features)
    )
    for _ in range(4):
        sure = np.abs(margins) > np.quantile(np.abs(margins), 0.3)
        margins = (
            LogisticRegression(alpha=20).fit(features[sure], margins[sure] > 0).decision_function(features)
        )
    return np.asarray(margins > 0)


def main(out: Path) -> None:
    rows, embeddings, matcher = listed(), [], load_matcher("dlib")
    for row in rows:
        portrait = read_portrait(row["path"])
        embeddings.append(matcher.embed(portrait))
        row |= {"label": "bona_fide", "skin_lightness": measure(portrait)["skin_lightness"]}
    for row, female in zip(rows, looks_female(np.array(embeddings)), strict=True):
        row["gender"] = "female" if female else "male"
    write_table(out, COLUMNS, [{name: row[name] for name in COLUMNS} for row in rows])


if __name__ == "__main__":
    typer.run(main)
