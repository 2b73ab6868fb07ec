"""`bonaface serve`: the checks over HTTP, with pages for officers."""

import os
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from bonaface.cli.listening import AllowHttp, Certificate, Host, Key, Port, Token
from bonaface.cli.options import Detector, LivenessDetector, ProfileName, Register
from bonaface.errors import UsageError, require

_MOST_RETENTION_DAYS = 36500
_MOST_LINK_MINUTES = 30 * 24 * 60
_SPARED = "Undecided cases that keep their longer retention: {}. --erase-undecided shortens theirs too."

DatabaseUrl = Annotated[
    str | None,
    typer.Option(
        envvar="BONAFACE_DATABASE",
        metavar="URL",
        help="PostgreSQL, in place of --queue. Prefer the variable if it holds a password.",
    ),
]


def register(app: typer.Typer) -> None:
    app.command()(serve)


def require_server() -> None:
    web = ("fastapi", "httpx", "prometheus_client", "python_multipart", "uvicorn")
    require("alembic", "argon2", "babel", "sqlalchemy", *web, extra="server")


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    profile: ProfileName = "default",
    detector: Detector = None,
    liveness_detector: LivenessDetector = "liveness",
    register_folder: Register = None,
    queue: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep cases and accounts here. Otherwise nothing is stored."),
    ] = None,
    database: DatabaseUrl = None,
    retention_days: Annotated[
        float | None,
        typer.Option(metavar="DAYS", help="Delete cases after this long: 30 at first, then as last given."),
    ] = None,
    erase_undecided: Annotated[
        bool,
        typer.Option("--erase-undecided", help="Apply a shorter retention to the cases that wait, too."),
    ] = False,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Worker processes: one per core, four at most.")
    ] = None,
    backlog: Annotated[
        int, typer.Option(min=0, metavar="N", help="Requests that may wait for a worker.")
    ] = 64,
    max_upload_mb: Annotated[int, typer.Option(min=1, metavar="MB", help="The limit for one request.")] = 100,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where applicants reach the service, for their links.")
    ] = None,
    link_minutes: Annotated[
        float, typer.Option(metavar="MINUTES", help="How long an applicant's link works.")
    ] = 60,
    return_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where applicants go when they have finished.")
    ] = None,
    frame_origin: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ORIGIN", help="A site that may frame the applicant's page. Repeat it for more."
        ),
    ] = None,
    webhook: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Post verifications' results here, signed by BONAFACE_WEBHOOK_SECRET."
        ),
    ] = None,
    token: Token = None,
    certificate: Certificate = None,
    key: Key = None,
    allow_http: AllowHttp = False,
) -> None:
    """Serve the checks over HTTP, with pages for officers and applicants."""
    require_server()
    if retention_days is not None and not (
        (queue or database) and 0 < retention_days <= _MOST_RETENTION_DAYS
    ):
        raise UsageError(
            f"--retention-days needs --queue or --database, and more than 0, up to {_MOST_RETENTION_DAYS}."
        )
    if erase_undecided and retention_days is None:
        raise UsageError("--erase-undecided needs --retention-days.")
    if not 0 < link_minutes <= _MOST_LINK_MINUTES:
        raise UsageError(f"--link-minutes needs more than 0, up to {_MOST_LINK_MINUTES}.")
    if webhook and not (queue or database):
        raise UsageError("--webhook needs --queue or --database, so that a restart loses none.")
    from bonaface.batch.pools import default_workers
    from bonaface.screening.screener import Screener
    from bonaface.server import jobs
    from bonaface.server.app import create_app
    from bonaface.server.service import Service
    from bonaface.server.settings import Settings, Webhook
    from bonaface.server.store.database import open_database
    from bonaface.server.workers import Workers
    from bonaface.web.listening import Address, listen

    address = Address(host, port, token, certificate, key, allow_http)
    settings = Settings(
        token=token,
        max_upload_bytes=max_upload_mb * 2**20,
        link_s=link_minutes * 60,
        public_url=public_url,
        return_url=return_url,
        frame_origins=tuple(origin.removesuffix("/") for origin in frame_origin or ()),
        webhook=Webhook(webhook, os.environ.get("BONAFACE_WEBHOOK_SECRET", "")) if webhook else None,
        allow_http=allow_http,
    )
    screener = Screener(profile, detector, liveness_detector=liveness_detector, register=register_folder)
    with ExitStack() as stack:
        # The store comes last, so that a start that fails has changed nothing.
        run = stack.enter_context(listen(address))
        pool = Workers(workers or default_workers(), partial(jobs.prepare, screener), backlog=backlog)
        stack.enter_context(closing(pool)).start()
        service = Service(
            screener, pool, stack.enter_context(closing(open_database(queue, database))), settings
        )
        if service.queue and retention_days:
            spared = service.queue.set_retention(retention_days, erase_undecided=erase_undecided)
            if spared:
                typer.echo(_SPARED.format(spared), err=True)
        run(create_app(service))
