"""The officers' pages. Each works through the API, and loads nothing from elsewhere."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse, HTMLResponse
from jinja2 import Environment, PackageLoader

from bonaface import __version__
from bonaface.detectors.findings import score_labels
from bonaface.server.access import PAGES, Calling
from bonaface.server.cases import OTHER_REASON
from bonaface.server.service import Shared
from bonaface.web.assets import Assets

router = APIRouter(include_in_schema=False)

_templates = Environment(loader=PackageLoader("bonaface.server"), autoescape=True)
_assets = Assets(Path(__file__).with_name("static"))


def render(page: str, **values: Any) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(f"{page}.html").render(page=page, **values))


@router.get("/static/{name}")
async def asset(name: str) -> FileResponse:
    return _assets.response(name)


def _page(name: str) -> Callable[[Request, Shared, Calling], HTMLResponse]:
    def show(request: Request, service: Shared, caller: Calling) -> HTMLResponse:
        return render(
            name,
            caller=caller,
            base_url=request.base_url,
            api=request.app.openapi(),
            profile=service.screener.profile.name,
            retention_days=service.queue and service.queue.retention_days(),
            limit_mb=f"{service.settings.max_upload_bytes / 2**20:g}",
            findings=score_labels() | {OTHER_REASON: "A reason without a score"},
            version=__version__,
        )

    return show


for _name, _path in PAGES.items():
    router.add_api_route(_path, _page(_name))
