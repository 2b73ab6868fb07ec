"""`bonaface register`: the enrolled faces that `check --register` searches."""

import json
from collections import Counter
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from bonaface.cli import batches, options
from bonaface.cli.display import print_line, with_progress
from bonaface.errors import UsageError, require

registers = typer.Typer(help="Keep a register of faces, for 'check --register'.", no_args_is_help=True)

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The register's folder.")]


def register(app: typer.Typer) -> None:
    app.add_typer(registers, name="register")


@registers.command()
def add(
    folder: Folder,
    inputs: batches.Inputs,
    subject: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Whose the files and folders are. By default, each file's name."),
    ] = None,
    profile: options.ProfileName = "default",
    as_json: options.Json = False,
    workers: batches.Workers = None,
    cluster: batches.Cluster = None,
) -> None:
    """Enrol photos, making the register if needed. The same command resumes a cut run.

    A manifest needs the columns path and subject. The exit status is 2 if any photo could not be enrolled.
    """
    from bonaface.batch.enrolling import enrol, find_applicants
    from bonaface.profiles import load_profile
    from bonaface.register.store import edit_register

    chosen, skips, counts = load_profile(profile), batches.Skips(), Counter[str]()
    find = partial(find_applicants, inputs, subject=subject)
    with edit_register(folder, create=True) as faces:
        enrolments = enrol(faces, find(on_skip=skips.note), chosen, workers=workers, cluster=cluster)
        for each in with_progress(enrolments, find):
            counts[each.status] += 1
            path, who = each.applicant.path, each.applicant.subject
            if as_json:
                print_line(
                    json.dumps({"path": path, "subject": who, "status": each.status, "reason": each.reason})
                )
            elif each.reason:
                batches.tell(f"{'Not added' if each.status == 'error' else 'Added'}: {path}: {each.reason}")
        skips.sum_up()
        batches.tell(
            f"{counts['added']:,} added, {counts['known']:,} enrolled before, {counts['error']:,} not added. "
            f"Photos in the register: {faces.state.faces:,}."
        )
        if not faces.update_index():
            try:
                require("faiss", extra="register")
            except UsageError as advice:
                batches.tell(f"An index would make searches of this register far faster. {advice}")
    raise typer.Exit(2 if counts["error"] else 0)


@registers.command()
def remove(folder: Folder, subjects: Annotated[list[str], typer.Argument(metavar="SUBJECT...")]) -> None:
    """Erase subjects from every file of the register. The exit status is 2 if any was not enrolled."""
    from bonaface.register.store import edit_register

    with edit_register(folder) as faces:
        unknown = [subject for subject in subjects if not faces.photos_of(subject)]
        batches.tell(f"Photos erased: {faces.remove(subjects):,}. Photos left: {faces.state.faces:,}.")
    if unknown:
        raise UsageError(f"Not enrolled: {', '.join(map(repr, unknown))}.")


@registers.command()
def audit(
    folder: Folder,
    profile: options.ProfileName = "default",
    as_json: options.Json = False,
    report: options.Report = None,
    workers: batches.Workers = None,
    cluster: batches.Cluster = None,
) -> None:
    """List one face under two subjects, two faces under one, and photos that lie between two people."""
    from bonaface.batch import enrolling
    from bonaface.profiles import load_profile
    from bonaface.register.audit import distinct
    from bonaface.reports.audit import write_audit
    from bonaface.reports.page import check_report_path

    if report:
        check_report_path(report)
    found = enrolling.audit(folder, load_profile(profile), workers=workers, cluster=cluster)
    leads = distinct(chain.from_iterable(with_progress(found, partial(enrolling.audit_tasks, folder))))
    for lead in leads:
        if as_json:
            print_line(json.dumps(lead.to_dict()))
            continue
        print_line(lead.reason)
        print_line(f"{'':9}{lead.photo.path}")
        for hit in lead.others:
            print_line(f"{hit.similarity:7.3f}  {hit.photo.path}")
    batches.tell(f"Leads for an officer: {len(leads):,}.")
    if report:
        write_audit(report, leads, workers=workers)
        batches.tell(f"Report: {report}")
