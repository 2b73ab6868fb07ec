"""The routes of the review queue."""

from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi.responses import StreamingResponse

from bonaface.server import export
from bonaface.server.access import Calling
from bonaface.server.cases import Case, CasePage, OfficerDecision, Ruling, Selection, Summary
from bonaface.server.schemas import Explanation, refusals
from bonaface.server.service import Shared
from bonaface.server.store.queue import ReviewQueue

router = APIRouter(prefix="/v1/queue", responses=refusals(403, 404, 422))


async def _queue(service: Shared) -> ReviewQueue:
    if service.queue is None:
        raise HTTPException(404, "The review queue is off. Start the service with --queue DIR.")
    return service.queue


Queue = Annotated[ReviewQueue, Depends(_queue)]


def _download(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


@router.get("/cases", summary="List cases")
def list_cases(queue: Queue, selection: Annotated[Selection, Query()]) -> CasePage:
    """A page of the cases that fit all the filters."""
    return queue.page(selection)


@router.get("/summary", summary="Sum up the queue")
def summarise(queue: Queue) -> Summary:
    """The backlog and its age, and how often officers overturned each finding."""
    return queue.summary()


@router.get("/cases/{id}", summary="Show a case")
def show_case(id: str, queue: Queue) -> Case:
    """The caller of a check can ask here what the officer decided."""
    return queue.case(id)


@router.delete("/cases/{id}", summary="Erase a case", status_code=204)
def erase_case(id: str, queue: Queue, caller: Calling) -> None:
    """Does now what the end of the retention period would do, and notes that in the audit trail."""
    queue.delete(id, account=caller.account)


@router.put("/cases/{id}/viewers", summary="Say that you have a case open")
def view_case(id: str, queue: Queue, caller: Calling) -> list[str]:
    """It counts for a minute, so repeat it. The answer names the others who have the case open."""
    return queue.note_viewer(id, caller.account or "local")


@router.delete("/cases/{id}/viewers", summary="Say that you have left a case", status_code=204)
def leave_case(id: str, queue: Queue, caller: Calling) -> None:
    """Colleagues no longer see your name on it."""
    queue.note_viewer(id, caller.account or "local", present=False)


@router.get("/cases/{id}/explanation", summary="Show a case's pictures")
def explain_case(id: str, queue: Queue) -> Explanation:
    """What `explain` would have added to the result."""
    return queue.explanation(id)


@router.get(
    "/cases/{id}/uploads/{field}", summary="Download an upload", **_download("application/octet-stream")
)
def download_upload(
    id: str, field: Literal["photo", "live", "previous", "recording"], queue: Queue
) -> Response:
    """The file as it was sent."""
    content = queue.file(id, field)
    # A browser must save it and never show it: it could be anything.
    saved = {"Content-Disposition": f'attachment; filename="{queue.case(id).file_name(field)}"'}
    return Response(content, headers=saved, media_type="application/octet-stream")


@router.post("/cases/{id}/decisions", summary="Decide a case", status_code=201, responses=refusals(400, 409))
def decide_case(id: str, ruling: Ruling, queue: Queue, caller: Calling) -> OfficerDecision:
    """Decisions are only ever added. A correction names the decision that it replaces."""
    if caller.role:
        ruling = ruling.model_copy(update={"officer": caller.account})
    return queue.decide(id, ruling, account=caller.account)


@router.get("/audit.csv", summary="Download the audit trail", **_download("text/csv"))
def download_audit_trail(queue: Queue) -> Response:
    """Every decision, with the versions of the models behind its case, and every erasure on request."""
    return _streamed(export.audit_table(queue), "text/csv")


@router.get("/export.zip", summary="Download a training set", **_download("application/zip"))
def download_training_set(queue: Queue) -> Response:
    """The decided uploads, with the manifests `morph.csv` and `liveness.csv` for `bonaface train`."""
    return _streamed(export.training_set(queue), "application/zip")


def _streamed(parts: Iterator[str | bytes], media_type: str) -> Response:
    """The first part is made before the status is sent, so that a store that is gone gets no 200."""
    return StreamingResponse(chain([next(parts)], parts), media_type=media_type)
