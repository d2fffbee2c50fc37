"""The plot that a study opens on, with its figures and what they say."""

from collections.abc import Mapping, Sequence
from typing import Any

from annotate.reports.layout.document import Block, Callout, Figure
from annotate.reports.layout.escaping import one_line
from annotate.reports.layout.numbers import number, words
from annotate.reports.layout.tables import Cell, Table
from annotate.stats.estimate import Estimate
from annotate.stats.summaries.headline import Headline
from annotate.wording import in_words

TITLE = "Agreement on every question"
PEOPLE = "Among people"
TENTATIVE, RELIABLE = 0.667, 0.8
MAX_JUDGES = 6


def headline_blocks(
    found: Mapping[str, Headline], judges: Sequence[str], tuned: Sequence[str] = ()
) -> list[Block]:
    """`judges` are in the order in which they were added; the latest few are shown."""
    answered = [name for name in judges if any(name in one.judges for one in found.values())]
    shown = answered[-MAX_JUDGES:]
    series = {PEOPLE: {words(name): one.people for name, one in found.items()}} | {
        f"{judge} (judge)" if judge == PEOPLE else judge: {
            words(name): one.judges[judge] for name, one in found.items() if judge in one.judges
        }
        for judge in shown
    }
    notes = [
        f"Lines are 95% intervals. The dashes mark {TENTATIVE} and {RELIABLE}, the usual bars for "
        "tentative and for firm conclusions."
    ]
    if shown:
        notes.append(
            "A judge's alpha pairs its answer with each person's, so a judge as good as an "
            "annotator stands level with people. Failed answers are left out."
        )
    if by_gold := [words(name) for name, one in found.items() if one.against_gold and one.judges]:
        notes.append(f"With gold, for want of people's own votes: {in_words(by_gold)}.")
    if flattered := [name for name in shown if name in tuned]:
        notes.append(f"Tuned on some of these labels, which flatters them: {in_words(flattered)}.")
    if len(answered) > len(shown):
        notes.append(f"These are the latest {len(shown)} of {len(answered)} judges.")
    rows: list[list[Cell]] = [
        [name, people.n, *(estimates.get(name) for estimates in series.values())]
        for name, people in series[PEOPLE].items()
    ]
    table = Table("The figures", ["Question", "Rated twice", *series], rows)
    if all(one.value is None for estimates in series.values() for one in estimates.values()):
        reasons = dict.fromkeys(one.people.reason for one in found.values())
        return [Callout("Agreement cannot be measured yet", list(reasons), "unknown")]
    figure = Figure("alphas", TITLE, " ".join(notes), lambda: _chart(series))
    return [figure, *_weak(series[PEOPLE]), table]


def _weak(people: Mapping[str, Estimate]) -> list[Callout]:
    known = sorted((one.value, name) for name, one in people.items() if one.value is not None)
    weak = [f"{name} ({number(value)})" for value, name in known if value < TENTATIVE]
    if not weak:
        return []
    line = (
        f"{in_words(weak)}. Read the disagreements before you rely on these labels, or on a judge "
        "that is scored against them."
    )
    return [Callout(f"People's alpha is below {TENTATIVE}", [line], "caution")]


def _chart(series: Mapping[str, Mapping[str, Estimate]]) -> Any:
    from annotate.reports.plots.charts import point
    from annotate.reports.plots.result_charts import alphas

    points = [
        point(one_line(name), at, estimates[name], one_line(rater))
        for at, name in enumerate(series[PEOPLE])
        for rater, estimates in series.items()
        if name in estimates and estimates[name].value is not None
    ]
    return alphas(points, [one_line(rater) for rater in series], [TENTATIVE, RELIABLE])
