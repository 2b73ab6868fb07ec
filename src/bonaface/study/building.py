"""From a manifest to a study's folder."""

import hashlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bonaface.files import check_output_folder, way_to, write_atomically
from bonaface.study import stimuli
from bonaface.study.design import Pairing, draw_pairings, seen_twice
from bonaface.study.folder import DEFAULT_PAIRS, STUDY_FILE, WORDING_FILE, Question, Study, Trial, Wording
from bonaface.study.people import EVERYONE, Progress, Selection, read_people
from bonaface.synthesis.delivery import encode
from bonaface.synthesis.single import read_contributor

_BUILD_FILES = re.compile(r"stimuli(/t\d+-(left|right)\.jpg)?|(stimuli/)?\.[0-9a-f]+\.part")


def build_study(
    source: Path,
    out: Path,
    selection: Selection | None = None,
    *,
    pairs: int | None = None,
    seed: int = 0,
    progress: Progress = iter,
    on_note: Callable[[str], None] = lambda _: None,
) -> Study:
    """Make a study in the new folder `out`. `on_note` hears of what was left out or adjusted."""
    check_output_folder(
        out, replaces=_is_half_made, kind="an empty folder: it already holds files, perhaps answers"
    )
    people, notes = read_people(source, selection or Selection(), progress)
    for note in notes:  # These come first, since they may explain a shortage.
        on_note(note)
    pairings = draw_pairings(people, pairs, np.random.default_rng(seed))
    if pairs is None and len(pairings) != DEFAULT_PAIRS:
        on_note(f"{DEFAULT_PAIRS} pairs cannot be balanced over these labels, so there are {len(pairings)}.")
    if repeated := seen_twice(pairings):
        on_note(f"For lack of new partners, some people ({len(repeated)}) are in several trials.")

    trials = tuple(_trial(f"t{number:03}", pairing, out) for number, pairing in enumerate(pairings, 1))
    pictures = {}
    for trial, pairing in zip(trials, pairings, strict=True):
        whole, *cropped = map(read_contributor, pairing.photos)
        pictures[trial.picture(out, "left")] = encode(stimuli.unedited(whole), "jpg")
        pictures[trial.picture(out, "right")] = encode(stimuli.inner_face(cropped), "jpg")
    study = Study(
        id="s" + hashlib.sha256(b"".join(pictures.values())).hexdigest()[:12], seed=seed, trials=trials
    )
    for left_over in [*out.glob(".*.part"), *out.glob("stimuli/*")]:
        left_over.unlink()
    for path, content in pictures.items():
        write_atomically(path, content)
    # The study's own file comes last: until then the folder counts as half made.
    Wording(self_identification=_self_identification(study.face_groups)).write(out / WORDING_FILE)
    study.write(out / STUDY_FILE)
    return study


def _is_half_made(folder: Path) -> bool:
    """Whether the folder holds nothing but what a build writes before it ends, none of it edited."""
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*"))
    if not all(name == WORDING_FILE or _BUILD_FILES.fullmatch(name) for name in names):
        return False
    if not (folder / WORDING_FILE).exists():
        return True
    wording = Wording.read(folder / WORDING_FILE)
    groups = wording.self_identification.options[:-1] or [EVERYONE]
    return wording == Wording(self_identification=_self_identification(groups))


def _trial(name: str, pairing: Pairing, out: Path) -> Trial:
    return Trial(
        id=name,
        face_group=pairing.person.group,
        gender=pairing.person.gender,
        image_type=pairing.condition.image_type,
        same_identity=pairing.condition.same_identity,
        subject=pairing.person.subject,
        second_subject=pairing.partner.subject if pairing.partner else "",
        photos=tuple(way_to(each, out).as_posix() for each in pairing.photos),
    )


def _self_identification(groups: Sequence[str]) -> Question:
    if list(groups) == [EVERYONE]:
        return Question(text="Which group do you see yourself as part of?")
    return Question(text="Which of these describes you best?", options=(*groups, "Another group"))
