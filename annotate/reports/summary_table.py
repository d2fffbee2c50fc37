"""The one table for a paper: a row for each model and a column for each metric, by one source."""

import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import Any

from annotate.errors import UserError
from annotate.metrics import GOLD, Metric, Results, Source, sources_with
from annotate.metrics.joining import NewModel, first_models, items_of, new_models, unlabelled_models
from annotate.options import command
from annotate.reports.layout.document import Callout
from annotate.reports.layout.numbers import number
from annotate.reports.layout.tables import MISSING, Cell, FigureCell, Table, UncheckedCell
from annotate.reports.result_tables import POOLED
from annotate.reports.sampling import describe_intervals
from annotate.stats.dataset import Dataset, JudgeInfo
from annotate.stats.estimate import Estimate
from annotate.stats.sampling.design import labelled_items
from annotate.stats.summaries.missing import TIES
from annotate.wording import counted, in_words, listing

SUMMARY = "summary"
USUAL_METRICS = 6
"""As many as fit across a page."""
MAX_STEPS = 5
ARROWS = {"higher": "\N{NO-BREAK SPACE}↑", "lower": "\N{NO-BREAK SPACE}↓", None: ""}


class Summary:
    """The table of models by metrics. `source` and `metrics` are named as in the JSON.

    A model that people have not labelled gets a judge's raw figures, marked as unchecked.
    """

    def __init__(
        self, results: Results, source: str | None = None, metrics: Sequence[str] | None = None
    ) -> None:
        self.results, self._is_usual = results, not metrics
        self.source = usual_source(results) if source is None else results.source(source)
        names = list(dict.fromkeys(metrics or usual_metrics(results, self.source)))
        if unknown := [name for name in names if name not in results.figures]:
            raise UserError(
                f"There is no metric {unknown[0]!r} for a table of models. "
                f"Use: {listing(results.figures, 40)}."
            )
        self.metrics = [results.metrics[name] for name in names]
        self._unlabelled = [m for m in unlabelled_models(results.dataset) if m in results.models]

    @cached_property
    def judge(self) -> str | None:
        """Whose raw figures stand in for people's. With gold, one that rated the new models."""
        if self.source.judge or not self._unlabelled:
            return self.source.judge or None

        def answered(judge: str) -> int:
            raw = (
                _estimate(self.results, metric.name, model, Source("judge", judge)).value
                for metric in self.metrics
                for model in self._unlabelled
            )
            return sum(value is not None for value in raw)

        judges = self.results.judges
        return max(judges, key=lambda j: (answered(j), self._closeness(j)), default=None)

    @property
    def plotted_sources(self) -> list[Source]:
        """Gold, and the table's judge. Beside gold, that is the one closest to people."""
        judges = self.results.judges
        judge = self.judge or max(judges, key=self._closeness, default=None)
        return sources_with([judge] if judge else [])

    @cached_property
    def new_models(self) -> list[NewModel]:
        found = new_models(self.results.dataset, self.judge)
        return [one for one in found if one.model in self._unlabelled]

    @cached_property
    def _columns(self) -> list[dict[str, FigureCell]]:
        return [self._column(metric) for metric in self.metrics]

    def table(self) -> Table:
        results, shown, source = self.results, self.metrics, self.source
        cells = [cell for column in self._columns for cell in column.values()]
        rows: list[list[Cell]] = [
            [model, *(column[model] for column in self._columns)] for model in results.models
        ]
        if all(metric.name in results.pooled for metric in shown):
            pooled = [FigureCell(results.pooled[m.name][source].estimate, m.rate) for m in shown]
            rows.append([POOLED, *pooled])
            cells += pooled
        notes = ["Brackets hold 95% intervals.", self._sizes(), self._unchecked_note()]
        if any(cell.best for cell in cells):
            notes.append("The best value of each ranked metric is marked; its lead may be chance.")
        if self._is_usual and len(results.figures) > len(shown):
            notes.append("These are the main metrics.")
        if reasons := dict.fromkeys(filter(None, (cell.estimate.reason for cell in cells))):
            notes += [MISSING, *reasons]
        notes += [describe_intervals(results.dataset), results.dataset.view]
        if any(cell.estimate.if_adjudicated for cell in cells):
            notes.append(TIES)
        columns = ["Model", *(full_title(m, results) + ARROWS[m.better] for m in shown)]
        title = f"{results.title}, by {describe_source(source)}"
        return Table(title, columns, rows, " ".join(filter(None, notes)), name=SUMMARY)

    def to_json(self) -> dict[str, Any]:
        def plain(cell: FigureCell) -> dict[str, Any]:
            is_unchecked = isinstance(cell, UncheckedCell)
            found = cell.estimate.to_json() | {"best": cell.best, "unchecked": is_unchecked}
            if isinstance(cell, UncheckedCell):
                bias = cell.bias and {"lowest": cell.bias[0], "highest": cell.bias[1]}
                found |= {"judge": self.judge, "bias": bias}
            return found

        columns = dict(zip((metric.name for metric in self.metrics), self._columns, strict=True))
        return {
            "source": self.source.name,
            "models": {
                model: {name: plain(column[model]) for name, column in columns.items()}
                for model in self.results.models
            },
            "new_models": [*map(asdict, self.new_models)],
        }

    def _column(self, metric: Metric) -> dict[str, FigureCell]:
        """Values that print alike share the mark, and nothing is marked where all do."""
        found = {
            m: _estimate(self.results, metric.name, m, self.source) for m in self.results.models
        }
        printed = {
            model: float(number(one.value, metric.rate))
            for model, one in found.items()
            if one.value is not None and model not in self._unlabelled
        }
        distinct = set(printed.values())
        is_ranked = metric.better is not None and len(distinct) > 1
        best = (max if metric.better == "higher" else min)(distinct) if is_ranked else None
        cells = {
            model: FigureCell(one, metric.rate, best=is_ranked and printed.get(model) == best)
            for model, one in found.items()
        }
        if self.judge:
            for model in self._unlabelled:
                raw = _estimate(self.results, metric.name, model, Source("judge", self.judge))
                # A figure that needs no rater, such as the share of blocked replies, is known.
                is_known = _estimate(self.results, metric.name, model, GOLD).value is not None
                if raw.value is not None and not is_known:
                    cells[model] = UncheckedCell(raw, metric.rate, self._bias(metric, self.judge))
        return cells

    def _bias(self, metric: Metric, judge: str) -> tuple[float, float] | None:
        gaps = self._gaps(metric, judge)
        return (min(gaps), max(gaps)) if gaps else None

    def _closeness(self, judge: str) -> tuple[int, float]:
        gaps = [abs(gap) for metric in self.metrics for gap in self._gaps(metric, judge)]
        return len(gaps), -sum(gaps)

    def _gaps(self, metric: Metric, judge: str) -> list[float]:
        """For each labelled model, the judge's raw figure minus its corrected one."""
        gaps = []
        for model, found in self.results.figures[metric.name].items():
            raw = found[Source("judge", judge)].estimate.value
            checked = found[Source("corrected", judge)].estimate.value
            if raw is not None and checked is not None and model not in self._unlabelled:
                gaps.append(raw - checked)
        return gaps

    def _unchecked_note(self) -> str:
        models = [
            model
            for model in self._unlabelled
            if any(isinstance(column[model], UncheckedCell) for column in self._columns)
        ]
        if not models:
            return ""
        unit = ", in points for a rate" * any(metric.rate for metric in self.metrics)
        return (
            f"Unchecked: people have labelled nothing of {in_words(models)}, so these are the raw "
            f"figures of the judge {self.judge}, whose intervals leave out its errors. Bias is its "
            f"raw minus its corrected figure on the other models, from lowest to highest{unit}. "
            "On a new model it can be larger."
        )

    def _sizes(self) -> str:
        titles: dict[str, list[str]] = {}
        for metric in self.metrics:
            by_model = self.results.figures[metric.name]
            figures = [own[self.source] for own in by_model.values()]
            if sizes := sorted({f.estimate.n for f in figures if f.estimate.value is not None}):
                span = f"{sizes[0]:,}" + f" to {sizes[-1]:,}" * (len(sizes) > 1)
                title = full_title(metric, self.results)
                titles.setdefault(f"{span} {figures[0].unit}", []).append(title)
        listed = "; ".join(
            size if len(names) == len(self.metrics) else f"{size} ({', '.join(names)})"
            for size, names in titles.items()
        )
        whose = " with gold labels" * (self.source.kind == "corrected")
        each = "labelled model" if self._unlabelled and self.source.kind != "judge" else "model"
        return listed and f"Each {each}'s n{whose}: {listed}."


