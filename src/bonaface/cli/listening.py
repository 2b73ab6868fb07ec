"""The options of the commands that serve pages."""

from pathlib import Path
from typing import Annotated

import typer

Host = Annotated[
    str, typer.Option(metavar="ADDRESS", help="Any address but loopback needs a token and HTTPS.")
]
Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 picks a free port.")]
Token = Annotated[
    str | None,
    typer.Option(
        envvar="BONAFACE_TOKEN",
        metavar="SECRET",
        help="The access token. Prefer the variable: other users can read a command line.",
    ),
]
Certificate = Annotated[
    Path | None, typer.Option(metavar="FILE.pem", help="Serve HTTPS with this certificate.")
]
Key = Annotated[Path | None, typer.Option(metavar="FILE.pem", help="The certificate's private key.")]
AllowHttp = Annotated[
    bool,
    typer.Option(
        "--allow-http",
        envvar="BONAFACE_ALLOW_HTTP",
        help="Use plain HTTP beyond loopback, as behind a proxy that adds HTTPS.",
    ),
]
