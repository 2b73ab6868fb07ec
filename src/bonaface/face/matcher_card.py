"""The card of a face matcher."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from bonaface.models.card import ModelCard, Task, sha256
from bonaface.models.catalogue import DLIB, SFACE

MATCHER_CARD, MATCHER_FILE = "matcher.json", "matcher.onnx"

Kind = Literal["sface", "dlib", "arcface", "arcface-raw"]
"""A network of the catalogue, or a user's own, which takes values in [-1, 1] or raw ones."""

FETCHED = {"sface": SFACE, "dlib": DLIB}


class MatcherCard(ModelCard):
    """`matcher.json`. `threshold` is a similarity, and `false_alarm_rate` the false match rate."""

    format_version: Literal[2] = 2  # type: ignore[assignment]
    name: str = "matcher"
    task: Task = "matcher"
    method: Kind
    threshold: Annotated[float, Field(ge=-1, le=1)]
    trained_on: str = "unspecified"
    removed_direction: tuple[float, ...] = ()
    """A unit vector that is projected out of the network's output."""

    @property
    def identity(self) -> str:
        """The name that matches carry. It changes whenever the embeddings do."""
        digest = FETCHED[self.method].sha256 if self.method in FETCHED else self.files.get(MATCHER_FILE, "")
        if self.removed_direction:
            digest = sha256(f"{digest}{self.removed_direction}".encode())
        return identity_of(digest)

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, card: Any) -> Any:
        """Version 1 had other names for the method, the rate and the network's hash."""
        if not isinstance(card, dict):
            return card
        if "kind" in card and card.get("format_version", 1) == 1:
            names = {"kind": "method", "false_match_rate": "false_alarm_rate"}
            card = {names.get(name, name): value for name, value in card.items()} | {"format_version": 2}
            digest = card.pop("sha256", None)
            card["files"] = {} if card["method"] == "dlib" else {MATCHER_FILE: digest}
        return card


def identity_of(digest: str) -> str:
    return f"matcher@{digest[:12]}"
