"""Scripts and style sheets, sent with their right media types on every system."""

from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.responses import FileResponse

from bonaface.reports.page import STYLE

# `mimetypes` would ask Windows's registry, where a script is often text/plain. No browser runs that.
_MEDIA_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript"}


class Assets:
    """The files in `folder`, with `common.js`, `common.css` and the reports' `style.css`."""

    def __init__(self, folder: Path) -> None:
        files = [*Path(__file__).with_name("static").iterdir(), *folder.iterdir()]
        self._files = {"style.css": STYLE} | {
            file.name: file for file in files if file.suffix in _MEDIA_TYPES
        }

    def response(self, name: str) -> FileResponse:
        """Send the file of this name, or raise a 404."""
        if name not in self._files:
            raise HTTPException(404, "There is no such page.")
        return FileResponse(self._files[name], media_type=_MEDIA_TYPES[self._files[name].suffix])
