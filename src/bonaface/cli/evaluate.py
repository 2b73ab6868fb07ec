"""`bonaface evaluate`: error rates from a score file."""

from pathlib import Path
from typing import Annotated

import typer

from bonaface.cli import batches
from bonaface.cli.display import with_progress
from bonaface.cli.figures import Export, check_outputs, print_notes, print_sheets, rate, tell
from bonaface.cli.options import Json, Report, Seed
from bonaface.errors import TableError, UsageError, require_analysis
from bonaface.evaluation.choices import Criterion, HigherIs, Terms
from bonaface.terminal import printable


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
    at: Annotated[
        list[float] | None,
        typer.Option(metavar="T", help="Also tabulate this threshold. Repeatable; by default 0.3, 0.5, 0.7."),
    ] = None,
    by_quality: Annotated[
        bool,
        typer.Option("--by-quality", help="Measure the photos, and give the rates by blur, pose and more."),
    ] = False,
    seed: Seed = 0,
    workers: batches.Workers = None,
    as_json: Json = False,
    report: Report = None,
    export: Export = None,
    pictures: Annotated[
        bool, typer.Option("--pictures", help="Put the worst errors' faces in the report.")
    ] = False,
) -> None:
    """Measure a detector to the ISO standards, from its scores.

    With several files of the same inputs, each further detector is tested against the first.
    """
    require_analysis()
    import json

    from bonaface.datasets.scores import read_score_lists
    from bonaface.evaluation import error_rates, significance
    from bonaface.reports.evaluation_sheets import (
        details,
        paired_sheet,
        short_names,
        summary,
        threshold_sentence,
    )

    if not scores and not lists:
        raise UsageError("Give a score file, or two lists with --lists BONA_FIDE ATTACK.")
    if lists and by:
        raise UsageError("Plain lists have no columns to group --by.")
    sources: list[error_rates.ScoreSource] = [*(scores or ()), *([read_score_lists(*lists)] if lists else ())]
    if dev and len(dev) not in (1, len(sources)):
        raise UsageError("Give --dev once, or once for each score file.")
    check_outputs(report, export, "evaluation")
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
            at=at or (),
            by_quality=by_quality,
            seed=seed,
            workers=workers,
            progress=with_progress,
        )
        for place, source in enumerate(sources)
    ]
    first, names = results[0], short_names(results)
    records, tests = [result.to_dict() for result in results], []
    for result, name, record in list(zip(results, names, records, strict=True))[1:]:
        try:
            test = significance.paired_test(first, result, seed=seed)
        except TableError as error:
            tell(f"Note: There is no paired test. {error}")
        else:
            record["paired_test"] = test.to_dict()
            tests.append(paired_sheet(test, first, [names[0], name]))
    if not as_json:
        print_sheets([summary(results), *tests])
    for result, record in zip(results, records, strict=True):
        if as_json:
            typer.echo(json.dumps(record))
        else:
            typer.echo(printable(f"{result.name}: {threshold_sentence(result)}") + "\n")
            print_sheets(details(result))
        print_notes(result.notes, as_json=as_json)
    if report or export:
        from bonaface.reports.evaluation import export_evaluations, write_evaluation_report
    if report:
        write_evaluation_report(report, results, tests, pictures=pictures)
        tell(f"Report: {report}")
    if export:
        export_evaluations(export, results, tests)
        tell(f"Figures and tables: {export}")
