"""Time and check the search of a large simulated register: `python -m benchmarks.register_scale WORK`.

Faces are drawn from one normal distribution per source, fitted to the real embeddings that
`register_accuracy` left in WORK. Five million need 3 GB there.
"""

import shutil
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import typer

from benchmarks import DATA
from benchmarks.register_accuracy import embed_all, portraits
from bonaface.datasets import read_manifest
from bonaface.face.matcher import load_matcher, unit
from bonaface.profiles import Profile
from bonaface.register.search import search
from bonaface.register.store import Photo, edit_register, read_register
from bonaface.screening.register_search import operating_point

BLOCK = 50_000
PROBES = 300


def simulator(faces: dict, random: np.random.Generator) -> Callable[[int], np.ndarray]:
    groups = defaultdict(dict)
    for path, subject, source, split in portraits():
        if split != "test" and source != "canada" and path.resolve() in faces:
            groups[source][subject] = faces[path.resolve()][1]
    models = []
    for group in (np.array(list(each.values())) for each in groups.values()):
        # A few hundred faces exaggerate their own main directions, so the spread is shrunk towards a sphere.
        spread = np.cov(group.T)
        spread = 0.7 * spread + 0.3 * np.eye(len(spread)) * spread.diagonal().mean()
        models.append((group.mean(0), np.linalg.cholesky(spread).T.astype(np.float32)))

    def draw(count: int) -> np.ndarray:
        noise = random.standard_normal((count, len(models[0][0])), np.float32)
        for place, (mean, spread) in enumerate(models):
            noise[place :: len(models)] = mean + noise[place :: len(models)] @ spread
        return unit(noise)

    return draw


def main(work: Path, size: int = 5_000_000) -> None:
    random, faces, matcher = np.random.default_rng(0), embed_all(work), load_matcher()
    draw, point, folder = simulator(faces, random), operating_point(matcher, Profile()), work / "large"
    pairs = read_manifest(DATA / "portraits/mated_pairs.csv")
    mated = np.array([faces[each.path.resolve()][1] @ faces[each.live.resolve()][1] for each in pairs])

    for threshold in (0.535, 0.618, 0.639):
        print(f"Real pairs of one person that reach {threshold}: {np.mean(mated >= threshold):.1%}")

    shutil.rmtree(folder, ignore_errors=True)
    with edit_register(folder, create=True) as register:
        for start in range(0, size, BLOCK):
            names = (f"P{row:09}" for row in range(start, start + BLOCK))
            photos = [
                Photo(name, bytes(16), f"/srv/passports/photos/{name[:7]}/{name}.jpg") for name in names
            ]
            register.add(photos, draw(BLOCK), matcher.identity)
        began = time.process_time()
        register.update_index()
        print(f"Indexing: {time.process_time() - began:.0f} s")
    print(f"{sum(file.stat().st_size for file in folder.iterdir()) / size:.0f} bytes a face")

    with read_register(folder) as register:
        embeddings, rows = register.gallery.embeddings, random.integers(size, size=PROBES)
        # Another day's photo: as alike as a real pair, and otherwise like anybody.
        alike, noise = random.choice(mated, PROBES)[:, None], draw(PROBES)
        noise = unit(noise - np.sum(noise * embeddings[rows], 1, keepdims=True) * embeddings[rows])
        again = alike * embeddings[rows] + np.sqrt(1 - alike**2) * noise
        probes = {"Newcomers": draw(PROBES), "Second identities": again, "Renewals": again}
        search(register, again[0], point)
        found = {}
        for kind, queries in probes.items():
            found[kind], times = [], []
            for row, query in zip(rows, queries, strict=True):
                subject, began = f"P{row:09}" if kind == "Renewals" else None, time.process_time()
                found[kind].append(search(register, query, point, subject=subject))
                times.append(1000 * (time.process_time() - began))
            flagged = sum(bool(each.same_face or each.second_person) for each in found[kind])
            thresholds = np.median([each.thresholds for each in found[kind]], axis=0).round(3)
            print(f"{kind}: {np.mean(times):.1f} ms, {flagged} of {PROBES} flagged, thresholds {thresholds}")

        searches = found["Second identities"]
        limits, exact = np.array([each.thresholds.same_face for each in searches]), set()
        for start in range(0, size, BLOCK):
            hits = np.nonzero(embeddings[start : start + BLOCK] @ again.T.astype(np.float32) >= limits)
            exact |= set(zip((hits[0] + start).tolist(), hits[1].tolist(), strict=True))
        indexed = {(hit.row, probe) for probe, each in enumerate(searches) for hit in each.others}
        print(f"The index finds {len(exact & indexed)} of the exact search's {len(exact)} hits")
    shutil.rmtree(folder)


if __name__ == "__main__":
    typer.run(main)
