"""A study's folder: its trials, its pictures and where the answers go."""

from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from bonaface.errors import UsageError
from bonaface.json_files import JsonFile

STUDY_FILE, RESPONSES_FILE, PARTICIPANTS_FILE = "study.json", "responses.csv", "participants.csv"
PRACTICE = "practice"
"""The folder for answers given with feedback, and the start of those participants' codes."""

Task = Literal["matching", "detection", "training"]
Phase = Literal["test", "before", "training", "after"]
ImageType = Literal["baseline", "morph"]
Side = Literal["left", "right"]
TASKS: tuple[Task, ...] = get_args(Task)
PHASES: tuple[Phase, ...] = get_args(Phase)
TRAINING_SETS = ("a", "training", "b")
IMAGE_TYPES: tuple[ImageType, ...] = get_args(ImageType)
SIDES: tuple[Side, ...] = get_args(Side)
SCALE_POINTS = 5
DEFAULT_PAIRS = 64
MAX_PAIRS = 4096

_Name = Annotated[str, Field(pattern=r"^[a-z0-9]{1,40}$")]
Text = Annotated[str, Field(min_length=1)]


class Trial(JsonFile):
    """An unedited photo of `subject` on the left, and a cropped face on the right; or that face alone."""

    id: _Name
    face_group: Text
    gender: str
    image_type: ImageType
    same_identity: bool
    """Whether all its photos are of one person. A face that is shown alone is then real."""
    subject: str
    second_subject: str
    photos: tuple[str, ...]
    """Any unedited photo, then the one or two that the cropped face was made from."""
    set: str = ""
    """In a training study, one of `TRAINING_SETS`."""

    def picture(self, folder: Path, side: Side) -> Path:
        return folder / "stimuli" / f"{self.id}-{side}.jpg"


class Study(JsonFile):
    format_version: Literal[1, 2] = 2
    id: _Name
    seed: int
    task: Task = "matching"
    control: bool = False
    """Whether half of a training study's participants go without the tips and the feedback."""
    trials: Annotated[tuple[Trial, ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _has_sound_trials(self) -> Self:
        if len({trial.id for trial in self.trials}) < len(self.trials):
            raise ValueError("two trials have the same id")
        if {trial.set for trial in self.trials} != {*sets_of(self.task)}:
            raise ValueError("the trials' sets do not fit the task")
        return self

    @property
    def sides(self) -> tuple[Side, ...]:
        return SIDES if self.task == "matching" else ("right",)

    @property
    def face_groups(self) -> list[str]:
        return list(dict.fromkeys(trial.face_group for trial in self.trials))


def sets_of(task: Task) -> tuple[str, ...]:
    return TRAINING_SETS if task == "training" else ("",)


def records_folder(folder: Path, *, practice: bool) -> Path:
    """Answers given in practice are kept apart from the study's own."""
    return folder / PRACTICE if practice else folder


def read_study(folder: Path) -> Study:
    if not (folder / STUDY_FILE).is_file():
        raise UsageError(
            f"{folder} is not a study: it has no {STUDY_FILE}. Make one with 'bonaface study build'."
        )
    return Study.read(folder / STUDY_FILE)


def pairs_per_cell(pairs: int | None, cells: int) -> int:
    """Share the pairs out evenly. By default, as near to the paper's number as can be."""
    if pairs is None:
        return max(round(DEFAULT_PAIRS / cells), 1)
    if pairs % cells or not 0 < pairs <= MAX_PAIRS:
        raise UsageError(
            f"{pairs} pairs cannot be balanced over the design's {cells} cells. "
            f"Choose a multiple of {cells}, up to {MAX_PAIRS}."
        )
    return pairs // cells
