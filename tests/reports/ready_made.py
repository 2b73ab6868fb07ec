"""Results and pictures for tests of pages, made without any model."""

from dataclasses import fields

import numpy as np
import pypdfium2

from bonaface.detectors.findings import FINDINGS
from bonaface.reports.pictures import evidence_uris
from bonaface.results import Evidence


def finding(score, name="morph"):
    decision = "attack" if score >= 0.5 else "bona_fide"
    return {"score": score, "threshold": 0.5, "decision": decision, "model": f"{name}@0123456789ab"}


def match(similarity):
    return {"similarity": similarity, "threshold": 0.4, "same_person": similarity >= 0.4, "model": "sface@1"}


def review(reason, **parts):
    return {"outcome": "review", "reasons": [reason], **parts}


def pictures(*names):
    """Each of another grey."""
    heat = np.linspace(0, 1, 368 * 288).reshape(368, 288)
    greys = (np.full((368, 288, 3), 60 + 20 * number, np.uint8) for number in range(len(names)))
    made = {
        name: heat if name.endswith("heat_map") else grey for name, grey in zip(names, greys, strict=True)
    }
    return evidence_uris(Evidence(**made))


def sheets_of(page):
    """The text on each A4 sheet that a browser's page prints."""
    return [sheet.get_textpage().get_text_bounded() for sheet in pypdfium2.PdfDocument(page.pdf(format="A4"))]


GOOD = {"acceptable": True, "measures": {"inter_eye_distance": 96.0, "head_pose_yaw": 3.0}, "problems": {}}
POOR = GOOD | {"acceptable": False, "problems": {"head_pose_yaw": "Face the camera."}}
POOR["checklist"] = {"The head faces the camera": False, "The eyes are open": True}
CUES = {
    name: finding(0.9, name)
    | {"reason": f"The cue {name} has a reason that fills about one line of a table."}
    for name in ("appearance", "motion", "life_signs", "challenge")
}
PASS = {"outcome": "pass", "reasons": [], "morph": finding(0.1), "quality": GOOD}
MORPH = review("The photo shows signs of morphing.", morph=finding(0.7), quality=GOOD)
PAIR = {"morph": finding(0.1), "match": match(0.8), "quality": GOOD, "live_quality": GOOD}
IMPOSTOR = review("They appear to be different people.", **PAIR | {"match": match(0.1)})
SCREEN = review("The capture shows a screen.", **PAIR, liveness=finding(0.8, "liveness"), cues=CUES)
SWAP = review("The person changes during the video.", liveness=finding(0.1, "liveness"))
EVERYTHING = (
    SCREEN
    | {name: finding(0.9, name) for name in FINDINGS}
    | dict.fromkeys(("quality", "live_quality", "previous_quality"), POOR)
    | {"reasons": [kind.if_attack for kind in FINDINGS.values()], "previous_match": match(0.1)}
    | {"candidates": [{"subject": f"S-{number}", "similarity": 0.3} for number in range(7)]}
)
ALL_PICTURES = pictures(*(each.name for each in fields(Evidence)))
