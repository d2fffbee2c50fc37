"""Models against one another, in sentences, tables and a plot."""

from collections.abc import Mapping, Sequence

from annotate.metrics import Metric, Results, Source
from annotate.metrics.comparisons import ModelPair, Standing
from annotate.reports.layout.document import Block, Callout, Chapter, Report, Section
from annotate.reports.layout.numbers import number, p_value, words
from annotate.reports.layout.tables import Cell, FigureCell, Points, Table
from annotate.reports.plots.figures import forest_figure
from annotate.reports.sampling import describe_intervals
from annotate.reports.summary_table import describe_source, full_title
from annotate.wording import counted, listing

MAX_STATED = 6
METHOD = (
    "Models are compared in pairs, on the prompts or clusters that they share. A difference is the "
    "first figure minus the second, with a 95% interval that joins their own by their correlation "
    "(Newcombe, 1998). Where every cluster differs by one step or none, p is McNemar's exact test; "
    "otherwise it follows from the interval. Holm's adjustment is over all pairs of one metric and "
    "source. A range of ranks holds every place that the clear differences leave open."
)
OF_ITEMS = (
    " Gold and corrected differences are for these very items, and their p always follows from the "
    "interval."
)

Compared = tuple[Sequence[ModelPair], Sequence[Standing]]


def comparison_report(results: Results, compared: Mapping[str, Compared]) -> Report:
    chapters = []
    for name, found in compared.items():
        sources = dict.fromkeys(standing.source for standing in found[1])
        sections = [Section(s.title, comparison_blocks(results, found, s)) for s in sources]
        chapters.append(Chapter(full_title(results.metrics[name], results), sections))
    method = METHOD + OF_ITEMS * (results.dataset.population == "items")
    method += f" {describe_intervals(results.dataset)}"
    notes = Chapter("Notes", [Section("How to read this", [method, *results.notes])])
    title = f"Models compared in {results.name}"
    report = Report(title, results.provenance, [*chapters, notes], [method, *results.notes])
    return report.with_judges(results.dataset.judge_titles)


def comparison_blocks(results: Results, compared: Compared, source: Source) -> list[Block]:
    pairs = [pair for pair in compared[0] if pair.source == source]
    standings = [standing for standing in compared[1] if standing.source == source]
    metric, by = standings[0].metric, f"by {describe_source(source)}"
    if not any(pair.difference.value is not None for pair in pairs):
        reasons = dict.fromkeys(pair.difference.reason for pair in pairs)
        return [Callout(f"Nothing to compare {by}", list(reasons) or ["No two models."], "unknown")]
    group = [words(results.by or "")] * any(standing.group for standing in standings)
    ranks: list[list[Cell]] = [
        [*[one.group] * len(group), one.model, *_figure(metric, one), _ranks(one)]
        for one in _in_order(metric, standings)
    ]
    differences: list[list[Cell]] = [
        [
            *[pair.group] * len(group),
            *(
                pair.first,
                pair.second,
                Points(pair.difference) if metric.rate else pair.difference,
            ),
            *(p_value(pair.p), p_value(pair.p_adjusted), pair.shared),
        ]
        for pair in pairs
    ]
    first = "the lowest" if metric.better == "lower" else "the highest"
    about = describe_intervals(results.dataset)
    note = f"First minus second. {about}"
    if results.share_labelled < 1 and source.kind != "judge":
        safe = "safe" if results.dataset.population == "process" else "less of a risk"
        note += (
            f" Only {results.share_labelled:.0%} of the sample is labelled. Until all of it is, "
            f"intervals are widened and p is raised, so that looking again and again is {safe}."
        )
    for remark in dict.fromkeys(filter(None, (pair.remark for pair in pairs))):
        named = listing([_name(pair) for pair in pairs if pair.remark == remark], MAX_STATED)
        note += f" For {named}: {remark[0].lower()}{remark[1:]}"
    if any(pair.p is not None and not pair.shared for pair in pairs):
        note += " Models that share no prompt may differ merely in what they were asked."
    return [
        _finding(metric, by, pairs, "".join(group).lower()),
        Table(
            f"Ranks {by}",
            [*group, "Model", metric.title, "n", "Rank"],
            ranks,
            f"Rank 1 is {first}. A range holds the places that the tests leave open. {about}",
        ),
        *forest_figure(
            "differences",
            f"Paired differences {by}, plotted",
            "Lines are 95% intervals, before adjustment. Right of zero, the first is higher. "
            + about,
            f"{metric.title}: first minus second",
            {"difference": {_name(pair): pair.difference for pair in pairs}},
            percent=metric.rate,
            differences=True,
        ),
        Table(
            f"Paired differences {by}",
            [*group, "First", "Second", "Difference", "p", "Adjusted p", "Shared prompts"],
            differences,
            note,
        ),
    ]


def _name(pair: ModelPair) -> str:
    return ": ".join(filter(None, (pair.group, f"{pair.first} - {pair.second}")))


def _figure(metric: Metric, standing: Standing) -> list[Cell]:
    estimate = standing.figure.estimate
    return [FigureCell(estimate, metric.rate), estimate.n]


def _ranks(standing: Standing) -> str:
    return " to ".join(map(str, dict.fromkeys(standing.ranks or ())))


def _in_order(metric: Metric, standings: list[Standing]) -> list[Standing]:
    groups, sign = (
        list(dict.fromkeys(s.group for s in standings)),
        1 if metric.better == "lower" else -1,
    )

    def place(standing: Standing) -> tuple[int, bool, float]:
        value = standing.figure.estimate.value
        return groups.index(standing.group), value is None, sign * (value or 0)

    return sorted(standings, key=place)


def _finding(metric: Metric, by: str, pairs: list[ModelPair], column: str) -> Callout:
    clear, tested = (
        [pair for pair in pairs if pair.clear],
        sum(pair.p is not None for pair in pairs),
    )
    lines = []
    for pair in sorted(clear, key=lambda pair: pair.p or 0)[:MAX_STATED]:
        other = pair.second if pair.leader == pair.first else pair.first
        gap = number(abs(pair.difference.value or 0), metric.rate) + " points" * metric.rate
        where = f" where {column} is {pair.group}" * bool(pair.group)
        lines.append(
            f"{pair.leader} is {'better' if metric.better else 'higher'} than {other}{where}, "
            f"by {gap} (adjusted p {p_value(pair.p_adjusted)})."
        )
    if len(clear) > MAX_STATED:
        lines.append("The table has the others.")
    if len(clear) < tested:
        lines.append("A difference that is not clear may be chance; it does not show equality.")
    title = f"Clear differences {by}: {len(clear):,} of {counted(tested, 'pair')}"
    return Callout(title, lines, "good" if clear else "unknown")
