"""`bonaface study`: how well people, and the matcher, tell morphs from their contributors."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from bonaface.cli.display import with_progress
from bonaface.cli.figures import Export, check_outputs, print_notes, print_sheets, tell
from bonaface.cli.listening import AllowHttp, Certificate, Host, Key, Port, Token
from bonaface.cli.options import Json, Report, Seed
from bonaface.errors import require, require_analysis

if TYPE_CHECKING:
    from bonaface.reports.sheets import Sheet
    from bonaface.study.simulation import Design

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder from 'study build'.")]
Matcher = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="dlib (default), sface, a refit folder or an ONNX file."),
]
Effect = Annotated[
    float, typer.Option(min=0, max=0.45, metavar="AUC", help="How much lower AUC is on other groups' morphs.")
]
Participants = Annotated[int, typer.Option(min=2, max=10**5, metavar="N", help="In each group.")]
Pairs = Annotated[
    int | None,
    typer.Option(
        "--pairs", "--trials", min=1, metavar="N", help="By default 64, or the nearest that balances."
    ),
]
Auc = Annotated[float, typer.Option(metavar="AUC", help="The expected mean.")]


def register(app: typer.Typer) -> None:
    study = typer.Typer(help="Measure how well people, and the matcher, resist morphs.", no_args_is_help=True)
    for command in (build, run, analyse, match, power, simulate):
        study.command()(command)
    app.add_typer(study, name="study")


def build(
    manifest: Annotated[
        Path, typer.Argument(help="Photos with subject, group, gender and age; or a folder.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")] = Path("study"),
    task: Annotated[
        Literal["matching", "detection", "training"],
        typer.Option(help="Same person?; Is this a morph?; or the latter before and after training."),
    ] = "matching",
    control: Annotated[
        bool, typer.Option("--control", help="In a training study, leave half of the people untrained.")
    ] = False,
    pairs: Pairs = None,
    group_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="By default face_group, group, ethnicity or race.")
    ] = None,
    group: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this group. Repeatable.")
    ] = None,
    gender: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this gender. Repeatable.")
    ] = None,
    band_years: Annotated[
        int, typer.Option(min=1, max=200, metavar="N", help="The width of an age band.")
    ] = 10,
    seed: Seed = 0,
) -> None:
    """Make a study's trials from your photos."""
    require_analysis()
    from bonaface.study.building import build_study
    from bonaface.study.people import Selection
    from bonaface.study.wording import WORDING_FILE

    study = build_study(
        manifest,
        out,
        Selection(group_column=group_column, groups=group or (), genders=gender or (), band_years=band_years),
        task=task,
        control=control,
        pairs=pairs,
        seed=seed,
        progress=lambda photos: with_progress(photos, lambda: photos),
        on_note=lambda note: tell(f"Note: {note}"),
    )
    unit = "pairs" if task == "matching" else "faces"
    tell(f"Wrote {len(study.trials)} {unit} to {out}. Face groups: {', '.join(study.face_groups)}.")
    tell(f"Look through {out / 'stimuli'}, and put your own consent text in {out / WORDING_FILE}.")


def run(
    folder: Folder = Path("study"),
    practice: Annotated[
        bool, typer.Option("--practice", help="Give feedback on each answer, and keep these answers apart.")
    ] = False,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    token: Token = None,
    certificate: Certificate = None,
    key: Key = None,
    allow_http: AllowHttp = False,
) -> None:
    """Serve the task to participants' browsers."""
    require("fastapi", "uvicorn", extra="server")
    from bonaface.study.app import MAX_BODY_BYTES, create_app
    from bonaface.study.folder import RESPONSES_FILE, read_study, records_folder
    from bonaface.study.sessions import sole_writer
    from bonaface.web import listening

    address = listening.Address(host, port, token, certificate, key, allow_http)
    study, records = read_study(folder), records_folder(folder, practice=practice)
    with sole_writer(records):
        app = create_app(study, folder, practice=practice)
        tell(f"Answers go to {records / RESPONSES_FILE}")
        listening.serve(app, address, max_body_bytes=MAX_BODY_BYTES)


