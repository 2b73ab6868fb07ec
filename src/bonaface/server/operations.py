"""The routes for load balancers and monitoring."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from bonaface import __version__
from bonaface.server.access import Calling
from bonaface.server.cases import Selection
from bonaface.server.schemas import Health
from bonaface.server.service import Shared
from bonaface.server.store.database import StoreError

router = APIRouter()


@router.get(
    "/health",
    summary="Say whether the service works",
    response_model_exclude_none=True,
    responses={503: {"model": Health, "description": "The store cannot be used."}},
)
def health(service: Shared, caller: Calling, response: Response) -> Health:
    """It answers once the workers have loaded their models. Without a secret, it gives only `status`."""
    try:
        answer = Health(status="ok" if not service.queue or service.queue.is_whole() else "degraded")
    except StoreError:
        answer, response.status_code = Health(status="unavailable"), 503
    if caller.rights:
        answer.version, answer.profile = __version__, service.screener.profile.name
        answer.workers, answer.queue = service.workers.count, service.queue is not None
    return answer


@router.get(
    "/metrics",
    summary="Give Prometheus metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}},
)
def metrics(service: Shared) -> Response:
    """Requests, times, outcomes, scores and waiting work."""
    service.metrics.jobs.set(service.workers.jobs)
    service.metrics.webhooks.set(service.verifications.waiting_webhooks())
    if service.queue:
        service.metrics.open_cases.set(service.queue.page(Selection(limit=1)).total)
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)
