"""The base of the small JSON files that describe profiles, models and studies."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bonaface.errors import UsageError
from bonaface.files import write_atomically

MAX_BYTES = 16 * 2**20

Fraction = Annotated[float, Field(ge=0, le=1)]


class JsonFile(BaseModel):
    """Immutable, and strict about unknown keys: a misspelt setting must not be ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            if path.stat().st_size > MAX_BYTES:
                raise UsageError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MB.")
            return cls.model_validate_json(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise UsageError(f"{path} cannot be read: {error.strerror}.") from error
        except UnicodeDecodeError as error:
            raise UsageError(f"{path} is not UTF-8 text.") from error
        except ValidationError as error:
            faults = error.errors()
            if any(fault["loc"] == ("format_version",) and fault["type"] != "missing" for fault in faults):
                raise UsageError(f"{path} has a format version that this release cannot read.") from error
            causes = (f"{'.'.join(map(str, fault['loc'])) or 'file'}: {fault['msg']}" for fault in faults[:3])
            raise UsageError(f"{path} is not valid. {'; '.join(causes)}.") from error

    def write(self, path: Path) -> None:
        write_atomically(path, self.model_dump_json(indent=2) + "\n")