def summary_table(
    results: Results, source: str | None = None, metrics: Sequence[str] | None = None
) -> Table:
    return Summary(results, source, metrics).table()


def describe_step(new: NewModel, dataset: Dataset) -> str:
    """Say what a new model needs next."""
    if new.step == "judge":
        judge = dataset.judge_titles.get(new.judge or "")
        return f"{judge} has yet to answer {counted(new.items, 'item')} of {new.model}."
    if new.step == "sample":
        return f"{new.model} needs a small sample of its own, for people to label."
    return f"The sample of {new.model} waits for people's labels: {counted(new.items, 'item')}."


def next_steps(dataset: Dataset, found: Sequence[NewModel]) -> list[str]:
    """Give each new model's next step with its command. A frozen version can take none."""
    if dataset.version:
        return []
    return [
        f"{describe_step(new, dataset)} Next: {_how(new, dataset)}." for new in found[:MAX_STEPS]
    ]


def joining_callouts(summary: Summary) -> list[Callout]:
    steps = next_steps(summary.results.dataset, summary.new_models)
    return [Callout("Not yet checked by people", steps, "caution")] if steps else []


def _how(new: NewModel, dataset: Dataset) -> str:
    study = shlex.quote(dataset.name)
    if new.step == "label":
        table = command(f"metrics {study}", "study.metrics()")
        return f"have them labelled in `annotate serve`, and {table} then gives its row"
    if new.step == "sample":
        column = new.column
        return command(
            f"sample {study} --size {new.items} --where {shlex.quote(f'{column}={new.model}')}",
            f"study.sample({new.items}, where={{{column!r}: {new.model!r}}})",
        )
    judge, info = dataset.judge_titles[new.judge or ""], dataset.judges.get(new.judge or "")
    if not (info or JudgeInfo()).model:
        return "import its answers to those, or run another judge"
    if "@" not in (new.judge or ""):
        return command(f"judge {study} --model {shlex.quote(judge)}", f"study.judge({judge!r})")
    return command(f"judge {study} --judge {shlex.quote(judge)}", f"study.judge(judge={judge!r})")


