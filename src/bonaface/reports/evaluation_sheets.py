"""An evaluation's figures as tables."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath

from bonaface.evaluation.performance import Evaluation, Grouping, GroupRates
from bonaface.evaluation.significance import PairedTest
from bonaface.reports.sheets import DASH, Number, Sheet, number, p_value, percent, rate, with_interval


def summary(results: Sequence[Evaluation]) -> Sheet:
    """The main figures, with a column per score file."""
    columns = [dict(_figures(result, results[0])) for result in results]
    names = dict.fromkeys(name for column in sorted(columns, key=len, reverse=True) for name in column)
    rows = [[name, *(column.get(name, DASH) for column in columns)] for name in names]
    caption = "In brackets: 95% intervals, from resampling subjects."
    if results[0].terms["apcer"] == "MACER":
        caption += " MACER and BSCER (ISO/IEC 20059) are APCER and BPCER (ISO/IEC 30107-3) for morphs."
    return Sheet("Error rates", ["", *short_names(results)], rows, caption)


def short_names(results: Sequence[Evaluation]) -> list[str]:
    """Each file's name, with only as many of its folders as it takes to tell them apart."""
    paths = [PurePath(result.name).parts for result in results]
    depth = 1
    while len({parts[-depth:] for parts in paths}) < len({*paths}):
        depth += 1
    return [str(PurePath(*parts[-depth:])) for parts in paths]


def details(result: Evaluation) -> Iterator[Sheet]:
    yield _classes(result)
    if result.counts["bona_fide"].outcomes or result.counts["attack"].outcomes:
        yield _outcomes(result)
    yield _confusion(result)
    for column in result.groups:
        yield _groups(result, column)
    if result.by_quality:
        yield _quality(result, result.by_quality)
    if result.at_thresholds:
        yield _thresholds(result)
    if result.operating_points:
        yield _operating_points(result)


def paired_sheet(test: PairedTest, terms_of: Evaluation, names: Sequence[str]) -> Sheet:
    """`names` are the short names of the test's first and second file."""
    rows = []
    for figure, each in test.figures.items():
        gap, style = each.difference, ".4f" if figure == "auc" else ".2%"
        name = both_names(terms_of, figure) if figure in terms_of.terms else figure.upper()
        gap_cell = with_interval(gap, gap.low, gap.high, f"+{style}")
        rows.append([name, number(each.first, style), number(each.second, style), gap_cell, p_value(each.p)])
    caption = (
        f"On the {test.rows:,} inputs that both scored, of {test.subjects:,} people; {test.left_out:,} "
        "are left out. Each detector has its own threshold. In brackets: 95% intervals, from resampling the "
        "same people for both. The p-values are two-sided, and not corrected for multiple tests."
    )
    return Sheet(
        f"Paired test: {names[1]} against {names[0]}", ["", *names, "Difference", "p"], rows, caption
    )


def both_names(result: Evaluation, rate_name: str) -> str:
    """What to call "apcer" or "bpcer" in full: for morphs, by both standards' names."""
    term = result.terms[rate_name]
    return f"{term}/{rate_name.upper()}" if term in ("MACER", "BSCER") else term


def threshold_sentence(result: Evaluation) -> str:
    side = "at or above" if result.higher_is == "attack" else "below"
    return f"A score {side} {result.threshold!r} is flagged. That threshold is {result.threshold_source}."


def _figures(result: Evaluation, named_as: Evaluation) -> Iterator[tuple[str, str]]:
    apcer, bpcer = named_as.terms["apcer"], named_as.terms["bpcer"]
    several = len(result.apcer_by_species) > 1
    if result.model:
        yield "Model", result.model
    yield "EER", rate(result.eer)
    area = result.auc
    yield "AUC", rate(None) if area is None else with_interval(area, area.low, area.high, ".4f")
    yield "Threshold", number(result.threshold, ".6g")
    yield f"  {both_names(named_as, 'bpcer')} (false alarms)", rate(result.bpcer)
    yield f"  {both_names(named_as, 'apcer')} (misses, worst species)", rate(result.apcer)
    if several:
        yield f"  {apcer} (pooled)", rate(result.apcer_pooled)
    yield "  ACER", rate(result.acer)
    yield "  HTER", rate(result.hter)
    for name, figures in (
        (f"{bpcer} at {apcer}", result.bpcer_at_apcer),
        (f"{bpcer} at pooled {apcer}", result.bpcer_at_pooled_apcer if several else {}),
        (f"{apcer} at {bpcer}", result.apcer_at_bpcer),
    ):
        for target, figure in figures.items():
            yield f"{name} {100 * float(target):g}%", rate(figure)
    yield "Non-response, bona fide", percent(result.non_response["bona_fide"])
    yield "Non-response, attacks", percent(result.non_response["attack"])


