"""The figures of docs/models/quality.md: `python -m benchmarks.quality_accuracy [--split S] [TOPIC...]`."""

import argparse
import csv
from collections import Counter
from functools import cache
from itertools import pairwise, product

import numpy as np

from benchmarks import DATA, defects
from bonaface import Screener
from bonaface.detectors import load_detector
from bonaface.face import Portrait, align, find_portrait, read_portrait
from bonaface.media.video import read_frames
from bonaface.quality import LIMITS, assess
from bonaface.quality.assessment import failures
from bonaface.quality.captures import CAPTURE_LIMITS
from bonaface.synthesis import morph
from bonaface.synthesis.cards import CardDesign, photograph_card, print_card
from bonaface.synthesis.delivery import PASSPORT, recompress

COVER = {"eyes_visible", "nose_occlusion_prevention", "mouth_occlusion_prevention"}
LEARNT = {*COVER, "human_face", "glare_prevention", "eyes_not_shut", "skin_blueness", "negative_evidence"}


def rows_of(name):
    with (DATA / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@cache
def paths_by_source(split):
    paths = {}
    for folder in ("portraits", "populations"):
        for row in rows_of(f"{folder}/{folder}.csv"):
            if row["split"] == split:
                paths.setdefault(row["source"], []).append(DATA / folder / row["path"])
    return paths


@cache
def people(split, source, count):
    return [align(read_portrait(path), PASSPORT) for path in paths_by_source(split)[source][:count]]


def mixed_people(split, each):
    return [
        face
        for source in ("us_official", "brazil", "nigeria", "thailand")
        for face in people(split, source, each)
    ]


def problems(pixels, profile="default"):
    return assess(find_portrait(pixels), LIMITS[profile]).problems.keys()


def show(label, flags):
    flags = list(flags)
    print(f"{label}: {sum(map(bool, flags))} of {len(flags)}", flush=True)


def covered(split):
    """Real masks, animals and a cartoon, and drawn covers that training never saw."""
    screener, random = Screener(), np.random.default_rng(0)
    for folder, verb in product(("masked", "not_people"), (screener.check, screener.liveness)):
        results = [verb(path) for path in sorted((DATA / "awkward" / folder).iterdir())]
        print(folder, verb.__name__, dict(Counter(str(each.outcome) for each in results)))
        print("  reasons", dict(Counter(name for each in results for name in each.quality.problems)))
        show("  told of a cover", (COVER & each.quality.problems.keys() for each in results))
    for draw in (defects.mask, defects.sunglasses, defects.hand, defects.glare):
        found = [problems(draw(face, random)) for face in mixed_people(split, 10)]
        show(f"{draw.__name__}: acceptable", (not each for each in found))
        show(
            "  told why",
            (each & ({"glare_prevention"} if draw is defects.glare else COVER) for each in found),
        )


def genuine(split):
    """Retakes that only the measures of cover, glare, shut eyes and colour cause."""
    captures = {
        "nuaa": sorted(DATA.glob("nuaa/ClientRaw/*/*")),
        "phones": sorted(DATA.glob("phones/bona_fide/*.jpg")),
    }
    london = {"london": sorted(DATA.glob("london/bona_fide/*"))}
    for source, paths in (paths_by_source(split) | london | captures).items():
        limits = CAPTURE_LIMITS if source in captures else LIMITS["default"]
        failed = [failures(assess(read_portrait(path), limits).measures, limits).keys() for path in paths]
        show(
            f"{source} {dict(Counter(n for each in failed for n in each & LEARNT))}",
            (each and each <= LEARNT for each in failed),
        )


def eyes(_):
    """The middle of each clip's first blink, and of its longest time without one."""
    blinks = {}
    for row in rows_of("blinks/blinks.csv"):
        blinks.setdefault(row["path"], []).append((float(row["start_s"]), float(row["end_s"])))
    found = {}
    for name, spans in blinks.items():
        frames = list(read_frames(DATA / "blinks" / name))
        shut = min(frames, key=lambda frame: abs(frame.time_s - (0.6 * spans[0][0] + 0.4 * spans[0][1])))
        opened, closes = max(
            ((a[1], b[0]) for a, b in pairwise([(0, 0), *spans])), key=lambda gap: gap[1] - gap[0]
        )
        wide = min(frames, key=lambda frame: abs(frame.time_s - (opened + closes) / 2))
        for state, frame in (("shut", shut), ("open", wide)):
            told = problems(frame.pixels) & {"eyes_open", "eyes_not_shut"}
            found.setdefault((state, "bare" if name[-6] == "N" else "spectacles"), []).append(told)
    for group, told in found.items():
        show(f"{group}: called closed", told)


def compliance(split):
    """Neutral and smiling Londoners, and each defect drawn on the neutral ones. Validation uses others."""
    random = np.random.default_rng(0)
    if split == "test":
        faces = [read_portrait(path) for path in sorted(DATA.glob("london/bona_fide/*neutral*"))]
        smiles = (read_portrait(path) for path in sorted(DATA.glob("london/bona_fide/*smiling*")))
        found = (assess(face, LIMITS["enrolment"]).problems.keys() for face in smiles)
        show("smiles found", (each & {"expression_neutrality", "mouth_closed"} for each in found))
    else:
        faces = mixed_people(split, 10)
    found = [assess(face, LIMITS["enrolment"]).problems for face in faces]
    show(f"complying {dict(Counter(name for each in found for name in each))}", (not each for each in found))
    for defect, measures in {
        defects.coloured_background: {"background_uniformity"},
        defects.patterned_background: {"background_uniformity"},
        defects.green_cast: {"natural_colour"},
        defects.blue_cast: {"natural_colour", "skin_blueness"},
        defects.red_cast: {"natural_colour"},
        defects.red_eyes: {"red_eye"},
        defects.hat: {"no_head_coverings"},
        defects.squeezed: {"distortion"},
        defects.stretched: {"distortion"},
    }.items():
        show(defect.__name__, (problems(defect(face, random), "enrolment") & measures for face in faces))


def cards(split, count=40):
    """Simulated cards, 60% of them photographed, against a photo of the holder from another day."""
    screener, random = Screener(liveness_detector=None), np.random.default_rng(0)
    pairs = [row for row in rows_of("portraits/mated_pairs.csv") if row["split"] == split][:count]
    holders = [read_portrait(DATA / "portraits" / row["path"]) for row in pairs]
    likeness = np.array([screener.embed(each.pixels) for each in holders])
    partners = np.argsort(likeness @ likeness.T)[:, -2]
    for kind in ("genuine", "morph", "stranger's ghost"):
        outcomes, reasons = Counter(), Counter()
        for row, holder, partner in zip(pairs, holders, partners, strict=True):
            shown = morph(holder, holders[partner]) if kind == "morph" else holder
            design = CardDesign(
                grey=random.random() < 0.5,
                lines=random.uniform(0.1, 0.4),
                ghost_size=random.choice([0.3, 0.45, 0.7, 1.1]),
                ghost_opacity=random.uniform(0.3, 0.7),
            )
            card = print_card(shown, holders[partner] if "ghost" in kind else shown, design, random)
            if random.random() < 0.6:
                card = photograph_card(card, random, turn=random.uniform(0, 360), slant=random.uniform(0, 25))
            result = screener.check(
                recompress(card, 90), None if "ghost" in kind else DATA / "portraits" / row["live"]
            )
            outcomes[str(result.outcome)] += 1
            reasons.update(reason[:60] for reason in result.reasons if not reason.startswith("The signs"))
        print(kind, dict(outcomes), dict(reasons), flush=True)


def dim(split):
    """The morph detector's errors and the retakes, as the light falls. Each photo also gets noise."""
    detector, random = load_detector("morph"), np.random.default_rng(0)
    for source in ("us_official", "nigeria"):
        real = people(split, source, 24)
        morphs = [morph(real[place], real[place - 1]) for place in range(len(real))]
        for gain in (1, 0.25, 0.17, 0.11):
            groups = [
                [Portrait(defects.dimmed(f, random, gain), f.landmarks, presence=25) for f in faces]
                for faces in (real, morphs)
            ]
            alarms, caught = (
                sum(detector.score(face) >= detector.threshold for face in faces) for faces in groups
            )
            qualities = [assess(face, LIMITS["default"]) for face in groups[0]]
            middle = {
                name: round(float(np.median([each.measures[name] for each in qualities])), 2)
                for name in ("dynamic_range", "noise")
            }
            retakes = Counter(name for each in qualities for name in each.problems)
            print(
                f"{source} x{gain}: {alarms} false alarms, {len(morphs) - caught} misses",
                middle,
                dict(retakes),
                flush=True,
            )


if __name__ == "__main__":
    topics = {each.__name__: each for each in (covered, genuine, eyes, compliance, cards, dim)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", help=", ".join(topics))
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    options = parser.parse_args()
    for name in options.topics or topics:
        print(f"\n## {name}\n{topics[name].__doc__}\n")
        topics[name](options.split)
