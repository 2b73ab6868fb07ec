"""From a manifest to a study's folder."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bonaface.errors import UsageError
from bonaface.files import check_output_folder, way_to, write_atomically
from bonaface.study import stimuli
from bonaface.study.design import CONDITIONS, Pairing, draw_pairings, seen_twice
from bonaface.study.folder import DEFAULT_PAIRS, STUDY_FILE, TASKS, Study, Task, Trial
from bonaface.study.people import EVERYONE, Progress, Selection, read_people
from bonaface.study.wording import WORDING_FILE, Wording, default_wording
from bonaface.synthesis.delivery import encode
from bonaface.synthesis.single import read_contributor

_BUILD_FILES = re.compile(r"stimuli(/t\d+-(left|right)\.jpg)?|(stimuli/)?\.[0-9a-f]+\.part")


def build_study(
    source: Path,
    out: Path,
    selection: Selection | None = None,
    *,
    task: Task = "matching",
    control: bool = False,
    pairs: int | None = None,
    seed: int = 0,
    progress: Progress = iter,
    on_note: Callable[[str], None] = lambda _: None,
) -> Study:
    """Make a study in the new folder `out`. `on_note` hears of what was left out or adjusted."""
    if control and task != "training":
        raise UsageError("Only a training study has a control arm. Add --task training.")
    check_output_folder(
        out, replaces=_is_half_made, kind="an empty folder: it already holds files, perhaps answers"
    )
    people, notes = read_people(source, selection or Selection(), progress)
    for note in notes:  # These come first, since they may explain a shortage.
        on_note(note)
    pairings = draw_pairings(people, pairs, np.random.default_rng(seed), task)
    if task == "matching" and all(each.condition != CONDITIONS[-1] for each in pairings):
        on_note(
            "Too few people have three usable photos, so the cell of same-identity morphs is left out, and "
            f"there are {len(pairings)} pairs. The AUC on morphs will use the baseline's same-identity pairs."
        )
    elif pairs is None and len(pairings) != DEFAULT_PAIRS:
        on_note(f"{DEFAULT_PAIRS} trials cannot be balanced over these labels, so there are {len(pairings)}.")
    if repeated := seen_twice(pairings):
        on_note(f"For lack of new partners, some people ({len(repeated)}) are in several trials.")

    trials = tuple(_trial(f"t{number:03}", pairing, out) for number, pairing in enumerate(pairings, 1))
    pictures = {}
    for trial, pairing in zip(trials, pairings, strict=True):
        cropped = [read_contributor(path) for path in pairing.photos]
        if not pairing.condition.alone:
            pictures[trial.picture(out, "left")] = encode(stimuli.unedited(cropped.pop(0)), "jpg")
        pictures[trial.picture(out, "right")] = encode(stimuli.inner_face(cropped), "jpg")
    digest = hashlib.sha256(b"".join(pictures.values())).hexdigest()
    study = Study(id=f"s{digest[:12]}", seed=seed, task=task, control=control, trials=trials)
    for left_over in [*out.glob(".*.part"), *out.glob("stimuli/*")]:
        left_over.unlink()
    for path, content in pictures.items():
        write_atomically(path, content)
    # The study's own file comes last: until then the folder counts as half made.
    default_wording(task, [name for name in study.face_groups if name != EVERYONE]).write(out / WORDING_FILE)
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
    groups = list(wording.self_identification.groups)[:-1]
    return any(wording == default_wording(task, groups) for task in TASKS)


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
        set=pairing.set,
    )
