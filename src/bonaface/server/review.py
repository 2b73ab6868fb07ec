"""The routes of the review queue."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse

from bonaface.server import export
from bonaface.server.cases import Case, CasePage, Decision, Ruling
from bonaface.server.queue import ReviewQueue
from bonaface.server.schemas import Explanation, refusals
from bonaface.server.service import Shared
from bonaface.web.local_users import is_own_user

router = APIRouter(prefix="/v1/queue", responses=refusals(403, 404, 422))


def _queue(request: Request, service: Shared) -> ReviewQueue:
    if service.queue is None:
        raise HTTPException(404, "The review queue is off. Start the service with --queue DIR.")
    # The database's permissions would mean little if anybody on the machine could ask for its content.
    if not (service.has_token or is_own_user(request.scope)):
        raise HTTPException(
            403,
            "Without BONAFACE_TOKEN, the queue opens only on Linux, to the user who runs the service.",
        )
    return service.queue


Queue = Annotated[ReviewQueue, Depends(_queue)]


def _download(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


@router.get("/cases", summary="List cases")
def list_cases(
    queue: Queue,
    state: Literal["open", "decided"] = "open",
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> CasePage:
    """Open cases come oldest first, decided ones newest first."""
    return queue.page(decided=state == "decided", offset=offset, limit=limit)


@router.get("/cases/{id}", summary="Show a case")
def show_case(id: str, queue: Queue) -> Case:
    """The caller of a check can ask here what the officer decided."""
    return queue.case(id)


@router.delete("/cases/{id}", summary="Erase a case", status_code=204)
def erase_case(id: str, queue: Queue) -> None:
    """Does now what the end of the retention period would do."""
    queue.delete(id)


@router.get("/cases/{id}/explanation", summary="Show a case's pictures")
def explain_case(id: str, queue: Queue) -> Explanation:
    """What `explain` would have added to the result."""
    return Explanation.of(queue.case(id).result, queue.explanation(id))


@router.get(
    "/cases/{id}/uploads/{field}", summary="Download an upload", **_download("application/octet-stream")
)
def download_upload(id: str, field: Literal["photo", "live"], queue: Queue) -> Response:
    """The file as it was sent."""
    content = queue.file(id, field)
    # A browser must save it and never show it: it could be anything.
    saved = {"Content-Disposition": f'attachment; filename="{queue.case(id).file_name(field)}"'}
    return Response(content, headers=saved, media_type="application/octet-stream")


@router.post("/cases/{id}/decisions", summary="Decide a case", status_code=201, responses=refusals(400, 409))
def decide_case(id: str, ruling: Ruling, queue: Queue) -> Decision:
    """Decisions are only ever added. A correction names the decision that it replaces."""
    return queue.decide(id, ruling)


@router.get("/audit.csv", summary="Download the audit trail", **_download("text/csv"))
def download_audit_trail(queue: Queue) -> Response:
    """Every decision, with the versions of the models that sent its case to review."""
    return StreamingResponse(export.audit_table(queue), media_type="text/csv")


@router.get("/export.zip", summary="Download a training set", **_download("application/zip"))
def download_training_set(queue: Queue) -> Response:
    """The decided uploads, with the manifests `morph.csv` and `liveness.csv` for `bonaface train`."""
    return StreamingResponse(export.training_set(queue), media_type="application/zip")
