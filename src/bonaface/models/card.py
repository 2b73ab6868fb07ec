"""The description stored with each trained model: its weights, its threshold and where both came from."""

import hashlib
from pathlib import Path
from typing import Literal

from bonaface.errors import ModelError
from bonaface.json_files import Fraction, JsonFile

SHIPPED = Path(__file__).parent / "shipped"
CARD_FILE = "model.json"

Task = Literal["morph", "differential", "liveness", "matcher"]


class CardMethod(JsonFile, extra="ignore"):
    """As much of any card as it takes to choose its loader."""

    method: str


class ModelCard(JsonFile):
    """`model.json` in a model's folder. A method that needs more settings subclasses this."""

    format_version: Literal[1] = 1
    name: str
    task: Task
    method: str
    threshold: Fraction
    false_alarm_rate: Fraction
    """The rate that the threshold was chosen for."""
    chosen_on: str
    trained_on: str
    licence: str = "unspecified"
    files: dict[str, str]
    """The SHA-256 of each weights file in the folder."""

    @property
    def identity(self) -> str:
        """The name that findings carry. It changes whenever the weights do."""
        digest = sha256("".join(self.files[name] for name in sorted(self.files)).encode())
        return f"{self.name}@{digest[:12]}"

    def weights(self, folder: Path, name: str) -> bytes:
        """Read one weights file and refuse it if it is not the one that this card describes."""
        if name not in self.files or Path(name).name != name:
            raise ModelError(f"{folder / CARD_FILE} does not list the weights file {name}.")
        return read_checked(folder / name, self.files[name], remedy="Restore, reinstall or retrain it.")


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_checked(path: Path, digest: str, *, remedy: str) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ModelError(f"The model file {path} cannot be read: {error.strerror}. {remedy}") from error
    if sha256(content) != digest:
        raise ModelError(f"The model file {path} is damaged: its SHA-256 is not the expected one. {remedy}")
    return content
