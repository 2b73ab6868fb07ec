"""The HTML report and the export of one evaluation, or of several side by side."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bonaface.errors import InputError
from bonaface.evaluation.performance import Evaluation
from bonaface.reports.evaluation_plots import det_points, own_plots, shared_plots
from bonaface.reports.evaluation_sheets import details, short_names, summary, threshold_sentence
from bonaface.reports.export import export
from bonaface.reports.page import write_report
from bonaface.reports.sheets import Sheet

_WORST_SHOWN = 10


@dataclass(frozen=True, slots=True)
class _Error:
    name: str
    species: str
    remark: str
    """The score, or why there is none."""
    picture: str | None


def write_evaluation_report(
    path: Path, results: Sequence[Evaluation], tests: Sequence[Sheet] = (), *, pictures: bool = False
) -> None:
    """With `pictures`, the report holds the faces of the worst errors, where their files can be found."""
    sections = [
        {
            "result": result,
            "threshold": threshold_sentence(result),
            "plots": list(own_plots(result)),
            "sheets": list(details(result)),
            "errors": _worst_errors(result, pictures),
        }
        for result in results
    ]
    tables, plots = [summary(results), *tests], shared_plots(results)
    write_report(path, "evaluation.html", title="Evaluation", tables=tables, plots=plots, sections=sections)


def export_evaluations(folder: Path, results: Sequence[Evaluation], tests: Sequence[Sheet] = ()) -> None:
    """Write what the report shows as PDF, LaTeX and CSV, with the DET points. No face is among it."""
    sheets, plots = [summary(results), *tests], shared_plots(results)
    for name, result in zip(short_names(results), results, strict=True):
        owner = f": {name}" * (len(results) > 1)
        sheets += [replace(sheet, title=sheet.title + owner) for sheet in details(result)]
        plots += [replace(plot, title=plot.title + owner) for plot in own_plots(result)]
    export(folder, "evaluation", sheets, plots, {"DET points": det_points(results)})


def _worst_errors(result: Evaluation, pictures: bool) -> dict[str, list[_Error]]:
    strata, file, confusion = result.strata, result.strata.file, result.confusion
    alarms = strata.rising(~file.is_attack)[::-1][: min(confusion["bona_fide"]["flagged"], _WORST_SHOWN)]
    misses = strata.rising(file.is_attack)[: min(confusion["attack"]["passed"], _WORST_SHOWN)]
    failed = np.flatnonzero(strata.failed)
    listed = {
        "Worst false alarms": alarms.tolist(),
        "Worst misses": misses.tolist(),
        f"Without a score ({len(failed):,} in all)": failed[:_WORST_SHOWN].tolist(),
    }
    origins = file.origins([row for rows in listed.values() for row in rows])

    def error(row: int) -> _Error:
        origin, code = origins[row], file.species.codes[row]
        return _Error(
            origin.name,
            file.species.names[code] if code >= 0 else "",
            origin.error if strata.failed[row] else f"{file.scores[row]:.6g}",
            _picture(origin.path) if pictures and origin.path else None,
        )

    return {heading: list(map(error, rows)) for heading, rows in listed.items()}


def _picture(path: Path) -> str | None:
    from bonaface.media import read_photo
    from bonaface.reports.pictures import photo_uri

    with suppress(InputError):
        return photo_uri(read_photo(path, reduction=None).pixels, longest_side=160)
    return None
