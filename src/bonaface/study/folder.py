"""A study's folder: its trials, its pictures and what participants read."""

from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from bonaface.errors import UsageError
from bonaface.json_files import JsonFile

STUDY_FILE, WORDING_FILE, RESPONSES_FILE = "study.json", "wording.json", "responses.csv"

ImageType = Literal["baseline", "morph"]
Side = Literal["left", "right"]
IMAGE_TYPES: tuple[ImageType, ...] = get_args(ImageType)
SIDES: tuple[Side, ...] = get_args(Side)
SCALE_POINTS = 5
DEFAULT_PAIRS = 64
MAX_PAIRS = 4096

_Name = Annotated[str, Field(pattern=r"^[a-z0-9]{1,40}$")]
_Text = Annotated[str, Field(min_length=1)]


class Trial(JsonFile):
    """An unedited photo of `subject` on the left, and a cropped face on the right."""

    id: _Name
    face_group: _Text
    gender: str
    image_type: ImageType
    same_identity: bool
    subject: str
    second_subject: str
    photos: tuple[str, ...]
    """The unedited photo, then the one or two that the cropped face was made from."""

    def picture(self, folder: Path, side: Side) -> Path:
        return folder / "stimuli" / f"{self.id}-{side}.jpg"


class Study(JsonFile):
    format_version: Literal[1] = 1
    id: _Name
    seed: int
    trials: Annotated[tuple[Trial, ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _has_distinct_trials(self) -> Self:
        if len({trial.id for trial in self.trials}) < len(self.trials):
            raise ValueError("two trials have the same id")
        return self

    @property
    def face_groups(self) -> list[str]:
        return list(dict.fromkeys(trial.face_group for trial in self.trials))


class Question(JsonFile):
    text: _Text
    options: tuple[_Text, ...] = ()
    """With none, the answer is free text. Any question may be left unanswered."""


class Wording(JsonFile):
    """All that a participant reads of the study, for its owner to edit. It must not mention morphs."""

    format_version: Literal[1] = 1
    title: _Text = "Face matching study"
    consent: tuple[_Text, ...] = (
        "You will see pairs of faces, and say for each whether both pictures show the same person.",
        "We record your answers, how long each takes, and what you choose to tell us about yourself. "
        "We do not record your name or your network address.",
        "Taking part is voluntary, and you may stop at any time. To have your answers deleted, give your "
        "participant code to the person who invited you.",
    )
    agreement: _Text = "I am 18 or older, have read this, and agree to take part."
    self_identification: Question
    instructions: _Text = "Do these pictures show the same person?"
    scale: Annotated[tuple[_Text, ...], Field(min_length=SCALE_POINTS, max_length=SCALE_POINTS)] = (
        "Sure they are the same",
        "Think they are the same",
        "Do not know",
        "Think they are different",
        "Sure they are different",
    )
    questionnaire: Annotated[tuple[Question, ...], Field(min_length=1)] = (
        Question(text="How old are you?", options=("18-29", "30-39", "40-49", "50-59", "60 or older")),
        Question(text="What is your gender?", options=("Female", "Male", "Another")),
        Question(text="Have you lived in this country all your life?", options=("Yes", "No")),
        Question(text="Is comparing faces part of your work?", options=("Yes", "No")),
        Question(text="Did you notice anything about the pictures, or have any trouble?"),
    )
    thanks: _Text = "Thank you for taking part. Your answers are saved."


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
