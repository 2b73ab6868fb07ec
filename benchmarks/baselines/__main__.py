"""Write the tables of docs/models/baselines.md: `python -m benchmarks.baselines --help`."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.baselines import liveness, morphs
from benchmarks.baselines.bench import Bench
from bonaface.errors import BonafaceError, UsageError
from bonaface.files import write_atomically
from bonaface.training.baselines import score_files

_TABLES = {
    "london": morphs.london_table,
    "nuaa": liveness.nuaa_table,
    "resnet50": morphs.resnet50_table,
    "retraining": liveness.retraining_table,
    "demorphing": morphs.demorphing_table,
}
_CURVES = "resnet50-curves.png"


def compare(
    data: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="Holds portraits, london, lfw and nuaa.")
    ],
    work: Annotated[Path, typer.Option(metavar="DIR", help="Keeps photos, models and scores for next time.")],
    page: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Also put the tables in this page.")
    ] = None,
    table: Annotated[list[str] | None, typer.Option(help=f"Only these, of {', '.join(_TABLES)}.")] = None,
    workers: Annotated[int | None, typer.Option(min=1)] = None,
) -> None:
    """Train every method on the same data, and measure it."""
    if unknown := set(table or ()) - set(_TABLES):
        raise UsageError(f"There is no table '{unknown.pop()}'. Choose from: {', '.join(_TABLES)}.")
    bench = Bench(data, work, workers)
    for name in table or _TABLES:
        text = _TABLES[name](bench)
        typer.echo(text)
        if page:
            write_atomically(page, with_table(page.read_text(encoding="utf-8"), name, text))
        if page and name == "resnet50":
            curves = morphs.resnet50_on_blends(bench) / score_files.CURVES_PICTURE
            write_atomically(page.with_name(_CURVES), curves.read_bytes())


def with_table(page: str, name: str, table: str) -> str:
    opening, closing = f"<!-- table: {name} -->\n", "<!-- end -->"
    before, _, rest = page.partition(opening)
    if closing not in rest:
        raise UsageError(f"The page lacks the lines {opening.strip()} and {closing}, between which it goes.")
    return before + opening + table + rest[rest.index(closing) :]


if __name__ == "__main__":
    try:
        typer.run(compare)
    except BonafaceError as error:
        raise SystemExit(f"Error: {error}") from None
