"""A calibration as a table: the shipped threshold beside the new one."""

from bonaface.evaluation.calibration import Calibration
from bonaface.evaluation.match_calibration import MatchCalibration
from bonaface.reports.sheets import Sheet, number, percent, rate


def calibration_sheet(result: Calibration) -> Sheet:
    rows = [
        [name, number(each.threshold, ".6g"), rate(each.false_alarms), rate(each.misses)]
        for name, each in (("Shipped", result.shipped), ("Calibrated", result.calibrated))
    ]
    caption = (
        f"On {result.photos:,} genuine photos, and {result.attacks:,} {result.attacks_are} made from them."
    )
    return Sheet(result.model, ["", "Threshold", "False alarms", "Missed"], rows, caption)


def match_calibration_sheet(result: MatchCalibration) -> Sheet:
    rows = [
        [
            *(name, group, number(each.threshold, ".6g"), number(result.stranger_pairs[group])),
            *(percent(rates.false_matches), percent(rates.false_non_matches)),
        ]
        for name, each in (("Shipped", result.shipped), ("Calibrated", result.calibrated))
        if each
        for group, rates in each.groups.items()
    ]
    headings = ["", "Group", "Threshold", "Pairs of strangers", "Strangers matched", "Genuine pairs refused"]
    caption = f"On {result.photos:,} photos of {result.people:,} people."
    return Sheet(result.model, headings, rows, caption, text_columns=2)