def describe_source(source: Source) -> str:
    if source.kind == "gold":
        return "gold labels"
    return f"the judge {source.judge}, {'un' * (source.kind == 'judge')}corrected"


def full_title(metric: Metric, results: Results) -> str:
    """A title that two metrics share, such as the answer `yes`, needs its section."""
    shared = sum(results.metrics[name].title == metric.title for name in results.figures) > 1
    return f"{metric.title} ({metric.section})" if shared else metric.title


def measured(
    results: Results, source: Source, among: Collection[str] | None = None
) -> Iterator[str]:
    """The metrics to which `source` gives a value, for some model. Each is computed on demand."""
    for name in results.figures if among is None else among:
        found = (_estimate(results, name, model, source) for model in results.models)
        if any((one.covered or one).value is not None for one in found):
            yield name


def usual_source(results: Results) -> Source:
    """Gold where it covers half of the items; else corrected, else gold, else a judge.

    Of several judges, it is the one with the most intervals, and then the narrowest. Only the
    models that people began with count, so that a new one leaves the others' rows as they are.
    """
    dataset = results.dataset
    labelled = labelled_items(dataset)[items_of(dataset, first_models(dataset))]
    mostly_labelled = 2 * labelled.sum() >= max(len(labelled), 1)
    for kind in (
        ("gold", "corrected", "judge") if mostly_labelled else ("corrected", "gold", "judge")
    ):
        filled = [s for s in results.sources if s.kind == kind and any(measured(results, s))]
        if filled[1:]:
            return max(filled, key=lambda source: _precision(results, source))
        if filled:
            return filled[0]
    return results.sources[0]


def usual_metrics(results: Results, source: Source) -> list[str]:
    """The first of each section in turn, so that safety does not crowd out helpfulness."""
    every = list(results.figures)
    ranked = [name for name in every if results.metrics[name].better]
    for names, needs_value in ((ranked, True), (every, True), (ranked, False), (every, False)):

        def usable(among: list[str], needs_value: bool = needs_value) -> Iterator[str]:
            return measured(results, source, among) if needs_value else iter(among)

        sections: dict[str, list[str]] = {}
        for name in names:
            sections.setdefault(results.metrics[name].section, []).append(name)
        headlines = list(usable([name for name in names if results.metrics[name].headline]))
        in_turn = chain.from_iterable(zip_longest(*map(usable, sections.values())))
        others = (name for name in in_turn if name and name not in headlines)
        chosen = set(islice(chain(headlines, others), USUAL_METRICS))
        # One ranked metric alone, as with prompts that are in no sets, makes no table.
        is_scant = len(chosen) == 1 and names is ranked and needs_value and not headlines
        if chosen and not is_scant:
            return [name for name in names if name in chosen]
    return []


def _precision(results: Results, source: Source) -> tuple[int, float]:
    """How many intervals a source has for the first models' main metrics, and how narrow."""
    first = first_models(results.dataset)
    models = [model for model in results.models if model in first] or results.models
    found = (
        _estimate(results, n, m, source) for n in usual_metrics(results, source) for m in models
    )
    widths = [one.width for one in found if one.width is not None]
    return len(widths), -sum(widths)


def _estimate(results: Results, metric: str, model: str, source: Source) -> Estimate:
    return results.figures[metric][model][source].estimate
