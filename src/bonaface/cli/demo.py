"""`bonaface demo`: check two public-domain portraits and a morph of them."""

from pathlib import Path
from typing import Annotated

import typer

from bonaface.cli.check import check
from bonaface.cli.figures import tell


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the photos and the report go.")] = Path(
        "bonaface-demo"
    ),
) -> None:
    """Check two public-domain portraits and a morph of them, and write a report."""
    from bonaface.synthesis.demo import write_demo_photos
    from bonaface.synthesis.demo_set import write_demo_set
    from bonaface.synthesis.single import read_contributor

    photos = write_demo_photos(out)
    typer.echo(
        "Checking two genuine portraits, the second with a small face, and a morph of them.\n", err=True
    )
    try:
        check([str(photo) for photo in photos], report=out / "report.html", workers=1)
    except typer.Exit as end:
        if end.exit_code > 1:  # The morph is meant to be sent for review.
            raise
    write_demo_set(out / "set", *map(read_contributor, photos[:2]))
    tell(f"A small data set, for the manual's examples: {out / 'set'}")
