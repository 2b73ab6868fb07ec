"""The routes by which a back end opens verifications and reads their results."""

from fastapi import APIRouter, HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool

from bonaface.server.access import Calling
from bonaface.server.schemas import refusals
from bonaface.server.service import Shared
from bonaface.server.store.verifications import UnknownVerificationError
from bonaface.server.uploads import REFERENCE, SUBJECT, Form
from bonaface.server.verification_records import OpenedVerification, VerificationView
from bonaface.server.verifications.flow import Flow

router = APIRouter(prefix="/v1/verifications", responses=refusals(403, 404, 422))

_FORM = Form(
    {},
    {"photo": "The document photo. Without it, the applicant photographs their document."},
    REFERENCE
    | SUBJECT
    | {"keep_photo": "`true` keeps the document photo for you to fetch, also once it is done."},
)


@router.post(
    "",
    summary="Open a verification",
    status_code=201,
    openapi_extra=_FORM.openapi,
    responses=refusals(400, 413, 415, 503),
)
async def open_verification(request: Request, service: Shared) -> OpenedVerification:
    """Send the applicant to `url`. It expires, and opens nothing else."""
    if request.query_params:
        raise HTTPException(422, "This takes no options in its address. Send the fields as a form.")
    async with service.receiving(request, _FORM) as (uploads, texts):
        if (keep_photo := texts.get("keep_photo", "false").lower()) not in ("true", "false"):
            raise HTTPException(422, "'keep_photo' is true or false.")
        photo, reference, subject = uploads.get("photo"), texts.get("reference"), texts.get("subject")
        opened, link, problems = await Flow(service).open(
            photo, reference, subject, keep_photo=keep_photo == "true"
        )
    view = await run_in_threadpool(service.verifications.view, opened.id)
    base = service.settings.public_url or str(request.base_url)
    return OpenedVerification(**dict(view), url=f"{base.rstrip('/')}/verify/{link}", problems=problems)


@router.get("/{id}", summary="Show a verification")
def show_verification(id: str, service: Shared) -> VerificationView:
    """Trust `result.outcome` from here or from a webhook, and never what an applicant's browser says."""
    return service.verifications.view(id)


@router.get(
    "/{id}/photo",
    summary="Download the document photo",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
def download_photo(id: str, service: Shared) -> Response:
    """Only of a verification that was opened with `keep_photo`."""
    kept = service.verifications.get(id).keep_photo and service.verifications.pictures(id, "photo")
    if not kept:
        raise UnknownVerificationError
    saved = {"Content-Disposition": "attachment"}  # A browser must never show it: it could be anything.
    return Response(kept[0].content, headers=saved, media_type="application/octet-stream")


@router.delete("/{id}", summary="Erase a verification", status_code=204)
def erase_verification(id: str, service: Shared, caller: Calling) -> None:
    """Its link stops working, and its pictures, result and case are deleted."""
    service.verifications.delete(id, account=caller.account)
