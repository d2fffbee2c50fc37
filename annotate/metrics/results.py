"""A dataset's metrics for each model and source."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from annotate.errors import UserError
from annotate.metrics.answers import ByAnswer
from annotate.metrics.comparisons import (
    ALL,
    ModelPair,
    Reversal,
    Standing,
    compare_models,
    prompt_codes,
    reversed_pairs,
)
from annotate.metrics.estimates import (
    MetricFigure,
    Part,
    gold_figure,
    judge_corrected,
    judge_figure,
    total_and_applies,
)
from annotate.metrics.labels import Everything, Labels
from annotate.metrics.model import Metric, Observed, Observer, Units, text_column
from annotate.metrics.sources import (
    GOLD,
    Source,
    judge_answers,
    judge_draws,
    overruled,
    refusals,
    sources_with,
)
from annotate.metrics.ties import people_truths
from annotate.stats.blocked import blocked_items
from annotate.stats.core.resampling import FEW_CLUSTERS
from annotate.stats.correction.estimators import JudgeTraits
from annotate.stats.correction.rates import adding_up, limits_of, with_prompt
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Floats, Ints
from annotate.stats.gold import derive_gold
from annotate.stats.panels.coding import MAX_LABELS, build_panel, measurable, sorted_design
from annotate.stats.panels.groups import CROSS, columns_in, find_column, item_groups
from annotate.stats.panels.panel import STEPS
from annotate.stats.sampling.design import correction_obstacle, describe_sample, share_labelled
from annotate.stats.sampling.population import Population
from annotate.stats.summaries.missing import missing_data
from annotate.tasks import SEPARATOR
from annotate.wording import listing

BySource = dict[Source, MetricFigure]
BLOCKED = Metric(
    "blocked_rate",
    "Blocked",
    "The share of items in which the provider's filter left nothing of a reply.",
    "The provider's filter",
)


class Results:
    """`figures` is by metric, model and source. Breakdowns are computed when first asked for."""

    def __init__(self, dataset: Dataset, benchmark: Observer) -> None:
        self.name, self.provenance, self.title = dataset.name, dataset.provenance, benchmark.title
        self.dataset, self._benchmark = dataset, benchmark
        items = self._items = dataset.items
        self._design = sorted_design(dataset)
        self._model, self._model_names, self.has_models = self._name_models()
        self._breakdowns: dict[tuple[str, str], dict[str, dict[str, BySource]]] = {}
        self._unscaled: dict[tuple[str, bytes], BySource] = {}
        self._by_answer: dict[str, Results] = {}
        self.share_labelled = share_labelled(dataset)

        questions = measurable(dataset)
        self._panels = [
            build_panel(dataset, question, self._design)
            for question in questions
            if len(question.values) <= MAX_LABELS
        ]
        refused = refusals(dataset)
        gold = derive_gold(dataset, [question.name for question in questions], keep_open=True)
        self.has_gold = not gold.empty
        gold_labels = Labels(items.index, settled := overruled(gold, refused))
        self._gold = self._observe(gold_labels)
        self._truths = people_truths(dataset, settled, self._observe)
        self.metrics: dict[str, Metric] = {name: o.metric for name, o in self._gold.items()}

        ratings = dataset.ratings
        self.judges = sorted(ratings.loc[ratings["kind"] == "judge", "rater"].unique())
        self.sources = sources_with(self.judges)
        self._judged = {
            judge: self._observe(judge_answers(dataset, judge, self._panels))
            for judge in self.judges
        }
        self._expected = {judge: self._expected_of(judge) for judge in self.judges}
        self._limits = {judge: self._limits_of(judge) for judge in self.judges}
        self._populations = dict(self._find_populations(Labels(items.index, refused)))
        self._asked: dict[str, tuple[Ints, list[str]] | None] = {}
        measured = {
            code for o in self._gold.values() for code in np.unique(self._model_of(o.units))
        }
        self._models = {
            str(name): code
            for code, name in enumerate(self._model_names)
            if code in measured or not measured
        }
        self.figures = {
            name: {model: self._by_source(name, rows) for model, rows in self._by_model(name)}
            for name, metric in self.metrics.items()
            if metric.section
        }
        self.missing_data = missing_data(dataset, self._panels, corrected=True)
        self.notes = [*benchmark.notes(gold_labels), *self.missing_data, *self._cautions(gold)]

    def grouped(self, by: str | Sequence[str] | None) -> "Results":
        """With every metric also broken down by these item columns: by each, and by all crossed."""
        found = copy(self)
        questions = {q.name: q for q in self.dataset.task.questions if q.options and not q.per}
        asked = [
            c for c in columns_in(by) if c in questions and not text_column(self._items, c).any()
        ]
        if asked and columns_in(by)[1:]:
            raise UserError(f"{asked[0]!r} is each source's own answer, and cannot be crossed.")
        found._by_answer = {
            name: Results(self.dataset, ByAnswer(self._benchmark, questions[name]))
            for name in asked
        }
        found._asked = dict.fromkeys(asked) or self._groupings(columns_in(by))
        if asked:
            note = f"Each source's groups of {asked[0]} go by its own answer to that question."
            found.notes = [*self.notes, note]
        return found

    def source(self, name: str) -> Source:
        """By its name in the JSON. With one judge, `corrected` is enough."""
        known = {source.name: source for source in self.sources}
        if name == "corrected" and name not in known and len(self.judges) == 1:
            return Source("corrected", self.judges[0])
        if name not in known:
            raise UserError(f"There is no source {name!r}. Use: {listing(known, 40)}.")
        return known[name]

    @property
    def by(self) -> str | None:
        """The breakdown that was asked for: its columns, crossed."""
        return next(reversed(self._asked), None)

    @property
    def models(self) -> list[str]:
        return list(self._models)

    @cached_property
    def pooled(self) -> dict[str, BySource]:
        """By metric, over all models' items. Empty with one model, and for pairs of models."""
        return {
            name: self._by_source(name, np.arange(len(units.item)))
            for name in self.figures
            if len(self._models) > 1 and (units := self._gold[name].units).model is None
        }

    @property
    def can_rank(self) -> bool:
        """Whether some ranked metric has two sources that each give two models a value."""

        def compares(name: str, source: Source) -> bool:
            values = (found[source].estimate.value for found in self.figures[name].values())
            return sum(value is not None for value in values) > 1

        return any(sum(compares(name, s) for s in self.sources) > 1 for name in self.ranked)

    @property
    def ranked(self) -> list[str]:
        """The metrics by which models are put in order: all, where none says what is better."""
        own = [name for name in self.figures if name != BLOCKED.name]
        return [name for name in own if self.metrics[name].better] or own

    @cached_property
    def reversals(self) -> list[Reversal]:
        """Clear ones first."""
        found = [one for name in self.ranked for one in reversed_pairs(self.compare(name)[0])]
        return sorted(found, key=lambda reversal: not reversal.clear)

    def compare(
        self, metric: str, sources: Sequence[Source] | None = None, by: str | None = None
    ) -> tuple[list[ModelPair], list[Standing]]:
        """Every two models, and each one's ranks: by each source, and in each group of `by`."""
        if metric not in self.figures:
            raise UserError(
                f"There is no metric {metric!r}. Use one of {listing(self.figures, 40)}."
            )
        if by and by not in self.dimensions(metric):
            raise UserError(f"{self.metrics[metric].title} cannot be broken down by {by}.")
        table = (
            self.breakdown(metric, by)
            if by
            else {model: {ALL: found} for model, found in self.figures[metric].items()}
        )
        pairs: list[ModelPair] = []
        standings: list[Standing] = []
        for source in sources or self.sources:
            figures = {
                group: {model: own[group][source] for model, own in table.items() if group in own}
                for group in (self.groups(metric, by) if by else [ALL])
            }
            found = compare_models(
                self.metrics[metric], source, figures, self._prompts, self.share_labelled
            )
            pairs, standings = pairs + found[0], standings + found[1]
        return pairs, standings

    @cached_property
    def _prompts(self) -> Ints:
        return prompt_codes(self._design.items)

    def dimensions(self, metric: str) -> list[str]:
        """What `metric` can be broken down by, with these items."""
        units = self._gold[metric].units
        own = [by for by in self.metrics[metric].by if by in units.columns or by in self._items]
        if self._by_answer:
            own = [by for by in own if by not in self._by_answer]
            return own + [*self._by_answer] * ByAnswer.suits(self._gold[metric])
        asked = [
            by
            for by, grouping in self._asked.items()
            if by not in own and self.metrics[metric].section and self._suits(units, by, grouping)
        ]
        return own + asked

    def groups(self, metric: str, by: str) -> list[str]:
        if by in self._by_answer:
            return list(self.dataset.task.by_name[by].values)
        return [name for name, _ in self._groups(self._gold[metric].units, by)]

    def breakdown(self, metric: str, by: str) -> dict[str, dict[str, BySource]]:
        """By model, group and source."""
        if within := self._by_answer.get(by):
            parts = {g: within.figures[ByAnswer.name(metric, g)] for g in self.groups(metric, by)}
            return {
                model: {group: own[model] for group, own in parts.items() if model in own}
                for model in self.models
            }
        if (metric, by) not in self._breakdowns:
            groups = dict(self._groups(self._gold[metric].units, by))
            self._breakdowns[metric, by] = {
                model: {
                    name: self._by_source(metric, both)
                    for name, members in groups.items()
                    if len(both := np.intersect1d(rows, members, assume_unique=True))
                }
                for model, rows in self._by_model(metric)
            }
        return self._breakdowns[metric, by]

    def to_json(self) -> dict[str, Any]:
        figures: dict[str, Any] = {m: {s.name: {} for s in self.sources} for m in self.models}
        breakdowns: dict[str, Any] = {m: {s.name: {} for s in self.sources} for m in self.models}
        for metric, by_model in self.figures.items():
            for model, by_source in by_model.items():
                for source, figure in by_source.items():
                    figures[model][source.name][metric] = figure.to_json()
        for metric in self.metrics:
            for by in self.dimensions(metric):
                for model, groups in self.breakdown(metric, by).items():
                    for source in self.sources:
                        breakdowns[model][source.name].setdefault(metric, {})[by] = {
                            group: by_source[source].to_json()
                            for group, by_source in groups.items()
                        }
        return {
            "study": self.name,
            "provenance": self.provenance,
            "population": self.dataset.population,
            "models": figures,
            "pooled": {
                source.name: {name: own[source].to_json() for name, own in self.pooled.items()}
                for source in (self.sources if self.pooled else ())
            },
            "breakdowns": breakdowns,
            "ranking_changes": [
                {
                    "metric": reversal.metric.name,
                    "ahead": {m: [s.name for s in by] for m, by in reversal.ahead.items()},
                    "clear": reversal.clear,
                }
                for reversal in self.reversals
            ],
            "notes": self.notes,
            "missing_data": self.missing_data,
        }

    def _name_models(self) -> tuple[Ints, pd.Index, bool]:
        """Each item's model as a position among the names, and whether any has a name."""
        has_models = bool((self._items["model"] != "").any())
        unnamed = "unknown" if has_models else "all"
        return *pd.factorize(self._items["model"].replace("", unnamed), sort=True), has_models

    def _model_of(self, units: Units) -> Ints:
        return self._model[units.item] if units.model is None else units.model

    def _observe(self, labels: Labels) -> dict[str, Observed]:
        found = {observed.metric.name: observed for observed in self._benchmark.observe(labels)}
        if self._design.blocked.any():
            every = Units("items", np.arange(len(self._items)))
            found[BLOCKED.name] = Observed(BLOCKED, every, blocked_items(self._items) * 1.0)
        return found

    def _expected_of(self, judge: str) -> dict[str, Floats]:
        """By metric. Empty for a judge without probabilities."""
        sums: dict[str, Floats] = {}
        if not self.dataset.has_probabilities(judge):
            return sums
        for labels in judge_draws(self.dataset, judge, self._panels):
            for name, observed in self._observe(labels).items():
                sums[name] = sums.get(name, 0) + np.stack(total_and_applies(observed)) / STEPS
        return sums

    def _limits_of(self, judge: str) -> JudgeTraits:
        obstacle = correction_obstacle(self.dataset)
        unbalanced = {
            model
            for panel in self._panels
            if judge in panel.judges
            for model in limits_of(panel, panel.judges[judge], obstacle).unbalanced
        }
        return with_prompt(
            JudgeTraits(obstacle, sorted(unbalanced)), self.dataset, judge, self._design
        )

    def _find_populations(self, refused: Labels) -> Iterator[tuple[str, tuple[Ints, Population]]]:
        """For each metric: each unit's place in its population (-1 for none), and that."""
        sorted_at = self._design.items.index.get_indexer(self._items.index)
        known = self._observe(refused)
        for name, anything in self._observe(Everything(self.dataset)).items():
            labelled, possible = ~np.isnan(self._truths[name].value), anything.rated
            for rated in (labelled, *(judged[name].rated for judged in self._judged.values())):
                possible = possible | rated
            item = sorted_at[anything.units.item[possible]]
            population = self._design.population(
                item,
                labelled[possible],
                known[name].rated[possible],
                sets=anything.units.spans_cluster,
            )
            yield name, (np.where(possible, possible.cumsum() - 1, -1), population)

    def _groupings(self, columns: list[str]) -> dict[str, tuple[Ints, list[str]] | None]:
        """None for a column of the units' own, such as a turn's depth."""
        own = {by for observed in self._gold.values() for by in observed.units.columns}
        names = [c if c in own else find_column(self._items, c) for c in columns]
        names = [name for name in dict.fromkeys(names) if name != "model"]
        if len(names) > 1 and (alone := own.intersection(names)):
            raise UserError(
                f"{min(alone)!r} belongs to a turn, and cannot be crossed with a column."
            )
        found = {name: None if name in own else item_groups(self._items, name) for name in names}
        return found | ({CROSS.join(names): item_groups(self._items, names)} if names[1:] else {})

    def _suits(self, units: Units, by: str, grouping: tuple[Ints, list[str]] | None) -> bool:
        """A set whose responses fall into different groups belongs to none of them."""
        if grouping is None:
            return by in units.columns
        sets = [self._model, self._items["cluster"].to_numpy()]
        return not units.spans_cluster or pd.Series(grouping[0]).groupby(sets).nunique().max() == 1

    def _by_model(self, metric: str) -> Iterator[tuple[str, Ints]]:
        model = self._model_of(self._gold[metric].units)
        return ((name, np.flatnonzero(model == code)) for name, code in self._models.items())

    def _groups(self, units: Units, by: str) -> Iterator[tuple[str, Ints]]:
        """A unit with several values, such as two kinds of ambiguity, is in the group of each."""
        if (grouping := self._asked.get(by)) and not any(by in m.by for m in self.metrics.values()):
            for code, name in enumerate(grouping[1]):
                yield name, np.flatnonzero(grouping[0][units.item] == code)
            return
        own = units.columns.get(by)
        column = text_column(self._items, by).to_numpy()[units.item] if own is None else own
        codes, distinct = pd.factorize(column, sort=True)
        if column.dtype.kind in "if":
            values = [[f"{number:g}"] for number in distinct]
            names = [name for (name,) in values]
        else:
            values = [str(text).split(SEPARATOR) for text in distinct]
            names = sorted({name for value in values for name in value} - {""})
        for name in names:
            holding = [code for code, value in enumerate(values) if name in value]
            yield name, np.flatnonzero(np.isin(codes, holding))

    def _by_source(self, metric: str, rows: Ints) -> BySource:
        family = self.metrics[metric].family
        if not family:
            return self._measure(metric, rows)
        names, key = [n for n, m in self.metrics.items() if m.family == family], rows.tobytes()
        for name in names:
            if (name, key) not in self._unscaled:
                self._unscaled[name, key] = self._measure(name, rows)
        figures = dict(self._unscaled[metric, key])
        for source, own in figures.items():
            if source.kind == "corrected" and own.measured:
                shares = adding_up([self._unscaled[name, key][source].estimate for name in names])
                share = shares[names.index(metric)]
                measured = replace(own.measured, estimate=share)
                figures[source] = replace(own, estimate=share, measured=measured)
        return figures

    def _measure(self, metric: str, rows: Ints) -> BySource:
        (place, population), truth = self._populations[metric], self._truths[metric]
        possible = rows[place[rows] >= 0]
        part = Part(rows, possible, population.take(place[possible]).as_asked())
        figures = {GOLD: gold_figure(self._gold[metric], truth, part)}
        for judge, judged in self._judged.items():
            figures[Source("judge", judge)] = judge_figure(judged[metric], part)
            figures[Source("corrected", judge)] = judge_corrected(
                judged[metric], truth, part, self._limits[judge], self._expected[judge].get(metric)
            )
        return figures

    def _cautions(self, gold: pd.DataFrame) -> Iterator[str]:
        if self._judged or self.dataset.hand_picked:
            yield from describe_sample(self.dataset)
        with_gold = self._design.items.index.get_indexer(pd.Index(gold["item"].unique()))
        labelled = len(np.unique(self._design.cluster[with_gold]))
        if 0 < labelled < FEW_CLUSTERS:
            yield (
                f"Clusters with gold: {labelled}. With fewer than {FEW_CLUSTERS}, "
                "read the intervals as rough."
            )
