"""`bonaface serve`: the checks over HTTP, with pages for officers."""

from pathlib import Path
from typing import Annotated

import typer

from bonaface.cli.listening import AllowHttp, Certificate, Host, Key, Port, Token
from bonaface.cli.options import Detector, LivenessDetector, ProfileName
from bonaface.errors import UsageError, require

_MOST_RETENTION_DAYS = 36500


def register(app: typer.Typer) -> None:
    app.command()(serve)


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    profile: ProfileName = "default",
    detector: Detector = None,
    liveness_detector: LivenessDetector = "liveness",
    queue: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep cases for review here. Otherwise nothing is stored."),
    ] = None,
    retention_days: Annotated[
        float | None,
        typer.Option(metavar="DAYS", help="Delete cases after this long: 30 at first, then as last given."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Worker processes: one per core, four at most.")
    ] = None,
    backlog: Annotated[
        int, typer.Option(min=0, metavar="N", help="Requests that may wait for a worker.")
    ] = 64,
    max_upload_mb: Annotated[int, typer.Option(min=1, metavar="MB", help="The limit for one request.")] = 100,
    token: Token = None,
    certificate: Certificate = None,
    key: Key = None,
    allow_http: AllowHttp = False,
) -> None:
    """Serve the checks over HTTP, with pages for officers and for a camera."""
    require("fastapi", "prometheus_client", "python_multipart", "uvicorn", extra="server")
    if retention_days is not None and not (queue and 0 < retention_days <= _MOST_RETENTION_DAYS):
        raise UsageError(
            f"--retention-days needs --queue, and a value above 0, up to {_MOST_RETENTION_DAYS}."
        )
    from bonaface.batch.pools import default_workers
    from bonaface.screening.screener import Screener
    from bonaface.server.app import create_app, open_service
    from bonaface.web import listening

    address = listening.Address(host, port, token, certificate, key, allow_http)
    with open_service(
        Screener(profile, detector, liveness_detector=liveness_detector),
        workers=workers or default_workers(),
        backlog=backlog,
        max_held_bytes=10 * max_upload_mb * 2**20,
        queue=queue,
        retention_days=retention_days,
        has_token=token is not None,
    ) as service:
        listening.serve(create_app(service), address, max_body_bytes=max_upload_mb * 2**20)
