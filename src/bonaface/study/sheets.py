"""A study's results as tables, for the terminal and the report."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from bonaface.datasets import keyword
from bonaface.reports.sheets import DASH, Sheet, number, p_value, with_interval
from bonaface.study.folder import IMAGE_TYPES
from bonaface.study.statistics import Advantage, Mean, Term

if TYPE_CHECKING:
    from bonaface.study.analysis import Analysis
    from bonaface.study.detection import Detection
    from bonaface.study.matcher_scores import MatcherResult
    from bonaface.study.simulation import Power

_ALL = "(all)"


def sheets(analysis: Analysis | Detection) -> Iterator[Sheet]:
    from bonaface.study.detection import Detection  # `study power` and `study match` do without Polars.

    return _detection_sheets(analysis) if isinstance(analysis, Detection) else _matching_sheets(analysis)


def _matching_sheets(analysis: Analysis) -> Iterator[Sheet]:
    given, title = analysis.responses, analysis.titled
    rows = [
        [
            *(each.participant_group or _ALL, each.face_group or _ALL, each.image_type),
            *(str(each.auc.participants), _interval(each.auc), _interval(each.same_identity_accuracy)),
        ]
        for each in analysis.means
        if (each.participant_group or len(given.participant_groups) != 1 or -1 in given.membership)
        and (each.face_group or len(given.face_groups) > 1)
    ]
    headings = ["Participant group", "Face group", "Image type", "People", "AUC", "Same-identity accuracy"]
    yield Sheet(
        title("Means"), headings, rows, "In brackets: 95% intervals over participants.", text_columns=3
    )
    basis = f"Based on {analysis.participants_in_anova:,} people."
    yield _anova(title("Mixed ANOVA of AUC"), analysis.anova, basis)
    yield from _own_group(analysis, "Image type")
    yield _anova(title("Mixed ANOVA of same-identity accuracy"), analysis.same_identity_anova)
    if analysis.matcher:
        yield matcher_sheet(analysis.matcher, analysis)
    if analysis.power:
        yield power_sheet(analysis.power)


def _detection_sheets(analysis: Detection) -> Iterator[Sheet]:
    in_phases = analysis.task == "training"
    labels = [*["Arm", "Phase"] * in_phases, "Face group"]
    rows = [
        [
            *[each.arm or DASH, each.phase] * in_phases,
            *(each.face_group or _ALL, number(each.auc.participants)),
            *map(_interval, (each.auc, each.morphs_caught, each.real_called_morph)),
        ]
        for each in analysis.means
    ]
    headings = [*labels, "People", "AUC", "Morphs caught", "Real called morph"]
    caption = "A rating of 4 or 5 calls a face a morph. In brackets: 95% intervals over participants."
    yield Sheet(analysis.titled("Means"), headings, rows, caption, text_columns=len(labels))
    yield from _tests(analysis.titled("Against chance"), "Phase", analysis.above_chance, "AUC less 0.5.")
    caption = "AUC after the training, less that before it. Both orders of the two sets of faces count alike."
    yield from _tests(analysis.titled("Gain from training"), "Arm", analysis.training_gain, caption)
    yield from _own_group(analysis, "Phase")


def _own_group(analysis: Analysis | Detection, heading: str) -> Iterator[Sheet]:
    caption = "AUC on faces of one's own group, less that on the other participant groups' faces."
    return _tests(analysis.titled("Own-group advantage"), heading, analysis.own_group_advantage, caption)


def _tests(title: str, heading: str, tests: Mapping[str, Advantage], caption: str) -> Iterator[Sheet]:
    if any(each.mean is not None for each in tests.values()):
        rows = [[_spelled(name), _interval(each), p_value(each.p)] for name, each in tests.items()]
        yield Sheet(title, [heading, "AUC gained", "p"], rows, caption)


def participants_sheet(analysis: Analysis | Detection) -> Sheet:
    cells, given = analysis.participant_cells(), analysis.responses
    labels = {"participant": "Participant", "participant_group": "Group"}
    if analysis.task == "training":
        labels["arm"] = "Arm"
    headings = list(given.conditions)
    if analysis.task == "matching":
        headings = [f"{face}, {kind}" for face in given.face_groups for kind in given.conditions]
    rows = [
        [
            *(cells[at][key] or DASH for key in labels),
            *(number(cell["auc"], ".3f") for cell in cells[at : at + len(headings)]),
        ]
        for at in range(0, len(cells), len(headings))
    ]
    title = analysis.titled("Each participant's AUC")
    return Sheet(title, [*labels.values(), *headings], rows, text_columns=len(labels))


def people_on(analysis: Analysis, face_group: str | None, image_type: str) -> Mean:
    """Everyone's mean AUC in one of the matcher's cells."""
    wanted = (None, face_group and keyword(face_group), image_type)
    for each in analysis.means:
        if (each.participant_group, each.face_group and keyword(each.face_group), each.image_type) == wanted:
            return each.auc
    return Mean(0)


def matcher_sheet(matched: MatcherResult, analysis: Analysis | None = None) -> Sheet:
    rows = [
        [cell.face_group or _ALL, cell.image_type, str(cell.pairs), number(cell.auc, ".3f")]
        + ([_interval(people_on(analysis, cell.face_group, cell.image_type))] if analysis else [])
        for cell in matched.cells
        if cell.face_group or len(matched.cells) > 2 * len(IMAGE_TYPES)
    ]
    headings = [
        "Face group",
        "Image type",
        "Pairs",
        "Matcher",
        *([analysis.titled("People")] if analysis else []),
    ]
    caption = (
        f"{matched.model}. On the paper's own stimuli, its network had 1.000 (baseline) and 0.891 (morph)."
    )
    return Sheet("The matcher's AUC on the same pairs", headings, rows, caption, text_columns=2)


def power_sheet(power: Power) -> Sheet:
    design = power.design
    caption = (
        f"The share of {power.runs:,} simulated studies with p below {power.alpha}, if AUC is "
        f"{design.effect:g} lower on other groups' morphs. Each has "
        f"{' + '.join(map(str, design.participants))} participants, "
        f"{design.answers // sum(design.participants)} pairs, and mean AUCs of {design.baseline_auc:.3f} "
        f"(baseline) and {design.morph_auc:.3f} (morph)."
    )
    rows = [[_spelled(test), number(share, ".1%")] for test, share in power.power.items()]
    return Sheet("Power, by simulation", ["Test", "Power"], rows, caption)


def _anova(title: str, terms: Sequence[Term], *remarks: str) -> Sheet:
    corrected = any(term.epsilon not in (None, 1) for term in terms)
    headings = ["Term", "df", "F", "MSe", "p", "Partial eta squared", *["p, Greenhouse-Geisser"] * corrected]
    rows = [
        [
            _spelled(term.term),
            "undefined" if term.undefined else f"{term.df}, {term.df_error}",
            *(
                number(term.f, ".3f"),
                number(term.mean_square_error, ".4f"),
                p_value(term.p),
                number(term.partial_eta_squared, ".3f"),
            ),
            *[p_value(term.p_greenhouse_geisser)] * corrected,
        ]
        for term in terms
    ]
    reasons: dict[str, list[str]] = {}
    for term in terms:
        if term.undefined:
            reasons.setdefault(term.undefined, []).append(_spelled(term.term))
    causes = [f"Undefined, as {reason}: {'; '.join(names)}." for reason, names in reasons.items()]
    return Sheet(title, headings, rows, " ".join([*remarks, "Type III sums of squares.", *causes]))


def _spelled(term: str) -> str:
    return term.replace("_", " ").replace(":", " x ")


def _interval(figure: Mean) -> str:
    return with_interval(figure.mean, figure.low, figure.high, ".3f")
