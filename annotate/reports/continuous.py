"""A judge's continuous score or confidence against categories: AUC, curves and calibration."""

from functools import partial
from typing import Any

from annotate.reports.layout.document import Block, Figure
from annotate.reports.layout.numbers import number
from annotate.reports.layout.tables import Cell, Percent, Table
from annotate.stats.audit.continuous import Calibration, Continuous
from annotate.stats.estimate import Estimate
from annotate.stats.panels.panel import Panel


def score_blocks(panel: Panel, name: str, found: Continuous) -> list[Block]:
    label = panel.name(found.label)
    rows: list[list[Cell]] = [["AUC against gold", show_auc(found.auc), found.auc.n]]
    if found.auc_with_ties.n > found.auc.n:
        rows.append(["AUC with tied items", show_auc(found.auc_with_ties), found.auc_with_ties.n])
    rows.append(["Average precision", _three(found.average_precision), found.auc.n])
    note = f"A high score stands for “{label}”."
    if found.threshold is not None:
        rows.append(["Threshold", f"{found.threshold:.3g}", found.auc.n])
        note += (
            " The threshold gives the highest kappa. Each labelled item is read by one that was "
            "chosen without its cluster, so accuracy and kappa are not flattered."
        )
    if found.calibration_error is not None:
        rows.append(["Calibration error", number(found.calibration_error), found.auc_with_ties.n])
    points = found.curve
    bins = [(one.score, one.rate.value or 0) for one in found.calibration]
    calibration = Table(
        f"Calibration of {name}",
        ["Mean score", f"Share labelled “{label}”", "n"],
        [[f"{one.score:.3g}", Percent(one.rate), one.rate.n] for one in found.calibration],
        "The scores in tenths. A calibrated probability equals the share beside it.",
    )
    roc = [(0.0, 0.0), *((point.false_positive_rate, point.recall) for point in points)]
    return [
        Table(f"The score of {name}", ["Figure", "Estimate", "n"], rows, note),
        Figure(
            "roc",
            f"ROC curve of {name}",
            "The dashed line is guessing.",
            partial(_curve, roc, "False positive rate", "Recall", True),
        ),
        Figure(
            "precision-recall",
            f"Precision-recall curve of {name}",
            f"For “{label}”, as the threshold falls.",
            partial(
                _curve, [(p.recall, p.precision) for p in points], "Recall", "Precision", False
            ),
        ),
        Figure(
            "calibration",
            calibration.title,
            calibration.note,
            partial(
                _curve, bins, "Mean score", "Share labelled so", found.calibration_error is not None
            ),
            calibration,
        ),
    ]


def confidence_blocks(name: str, found: Calibration) -> list[Block]:
    table = Table(
        f"Calibration of the confidence of {name}",
        ["Mean confidence", "Share that equals gold", "n"],
        [[_three(one.score), Percent(one.rate), one.rate.n] for one in found.bins],
        "Its answers in up to ten groups, by its confidence in them. A calibrated confidence "
        f"equals the share beside it; here they are {number(found.error)} apart on average.",
    )
    points = [(one.score, one.rate.value or 0) for one in found.bins]
    draw = partial(_curve, points, "Mean confidence", "Share that equals gold", True)
    note = "The dashed line is a calibrated judge. Below it, the judge is surer than it is right."
    return [
        table,
        Figure("confidence", f"How often {name} is right, by its confidence", note, draw),
    ]


def _three(value: float) -> str:
    """Good scores crowd near 1, where two decimals would not tell them apart."""
    return f"{min(value, 0.999) if value < 1 else value:.3f}"


def show_auc(estimate: Estimate) -> str:
    value, low, high = (_three(end or 0) for end in (estimate.value, estimate.low, estimate.high))
    return f"{value} [{low}, {high}]"


def _curve(points: list[tuple[float, float]], x: str, y: str, diagonal: bool) -> Any:
    from annotate.reports.plots.charts import curve

    return curve(points, x, y, diagonal=diagonal)
