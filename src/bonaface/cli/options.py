"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print JSON to standard output, and nothing else.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a self-contained HTML report.")]
ProfileName = Annotated[
    str, typer.Option("--profile", metavar="NAME|FILE", help="default, enrolment, or a file from calibrate.")
]
Detector = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="A detector from 'bonaface train', in place of the shipped one."),
]
LivenessDetector = Annotated[
    str, typer.Option(metavar="DIR|none", help="Another liveness detector for live captures, or none.")
]
Register = Annotated[
    Path | None, typer.Option("--register", metavar="DIR", help="Search this register for each photo's face.")
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Workers = Annotated[int, typer.Option(min=1, help="Worker processes, one core each.")]
