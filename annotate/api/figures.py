"""A study's headline figures, as a version and a release keep them, and how two sets differ."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from annotate.api.analysis import Labels
from annotate.api.feedback import Silent
from annotate.api.results import Result
from annotate.errors import UserError
from annotate.metrics import Results
from annotate.stats.dataset import Dataset

Figure = dict[str, Any]
"""The fields NAMING, those of an estimate, and `percent`. A verdict's `value` is a word."""
NAMING = ("report", "of", "source", "figure")
"""`of` is a question or a model, and `source` is `people`, `gold`, a judge or `corrected:JUDGE`."""
ENDS = ("value", "low", "high", "n")
ROUNDING = 1e-9
"""Sums in another order, or on another machine, differ by less."""
_SHARES = ("accuracy", "percent_agreement", "invalid_rate")


def figures_of(dataset: Dataset) -> list[Figure]:
    """Compute the headline figures, which name no person."""
    labels, audit, results = Labels(dataset, Silent()), None, None
    with suppress(UserError):
        audit = labels.audit()
    with suppress(UserError):
        results = labels.measure()
    return figures_in(audit, results)


def figures_in(audit: Result | None, results: Results | None) -> list[Figure]:
    """Either is None for a study that has no such figures."""
    figures = [*_of_audit(audit)] if audit else []
    with suppress(UserError):  # Metrics are computed, and so refused, only as they are read.
        figures += _of_metrics(results) if results else ()
    return figures


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, rel_tol=0, abs_tol=ROUNDING)
    return bool(first == second)


def moved(before: list[Figure], after: list[Figure]) -> list[dict[str, Any]]:
    """List the figures that differ. `before` or `after` is None for one that only the other has."""
    old, new = (
        {tuple(one[key] for key in NAMING): one for one in all_} for all_ in (before, after)
    )
    changes = []
    for name in old | new:
        first, second = old.get(name), new.get(name)
        if first and second and all(_same(first[end], second[end]) for end in ENDS):
            continue
        values = [one and one["value"] for one in (first, second)]
        numbers = [value for value in values if isinstance(value, float)]
        changes.append(
            dict(zip(NAMING, name, strict=True))
            | {
                "before": first and {end: first[end] for end in ENDS},
                "after": second and {end: second[end] for end in ENDS},
                "change": numbers[1] - numbers[0] if len(numbers) == 2 else None,
                "percent": (second or old[name])["percent"],
            }
        )
    return changes


def _figure(*name: str, estimate: Mapping[str, Any], percent: bool) -> Figure:
    shown = estimate.get("covered") or estimate
    if scope := shown.get("scope"):
        name = (*name[:-1], f"{name[-1]} ({scope})")
    ends = {end: shown.get(end) for end in ENDS}
    return dict(zip(NAMING, name, strict=True)) | ends | {"percent": percent}


def _estimates_in(values: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    return ((k, v) for k, v in values.items() if isinstance(v, dict) and v.keys() >= {*ENDS})


def _of_audit(audit: Result) -> Iterator[Figure]:
    """An audit has the people's agreement too."""
    for question, found in audit["questions"].items():
        for name, estimate in _estimates_in(found):
            named = "agreement", question, "people", name
            yield _figure(*named, estimate=estimate, percent=name in _SHARES)
        for judge, own in found["judges"].items():
            about = "audit", question, judge
            yield _figure(*about, "verdict", estimate={"value": own["verdict"]}, percent=False)
            for name, estimate in _estimates_in(own):
                yield _figure(*about, name, estimate=estimate, percent=name in _SHARES)
            for label, rate in own["rates"].items():
                for kind, estimate in _estimates_in(rate):
                    name = f"rate of {label}, {kind}"
                    yield _figure(*about, name, estimate=estimate, percent=True)


def _of_metrics(results: Results) -> Iterator[Figure]:
    for metric, by_model in results.figures.items():
        percent = results.metrics[metric].rate
        for model, by_source in by_model.items():
            for source, figure in by_source.items():
                named = "metrics", model, source.name, metric
                yield _figure(*named, estimate=figure.to_json(), percent=percent)