def _classes(result: Evaluation) -> Sheet:
    parts = [("Bona fide", result.counts["bona_fide"], rate(result.bpcer), "")]
    for name, count in result.counts_by_species.items():
        parts.append((name, count, rate(result.apcer_by_species[name]), rate(result.eer_by_species[name])))
    rows = [
        [name, number(count.rows), number(count.failed), number(count.subjects), errors, eer]
        for name, count, errors, eer in parts
    ]
    errors = f"{result.terms['bpcer']} or {result.terms['apcer']}"
    return Sheet("By species", ["", "Rows", "Failed", "Subjects", errors, "EER"], rows)


def _outcomes(result: Evaluation) -> Sheet:
    counts = [("Bona fide", result.counts["bona_fide"]), ("All attacks", result.counts["attack"])]
    if len(result.counts_by_species) > 1:
        counts += result.counts_by_species.items()
    shares = [(name, count.outcomes) for name, count in counts]
    for column, grouping in result.groups.items():
        shares += [(f"Bona fide, {column} {name}", each.outcomes) for name, each in grouping.rates.items()]
    rows = [[name, *map(percent, outcomes.values())] for name, outcomes in shares if outcomes]
    caption = (
        "Shares of all rows, as decided when they were scored: by that threshold and those quality limits."
    )
    return Sheet("Outcomes", ["", "Pass", "Retake", "Review", "Error"], rows, caption)


def _confusion(result: Evaluation) -> Sheet:
    classes = zip(("Bona fide", "Attack"), result.confusion.values(), strict=True)
    rows = [[name, *(number(count) for count in counts.values())] for name, counts in classes]
    caption = (
        f"Accuracy {percent(result.accuracy)}, precision {percent(result.precision)}, "
        f"recall {percent(result.recall)}, with attack as the positive class."
    )
    return Sheet("Confusion matrix", ["", "Flagged", "Passed", "Failed"], rows, caption)


def _groups(result: Evaluation, column: str) -> Sheet:
    grouping, terms = result.groups[column], result.terms
    rows = [[name, *_group_cells(each)] for name, each in grouping.rates.items()]
    gaps = [
        f"Largest {terms[name]} gap: {100 * gap.gap:.2f} points ({100 * gap.gap.low:.2f} to "
        f"{100 * gap.gap.high:.2f}), "
        + (f"{gap.highest} over {gap.lowest}." if gap.gap else "as all are equal.")
        for name, gap in grouping.largest_gap.items()
        if gap
    ]
    return Sheet(f"By {column}", ["", *_group_headings(result)], rows, " ".join(gaps))


def _quality(result: Evaluation, groupings: Mapping[str, Grouping]) -> Sheet:
    rows = [
        [measure.replace("_", " "), band, *_group_cells(each)]
        for measure, grouping in groupings.items()
        for band, each in grouping.rates.items()
    ]
    caption = "The photos in thirds by each measure. Angles are in degrees to either side."
    return Sheet("By quality", ["Measure", "Third", *_group_headings(result)], rows, caption, text_columns=2)


def _group_headings(result: Evaluation) -> list[str]:
    return ["Bona fide", "Attacks", "Failed", both_names(result, "bpcer"), both_names(result, "apcer")]


def _group_cells(group: GroupRates) -> list[Number]:
    return [
        *map(number, (group.bona_fide, group.attacks, group.failed)),
        rate(group.bpcer),
        rate(group.apcer),
    ]


def _thresholds(result: Evaluation) -> Sheet:
    rows = [
        [
            number(each.threshold, ".6g"),
            *map(percent, (each.recall, each.bpcer, each.precision, each.accuracy)),
        ]
        for each in result.at_thresholds
    ]
    return Sheet(
        "At other thresholds", ["Threshold", "Attacks caught", "False alarms", "Precision", "Accuracy"], rows
    )


def _operating_points(result: Evaluation) -> Sheet:
    def photos(count: float) -> Number:
        return number(count, ",.0f" if count >= 10 else ".1f")

    rows = [
        [
            point.use,
            point.rule,
            number(point.threshold, ".6g"),
            Number(
                f"{photos(point.to_review)} (up to {photos(point.most_to_review)})",
                point.to_review,
                (None, point.most_to_review),
            ),
            photos(point.attacks_in_review),
            photos(point.attacks_missed) if point.apcer else Number("none seen", 0),
        ]
        for point in result.operating_points
    ]
    caption = (
        f"Of {result.volume:,} photos, {100 * result.prevalence:g}% of them attacks of the worst species."
    )
    if (unscored := result.operating_points[0].without_score) >= 0.05:
        caption += f" Another {photos(unscored)} get no score, and must be taken again or reviewed."
    headings = ["Use", "Threshold for", "Threshold", "To review", "Attacks among them", "Attacks missed"]
    return Sheet("Operating points", headings, rows, caption, text_columns=2)