def analyse(
    responses: Annotated[Path, typer.Argument(help="A table of answers, or a study's folder.")],
    study: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The study's folder, to add the matcher's AUC.")
    ] = None,
    matcher: Matcher = None,
    include_unfinished: Annotated[
        bool, typer.Option("--include-unfinished", help="Also analyse those who stopped early.")
    ] = False,
    group: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A participant group to compare. Repeatable.")
    ] = None,
    effect: Effect = 0.05,
    as_json: Json = False,
    report: Report = None,
    export: Export = None,
) -> None:
    """Give AUCs with the mixed ANOVA and the study's power, or with the gain from training."""
    require_analysis()
    from bonaface.study.analysis import analyse_study
    from bonaface.study.sheets import sheets

    check_outputs(report, export, "study")
    analysis = analyse_study(
        responses,
        study,
        matcher=matcher,
        effect=effect,
        groups=group or (),
        include_unfinished=include_unfinished,
    )
    _show(analysis.to_dict() if as_json else None, sheets(analysis), analysis.notes)
    if report:
        from bonaface.study.report import write_study_report

        write_study_report(report, analysis)
        tell(f"Report: {report}")
    if export:
        from bonaface.study.report import export_study

        export_study(export, analysis)
        tell(f"Figures and tables: {export}")


def match(folder: Folder = Path("study"), matcher: Matcher = None, as_json: Json = False) -> None:
    """Give the matcher's AUC on a study's pairs, before anyone has answered."""
    require_analysis()
    from bonaface.study.folder import read_study
    from bonaface.study.matcher_scores import match_study
    from bonaface.study.sheets import matcher_sheet

    matched = match_study(read_study(folder), folder, matcher)
    _show(asdict(matched) if as_json else None, [matcher_sheet(matched)], matched.notes)


def power(
    participants: Participants = 30,
    groups: Annotated[
        int, typer.Option(min=2, max=200, metavar="N", help="Of participants, and of faces.")
    ] = 2,
    pairs: Pairs = None,
    effect: Effect = 0.05,
    baseline_auc: Auc = 0.841,
    morph_auc: Auc = 0.725,
    runs: Annotated[int, typer.Option(min=100, max=10**5, metavar="N", help="Studies to simulate.")] = 1000,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Estimate by simulation how often a planned study would find an other-group effect."""
    require_analysis()
    from bonaface.study.sheets import power_sheet
    from bonaface.study.simulation import estimate_power

    design = _design(participants, groups, pairs, effect, baseline_auc, morph_auc)
    estimate = estimate_power(design, runs=runs, seed=seed)
    _show(asdict(estimate) if as_json else None, [power_sheet(estimate)], [])


def simulate(
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="A new file.")],
    participants: Participants = 30,
    group: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Repeat for each group; A and B if not given.")
    ] = None,
    pairs: Pairs = None,
    effect: Effect = 0.05,
    baseline_auc: Auc = 0.841,
    morph_auc: Auc = 0.725,
    seed: Seed = 0,
) -> None:
    """Write simulated answers, labelled as such, to try the analysis on."""
    require_analysis()
    from bonaface.study.simulation import write_simulated

    names = list(dict.fromkeys(group or "AB"))
    write_simulated(
        out, _design(participants, len(names), pairs, effect, baseline_auc, morph_auc), names, seed=seed
    )
    tell(f"Wrote simulated answers to {out}")


def _design(
    participants: int, groups: int, pairs: int | None, effect: float, baseline: float, morph: float
) -> Design:
    from bonaface.study.folder import pairs_per_cell
    from bonaface.study.simulation import Design

    return Design(
        participants=(participants,) * groups,
        face_groups=groups,
        pairs_per_cell=pairs_per_cell(pairs, 4 * groups),
        baseline_auc=baseline,
        morph_auc=morph,
        effect=effect,
    )


def _show(record: dict[str, Any] | None, sheets: Iterable[Sheet], notes: Sequence[str]) -> None:
    if record:
        typer.echo(json.dumps(record))
    else:
        print_sheets(sheets)
    print_notes(notes, as_json=bool(record))
