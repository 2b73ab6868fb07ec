"""Reading uploaded files. They stay in memory: a face must not reach a temporary file."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from starlette.datastructures import Headers, UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser

from bonaface.server.jobs import Upload

LONGEST_TEXT = 200
REFERENCE = {"reference": "Your own name for the applicant, by which officers can find the case."}
SUBJECT = {"subject": "Who the applicant claims to be in the register."}


class Sent(NamedTuple):
    """A form's content, by field name."""

    uploads: dict[str, Upload]
    texts: dict[str, str]


class _MemoryParser(MultiPartParser):
    spool_max_size = 0  # To a SpooledTemporaryFile, this means never to move to disk.
    finished = False

    def on_end(self) -> None:
        self.finished = True


@dataclass(frozen=True, slots=True)
class Form:
    """The files and the optional texts that an endpoint takes, by field name, each with its description."""

    required: Mapping[str, str]
    optional: Mapping[str, str] = field(default_factory=dict)
    texts: Mapping[str, str] = field(default_factory=dict)
    series: str | None = None
    """A field that may be repeated. Its files are read as `NAME 0`, `NAME 1` and so on."""

    @property
    def openapi(self) -> dict[str, Any]:
        properties: dict[str, Any] = {
            name: {"type": "string", "format": "binary", "description": description}
            for name, description in {**self.required, **self.optional}.items()
        }
        for name, description in self.texts.items():
            properties[name] = {"type": "string", "maxLength": LONGEST_TEXT, "description": description}
        schema = {"type": "object", "properties": properties, "required": list(self.required)}
        return {
            "requestBody": {
                "required": bool(self.required),
                "content": {"multipart/form-data": {"schema": schema}},
            }
        }

    async def read(self, headers: Headers, body: AsyncGenerator[bytes]) -> Sent:
        files, series, texts = list[tuple[str, Upload]](), list[tuple[str, Upload]](), dict[str, str]()
        for name, part in await self._parts(headers, body):
            if name in self.texts:
                if isinstance(part, UploadFile) or len(part) > LONGEST_TEXT or name in texts:
                    raise HTTPException(422, f"'{name}' is one text of up to {LONGEST_TEXT} characters.")
                texts[name] = part
                continue
            if not isinstance(part, UploadFile):
                cause = (
                    f"The field '{name[:50]}' has no file name, so it is text. No path or URL is ever opened."
                )
                raise HTTPException(422, f"{cause} {self._advice}")
            with part.file as stream:
                if part.filename or part.size:  # Neither is how a browser's form says that none was chosen.
                    upload = Upload(part.filename or "", stream.read())
                    if name == self.series:
                        series.append((f"{name} {len(series)}", upload))
                    else:
                        files.append((name, upload))
        return Sent(self._by_field(files) | dict(series), texts)

    async def _parts(
        self, headers: Headers, body: AsyncGenerator[bytes]
    ) -> Sequence[tuple[str, str | UploadFile]]:
        kind = headers.get("content-type", "").lower()
        if not self.required and (not kind or kind.startswith("application/x-www-form-urlencoded")):
            return await _texts(body)  # This is what clients send when there is no file.
        if not kind.startswith("multipart/form-data"):
            raise HTTPException(415, f"The body is not multipart/form-data. {self._advice}")
        parser = _MemoryParser(
            headers, body, max_files=32 if self.series else 8, max_fields=8, max_part_size=2**20
        )
        try:
            parts = (await parser.parse()).multi_items()
        except MultiPartException as error:
            raise HTTPException(400, f"{error.message} {self._advice}") from error
        if not parser.finished:  # Otherwise a file that was cut off would just be absent.
            raise HTTPException(400, "The upload is cut off: the form's closing boundary is missing.")
        return parts

    def _by_field(self, files: list[tuple[str, Upload]]) -> dict[str, Upload]:
        """Refuse a file that would go unread: a misspelt `live` must not turn into a pass without it."""
        names = [name for name, _ in files]
        if not self.optional and len(files) == len(self.required) and set(names) != set(self.required):
            names = list(self.required)  # With no field to choose, names cannot change the answer.
        for name in names:
            if name not in self.required and name not in self.optional:
                raise HTTPException(422, f"The field '{name}' is unknown. {self._advice}")
            if names.count(name) > 1:
                raise HTTPException(422, f"The field '{name}' is given more than once. {self._advice}")
        for name in self.required:
            if name not in names:
                raise HTTPException(422, f"The field '{name}' is missing. {self._advice}")
        return {name: upload for name, (_, upload) in zip(names, files, strict=True)}

    @property
    def _advice(self) -> str:
        optional = "".join(f", and optionally as '{name}'" for name in self.optional)
        if not self.required:
            return f"The fields are {', '.join(map(repr, [*self.optional, *self.texts]))}."
        return f"Send a file as {' and as '.join(map(repr, self.required))}{optional}."


async def _texts(body: AsyncGenerator[bytes]) -> list[tuple[str, str]]:
    content = b"".join([chunk async for chunk in body])
    try:
        return parse_qsl(content.decode(), keep_blank_values=True, errors="strict", max_num_fields=8)
    except ValueError:
        raise HTTPException(400, "The body is not a form of a few fields in UTF-8.") from None
