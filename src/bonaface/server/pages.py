"""The pages. Each works through the API, and loads nothing from elsewhere."""

from collections.abc import Callable
from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse, HTMLResponse
from jinja2 import Environment, PackageLoader

from bonaface import __version__
from bonaface.server.service import Shared
from bonaface.web.assets import Assets

router = APIRouter(include_in_schema=False)

_templates = Environment(loader=PackageLoader("bonaface.server"), autoescape=True)
_assets = Assets(Path(__file__).with_name("static"))


@router.get("/static/{name}")
async def asset(name: str) -> FileResponse:
    return _assets.response(name)


def _page(name: str) -> Callable[[Request, Shared], HTMLResponse]:
    def render(request: Request, service: Shared) -> HTMLResponse:
        html = _templates.get_template(f"{name}.html").render(
            page=name,
            api=request.app.openapi(),
            profile=service.screener.profile.name,
            retention_days=service.queue and service.queue.retention_days,
            version=__version__,
        )
        return HTMLResponse(html)

    return render


for _path, _name in {"/": "check", "/camera": "camera", "/queue": "queue", "/docs": "docs"}.items():
    router.add_api_route(_path, _page(_name))
