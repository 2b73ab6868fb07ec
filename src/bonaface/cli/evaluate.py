"""`bonaface evaluate`: error rates from a score file."""

from pathlib import Path
from typing import Annotated

import typer

from bonaface.cli.display import printable
from bonaface.cli.figures import print_notes, print_sheets, rate, tell
from bonaface.cli.options import Json, Report, Seed
from bonaface.errors import UsageError
from bonaface.evaluation.choices import Criterion, HigherIs, Terms


def register(app: typer.Typer) -> None:
    app.command()(evaluate)


def evaluate(
    scores: Annotated[
        list[Path] | None, typer.Argument(metavar="SCORES...", help="Score files: ours, bob's or any CSV.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="T", help="By default the file's own, or else the EER's.")
    ] = None,
    higher_is: Annotated[
        HigherIs | None, typer.Option(help="By default attack; in bob's and pyeer's formats, bona-fide.")
    ] = None,
    dev: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Choose the threshold on this file. Give one per score file."),
    ] = None,
    choose: Annotated[Criterion | None, typer.Option(help="What to choose the threshold for.")] = None,
    target: Annotated[
        float | None, typer.Option(parser=rate, metavar="RATE", help="The rate for --choose, such as 1%.")
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Rates for each group. May be repeated.")
    ] = None,
    lists: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="BONA_FIDE ATTACK", help="Two plain lists of scores, as pyeer takes them."),
    ] = None,
    attack_label: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Which of two labels, such as 0 and 1, means attack.")
    ] = None,
    terms: Annotated[Terms | None, typer.Option(help="Say APCER/BPCER, MACER/BSCER or FMR/FNMR.")] = None,
    volume: Annotated[
        int, typer.Option(min=1, max=10**12, metavar="N", help="Photos, for the operating points.")
    ] = 1_000_000,
    prevalence: Annotated[
        float, typer.Option(parser=rate, metavar="RATE", help="The share of those that are attacks.")
    ] = 0.001,
    seed: Seed = 0,
    as_json: Json = False,
    report: Report = None,
    pictures: Annotated[
        bool, typer.Option("--pictures", help="Put the worst errors' faces in the report.")
    ] = False,
) -> None:
    """Measure a detector to the ISO standards, from its scores."""
    import json

    from bonaface.datasets.scores import read_score_lists
    from bonaface.evaluation import error_rates
    from bonaface.reports.evaluation_sheets import details, summary, threshold_sentence

    if not scores and not lists:
        raise UsageError("Give a score file, or two lists with --lists BONA_FIDE ATTACK.")
    if lists and by:
        raise UsageError("Plain lists have no columns to group --by.")
    sources: list[error_rates.ScoreSource] = [*(scores or ()), *([read_score_lists(*lists)] if lists else ())]
    if dev and len(dev) not in (1, len(sources)):
        raise UsageError("Give --dev once, or once for each score file.")
    if report:
        from bonaface.reports.page import check_report_path

        check_report_path(report)
    results = [
        error_rates.evaluate(
            source,
            threshold=threshold,
            higher_is=higher_is,
            dev=dev[place % len(dev)] if dev else None,
            choose=choose,
            target=target,
            by=by or (),
            attack_label=attack_label,
            terms=terms,
            volume=volume,
            prevalence=prevalence,
            seed=seed,
        )
        for place, source in enumerate(sources)
    ]
    if not as_json:
        print_sheets([summary(results)])
    for result in results:
        if as_json:
            typer.echo(json.dumps(result.to_dict()))
        else:
            typer.echo(printable(f"{result.name}: {threshold_sentence(result)}") + "\n")
            print_sheets(details(result))
        print_notes(result.notes, as_json=as_json)
    if report:
        from bonaface.reports.evaluation import write_evaluation_report

        write_evaluation_report(report, results, pictures=pictures)
        tell(f"Report: {report}")
