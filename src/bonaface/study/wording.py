"""All that a participant reads of a study, for its owner to edit."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bonaface.datasets import keyword
from bonaface.json_files import JsonFile
from bonaface.study.folder import SCALE_POINTS, Task, Text

WORDING_FILE = "wording.json"
ANOTHER_GROUP = "Another group"

_TERMS = (
    "We record your answers, how long each takes, and what you choose to tell us about yourself. "
    "We do not record your name or your network address.",
    "Taking part is voluntary, and you may stop at any time. To have your answers deleted, give your "
    "participant code to the person who invited you.",
)


class Question(JsonFile):
    text: Text
    options: tuple[Text, ...] = ()
    """With none, the answer is free text. Any question may be left unanswered."""


class GroupOption(JsonFile):
    text: Text
    face_group: Text | None
    """Whose faces are this participant's own. It is what gets recorded, so `text` can be reworded."""


class GroupQuestion(JsonFile):
    text: Text
    options: tuple[GroupOption | Text, ...] = ()
    """Bare text, the only kind in version 1, stands for the group of that name."""

    @model_validator(mode="after")
    def _has_distinct_options(self) -> Self:
        texts = [each.text for each in self.options if isinstance(each, GroupOption)]
        if len(set(texts)) < len(texts):
            raise ValueError("two options have the same text")
        return self

    @property
    def groups(self) -> dict[str, str]:
        """The participant group that each option's text stands for."""
        return dict(
            (each, each) if isinstance(each, str) else (each.text, each.face_group or each.text)
            for each in self.options
        )

    @property
    def shown(self) -> Question:
        return Question(text=self.text, options=tuple(self.groups))

    def fault(self, face_groups: Sequence[str]) -> str | None:
        """What would keep the analysis from telling whose faces are a participant's own, if anything."""
        known, offered = {*map(keyword, face_groups)}, {*map(keyword, self.groups.values())}
        stated = [each.face_group for each in self.options if isinstance(each, GroupOption)]
        lacking = [name for name in face_groups if keyword(name) not in offered]
        bare = [each for each in self.options if isinstance(each, str) and keyword(each) not in known]
        if strange := [name for name in stated if name and keyword(name) not in known]:
            return f"there is no face group {strange[0]!r}. There are: {', '.join(face_groups)}"
        if lacking and len(face_groups) > 1 and set(bare) - {ANOTHER_GROUP}:
            return (
                f"no option of self_identification stands for the face group {lacking[0]!r}. Write each as "
                '{"text": "What people read", "face_group": "Its name"}, with null for no face group'
            )
        return None


class Training(JsonFile):
    """Paragraphs to read between the parts of a training study."""

    tips: tuple[Text, ...] = (
        "Next comes some training. A morph is made by laying two faces over each other, which can leave "
        "traces.",
        "Look for doubled or blurred edges at the irises, nostrils and lips, for faint second eyebrows, and "
        "for skin that is smoother than in a real photo.",
        "After each face you will be told whether it was a morph.",
    )
    control: tuple[Text, ...] = ("That was the first of three parts. The second is like it.",)
    after: tuple[Text, ...] = ("Now comes the last part. It is like the first, with other faces.",)


class Wording(JsonFile):
    """The defaults are for the matching task, where nothing may mention morphs."""

    format_version: Literal[1, 2] = 2
    title: Text = "Face matching study"
    consent: tuple[Text, ...] = (
        "You will see pairs of faces, and say for each whether both pictures show the same person.",
        *_TERMS,
    )
    agreement: Text = "I am 18 or older, have read this, and agree to take part."
    self_identification: GroupQuestion
    instructions: Text = "Do these pictures show the same person?"
    scale: Annotated[tuple[Text, ...], Field(min_length=SCALE_POINTS, max_length=SCALE_POINTS)] = (
        "Sure they are the same",
        "Think they are the same",
        "Do not know",
        "Think they are different",
        "Sure they are different",
    )
    training: Training | None = None
    questionnaire: Annotated[tuple[Question, ...], Field(min_length=1)] = (
        Question(text="How old are you?", options=("18-29", "30-39", "40-49", "50-59", "60 or older")),
        Question(text="What is your gender?", options=("Female", "Male", "Another")),
        Question(text="Have you lived in this country all your life?", options=("Yes", "No")),
        Question(text="Is comparing faces part of your work?", options=("Yes", "No")),
        Question(text="Did you notice anything about the pictures, or have any trouble?"),
    )
    thanks: Text = "Thank you for taking part. Your answers are saved."


def default_wording(task: Task, groups: Sequence[str]) -> Wording:
    """What a new study starts with. Without `groups`, participants name their own."""
    question = GroupQuestion(text="Which group do you see yourself as part of?")
    if groups:
        options = [GroupOption(text=name, face_group=name) for name in groups if name != ANOTHER_GROUP]
        question = GroupQuestion(
            text="Which of these describes you best?",
            options=(*options, GroupOption(text=ANOTHER_GROUP, face_group=None)),
        )
    if task == "matching":
        return Wording(self_identification=question)
    return Wording(
        title="Morph detection study",
        consent=(
            "You will see faces one at a time, and say for each whether it is a real photo of one person, "
            "or a morph: a blend of two people made by computer.",
            *_TERMS,
        ),
        self_identification=question,
        instructions="Is this face a morph?",
        scale=(
            "Sure it is real",
            "Think it is real",
            "Do not know",
            "Think it is a morph",
            "Sure it is a morph",
        ),
        training=Training() if task == "training" else None,
    )
