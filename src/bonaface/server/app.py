"""Putting the web app together."""

import logging

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from bonaface import __version__
from bonaface.errors import BonafaceError, InputError
from bonaface.server import operations, pages, review, sign_in, verbs
from bonaface.server.access import Access
from bonaface.server.metrics import Measured
from bonaface.server.service import Service
from bonaface.server.store.database import StoreError, UnreachableError
from bonaface.server.store.queue import AlreadyDecidedError, UnknownCaseError
from bonaface.server.store.verifications import ChangedMeanwhileError, UnknownVerificationError
from bonaface.server.upkeep import upkeep
from bonaface.server.verifications import applicant, back_end
from bonaface.web.guards import Guards, refusal

ROUTERS = [each.router for each in (verbs, back_end, applicant, review, operations, pages, sign_in)]

_DESCRIPTION = (
    "Checks for face morphs and presentation attacks. A higher score always means attack. "
    "Send an API key, or the service's access token, as 'Authorization: Bearer SECRET'."
)
_STATUSES = {
    UnknownCaseError: 404,
    UnknownVerificationError: 404,
    AlreadyDecidedError: 409,
    ChangedMeanwhileError: 409,
    InputError: 422,
    UnreachableError: 503,
    StoreError: 507,
}
_log = logging.getLogger(__name__)


def create_app(service: Service) -> ASGIApp:
    """Return the routes, behind the guards and the rules of access."""
    app = FastAPI(
        title="bonaface",
        version=__version__,
        description=_DESCRIPTION,
        lifespan=upkeep,
        docs_url=None,  # FastAPI's own pages load their scripts from another site.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    for router in ROUTERS:
        app.include_router(router)
    for kind in (BonafaceError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(Measured, metrics=service.metrics)
    settings = service.settings
    return Guards(
        Access(app, service),
        local_only=settings.token is None,
        max_body_bytes=settings.max_upload_bytes,
        frameable=("/verify/",),
    )


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):  # FastAPI's own answer would repeat the input.
        causes = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors()[:3])
        return refusal(422, f"The request is not valid. {'; '.join(causes)}.")
    if isinstance(error, ClientDisconnect):
        return refusal(400, "The upload is cut off.")
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
    if status in (500, 507):
        _log.error("%s", error)
    is_applicants = status >= 500 and request.scope["path"].startswith("/verify/")
    cause = "The service has a fault. Try again later." if is_applicants else str(error)
    return refusal(status, cause, {"Retry-After": "2"} if status == 503 else None)
