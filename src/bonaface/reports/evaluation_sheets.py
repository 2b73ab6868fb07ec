"""An evaluation's figures as tables."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from bonaface.evaluation.performance import Evaluation
from bonaface.reports.sheets import DASH, Sheet, percent, rate


def summary(results: Sequence[Evaluation]) -> Sheet:
    """The main figures, with a column per score file."""
    columns = [dict(_figures(result, results[0])) for result in results]
    names = dict.fromkeys(name for column in sorted(columns, key=len, reverse=True) for name in column)
    rows = [[name, *(column.get(name, DASH) for column in columns)] for name in names]
    caption = "In brackets: 95% intervals, from resampling subjects."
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
    if result.operating_points:
        yield _operating_points(result)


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
    yield "AUC", rate(None) if area is None else f"{area:.4f} ({area.low:.4f} to {area.high:.4f})"
    yield "Threshold", f"{result.threshold:.6g}"
    yield f"  {bpcer} (false alarms)", rate(result.bpcer)
    yield f"  {apcer} (misses, worst species)", rate(result.apcer)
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
        [name, f"{count.rows:,}", f"{count.failed:,}", f"{count.subjects:,}", errors, eer]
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
    rows = [[name, *(f"{count:,}" for count in counts.values())] for name, counts in classes]
    caption = (
        f"Accuracy {percent(result.accuracy)}, precision {percent(result.precision)}, "
        f"recall {percent(result.recall)}, with attack as the positive class."
    )
    return Sheet("Confusion matrix", ["", "Flagged", "Passed", "Failed"], rows, caption)


def _groups(result: Evaluation, column: str) -> Sheet:
    grouping, terms = result.groups[column], result.terms
    rows = [
        [
            name,
            f"{each.bona_fide:,}",
            f"{each.attacks:,}",
            f"{each.failed:,}",
            rate(each.bpcer),
            rate(each.apcer),
        ]
        for name, each in grouping.rates.items()
    ]
    gaps = [
        f"Largest {terms[name]} gap: {100 * gap.gap:.2f} points ({100 * gap.gap.low:.2f} to "
        f"{100 * gap.gap.high:.2f}), "
        + (f"{gap.highest} over {gap.lowest}." if gap.gap else "as all are equal.")
        for name, gap in grouping.largest_gap.items()
        if gap
    ]
    headings = ["", "Bona fide", "Attacks", "Failed", terms["bpcer"], terms["apcer"]]
    return Sheet(f"By {column}", headings, rows, " ".join(gaps))


def _operating_points(result: Evaluation) -> Sheet:
    def photos(count: float) -> str:
        return f"{count:,.0f}" if count >= 10 else f"{count:.1f}"

    rows = [
        [
            point.use,
            point.rule,
            f"{point.threshold:.6g}",
            f"{photos(point.to_review)} (up to {photos(point.most_to_review)})",
            photos(point.attacks_in_review),
            photos(point.attacks_missed) if point.apcer else "none seen",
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
