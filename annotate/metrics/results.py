"""A dataset's metrics for each model and source."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import wraps
from hashlib import sha1
from math import comb
from threading import RLock
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from annotate.errors import UserError
from annotate.judge_names import stored_name, with_titles
from annotate.metrics.answers import ByAnswer
from annotate.metrics.comparisons import (
    ALL,
    MAX_MODELS,
    MAX_PAIRS,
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
from annotate.metrics.ties import FewTruths, people_truths
from annotate.options import option
from annotate.stats.blocked import blocked_items
from annotate.stats.core.means import EVERY, all_or, distinct
from annotate.stats.core.resampling import FEW_CLUSTERS
from annotate.stats.correction.estimators import JudgeTraits
from annotate.stats.correction.rates import adding_up, limits_of, with_prompt
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Flags, Floats, Ints
from annotate.stats.gold import derive_gold
from annotate.stats.panels.coding import (
    MAX_LABELS,
    build_panel,
    judges_of,
    measurable,
    sorted_design,
)
from annotate.stats.panels.groups import CROSS, columns_in, find_column, item_groups
from annotate.stats.panels.panel import STEPS, Panel, positions
from annotate.stats.sampling.design import correction_obstacle, describe_sample, share_labelled
from annotate.stats.sampling.population import Design, Population
from annotate.stats.summaries.missing import missing_data
from annotate.tasks import SEPARATOR
from annotate.wording import listing

BySource = dict[Source, MetricFigure]
Value = TypeVar("Value")
BLOCKED = Metric(
    "blocked_rate",
    "Blocked",
    "The share of items in which the provider's filter left nothing of a reply.",
    "The provider's filter",
)


class _ByMetric(Mapping[str, Value]):
    """Its values are computed when they are read."""

    def __init__(self, names: Sequence[str], compute: Callable[[str], Value]) -> None:
        self._names, self._compute = dict.fromkeys(names), compute

    def __getitem__(self, name: str) -> Value:
        if name not in self._names:
            raise KeyError(name)
        return self._compute(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _once(method: Callable[..., Value]) -> Callable[..., Value]:
    """Keep a method's results, where every `grouped` copy finds them too."""

    @wraps(method)
    def kept(self: "Results", *given: Hashable) -> Value:
        if (key := (method.__name__, *given)) not in self._kept:
            with self._computing:
                if key not in self._kept:
                    self._kept[key] = method(self, *given)
        found: Value = self._kept[key]
        return found

    return kept


class Results:
    """Making one only finds the metrics and the models. Each figure is computed on first use."""

    def __init__(self, dataset: Dataset, benchmark: Observer) -> None:
        self.name, self.provenance, self.title = dataset.name, dataset.provenance, benchmark.title
        self.dataset, self._benchmark = dataset, benchmark
        items = self._items = dataset.items
        self.judges = judges_of(dataset)
        self.sources = sources_with(self.judges)
        self._model, self._model_names, self.has_models = self._name_models()
        self._kept: dict[Hashable, Any] = {}
        self._computing = RLock()  # Pages of several people share one of these.
        self._breakdowns: dict[tuple[str, str], dict[str, dict[str, BySource]]] = {}
        self._unscaled: dict[tuple[str, bytes], BySource] = {}
        self._by_answer: dict[str, Results] = {}
        self._asked: dict[str, tuple[Ints, list[str]] | None] = {}
        self._grouping_notes: list[str] = []

        self._refused = refusals(dataset)
        gold = derive_gold(dataset, [each.name for each in measurable(dataset)], keep_open=True)
        self.has_gold, self._gold_rows = not gold.empty, gold
        self._settled = overruled(gold, self._refused)
        self._gold_labels = Labels(items.index, self._settled)
        self._gold = self._observe(self._gold_labels)
        self.metrics: dict[str, Metric] = {name: o.metric for name, o in self._gold.items()}
        units = {id(observed.units): observed.units for observed in self._gold.values()}
        measured = {code for each in units.values() for code in distinct(self._model_of(each))}
        self._models = {
            str(name): code
            for code, name in enumerate(self._model_names)
            if code in measured or not measured
        }

    @property
    def figures(self) -> Mapping[str, dict[str, BySource]]:
        """By metric, model and source."""
        return _ByMetric([name for name, m in self.metrics.items() if m.section], self._figures)

    @property
    def share_labelled(self) -> float:
        return self._share_labelled()

    @property
    def missing_data(self) -> list[str]:
        return self._missing_data()

    @property
    def notes(self) -> list[str]:
        return [*self._notes(), *self._grouping_notes]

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
            found._grouping_notes = [note]
        return found

    def source(self, name: str) -> Source:
        """By its name in the JSON or its judge's title. With one judge, `corrected` will do."""
        known = {source.name: source for source in self.sources}
        if name == "corrected" and name not in known and len(self.judges) == 1:
            return Source("corrected", self.judges[0])
        titles = self.dataset.judge_titles
        if name not in known:
            prefix = "corrected:" * name.startswith("corrected:")
            name = prefix + stored_name(name.removeprefix(prefix), titles)
        if name not in known:
            names = listing((with_titles(one, titles) for one in known), 40)
            raise UserError(f"There is no source {name!r}. Use: {names}.")
        return known[name]

    @property
    def by(self) -> str | None:
        """The breakdown that was asked for: its columns, crossed."""
        return next(reversed(self._asked), None)

    @property
    def models(self) -> list[str]:
        return list(self._models)

    @property
    def pooled(self) -> Mapping[str, BySource]:
        """By metric, over all models' items. Empty with one model, and for pairs of models."""
        names = [name for name in self.figures if self._gold[name].units.model is None]
        return _ByMetric(names * (len(self._models) > 1), self._pooled)

    @property
    def can_rank(self) -> bool:
        """Whether some ranked metric has two sources that each give two models a value."""

        def compares(name: str, source: Source) -> bool:
            values = (found[source].estimate.value for found in self.figures[name].values())
            return sum(value is not None for value in values) > 1

        if len(self._models) > MAX_MODELS:
            return False
        return any(sum(compares(name, s) for s in self.sources) > 1 for name in self.ranked)

    @property
    def ranked(self) -> list[str]:
        """The metrics by which models are put in order: all, where none says what is better."""
        own = [name for name in self.figures if name != BLOCKED.name]
        return [name for name in own if self.metrics[name].better] or own

    @property
    def reversals(self) -> list[Reversal]:
        """Clear ones first. They are not looked for among more than MAX_MODELS models."""
        return self._reversals() if len(self._models) <= MAX_MODELS else []

    def check_comparison(self, metric: str, by: str | None = None) -> None:
        """Refuse what `compare` would, before any figure is computed."""
        if metric not in self.figures:
            raise UserError(
                f"There is no metric {metric!r}. Use one of {listing(self.figures, 40)}."
            )
        if by and by not in self.dimensions(metric):
            raise UserError(f"{self.metrics[metric].title} cannot be broken down by {by}.")
        if (models := len(self._models)) > MAX_MODELS:
            raise UserError(
                f"There are {models:,} models, and a comparison of every two takes {MAX_MODELS} at "
                f"most. Keep some of them with {option('where')}."
            )
        if by and (pairs := comb(models, 2) * len(self.groups(metric, by))) > MAX_PAIRS:
            raise UserError(
                f"By {by} there are {pairs:,} pairs of models to test, and the limit is "
                f"{MAX_PAIRS:,}. Keep fewer models or groups with {option('where')}."
            )

    def compare(
        self, metric: str, sources: Sequence[Source] | None = None, by: str | None = None
    ) -> tuple[list[ModelPair], list[Standing]]:
        """Every two models, and each one's ranks: by each source, and in each group of `by`."""
        self.check_comparison(metric, by)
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
                self.metrics[metric], source, figures, self._prompts(), self.share_labelled
            )
            pairs, standings = pairs + found[0], standings + found[1]
        return pairs, standings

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
            groups = {}
            for name, members in self._groups(units := self._gold[metric].units, by):
                groups[name] = np.zeros(len(units.item), dtype=bool)
                groups[name][members] = True
            self._breakdowns[metric, by] = {
                model: {
                    name: self._by_source(metric, both)
                    for name, members in groups.items()
                    if len(both := rows[members[rows]])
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

    @property
    def _design(self) -> Design:
        return self._sorted_design()

    @_once
    def _sorted_design(self) -> Design:
        return sorted_design(self.dataset)

    @_once
    def _panels(self) -> list[Panel]:
        return [
            build_panel(self.dataset, question, self._design, self._gold_rows)
            for question in measurable(self.dataset)
            if len(question.values) <= MAX_LABELS
        ]

    @_once
    def _truths(self) -> dict[str, FewTruths]:
        return people_truths(self.dataset, self._settled, self._observe)

    @_once
    def _judged(self, judge: str) -> dict[str, Observed]:
        return self._observe(judge_answers(self.dataset, judge, self._panels()))

    @_once
    def _prompts(self) -> Ints:
        return prompt_codes(self._design.items)

    @_once
    def _share_labelled(self) -> float:
        return share_labelled(self.dataset)

    @_once
    def _missing_data(self) -> list[str]:
        return missing_data(self.dataset, self._panels(), corrected=True)

    @_once
    def _notes(self) -> list[str]:
        return [*self._benchmark.notes(self._gold_labels), *self.missing_data, *self._cautions()]

    @_once
    def _figures(self, metric: str) -> dict[str, BySource]:
        return {model: self._by_source(metric, rows) for model, rows in self._by_model(metric)}

    @_once
    def _pooled(self, metric: str) -> BySource:
        found = self._by_source(metric, np.arange(len(self._gold[metric].units.item)))
        # It is compared with nothing, so each unit's error need not be kept.
        return {source: replace(figure, measured=None) for source, figure in found.items()}

    @_once
    def _reversals(self) -> list[Reversal]:
        found = [one for name in self.ranked for one in reversed_pairs(self.compare(name)[0])]
        return sorted(found, key=lambda reversal: not reversal.clear)

    def _name_models(self) -> tuple[Ints, pd.Index, bool]:
        """Each item's model as a position among the names, and whether any has a name."""
        has_models = bool((self._items["model"] != "").any())
        unnamed = "unknown" if has_models else "all"
        return *pd.factorize(self._items["model"].replace("", unnamed), sort=True), has_models

    def _model_of(self, units: Units, rows: Ints | slice = EVERY) -> Ints:
        return self._model[units.item[rows]] if units.model is None else units.model[rows]

    def _observe(self, labels: Labels) -> dict[str, Observed]:
        found = {observed.metric.name: observed for observed in self._benchmark.observe(labels)}
        if (blocked := blocked_items(self._items)).any():
            every = Units("items", np.arange(len(self._items)))
            found[BLOCKED.name] = Observed(BLOCKED, every, blocked * 1.0)
        return found

    @_once
    def _expected_of(self, judge: str) -> dict[str, Floats]:
        """By metric. Empty for a judge without probabilities."""
        sums: dict[str, Floats] = {}
        if not self.dataset.has_probabilities(judge):
            return sums
        for labels in judge_draws(self.dataset, judge, self._panels()):
            for name, observed in self._observe(labels).items():
                sums[name] = sums.get(name, 0) + np.stack(total_and_applies(observed)) / STEPS
        return sums

    @_once
    def _limits_of(self, judge: str) -> JudgeTraits:
        obstacle = correction_obstacle(self.dataset)
        unbalanced = {
            model
            for panel in self._panels()
            if judge in panel.judges
            for model in limits_of(panel, panel.judges[judge], obstacle).unbalanced
        }
        return with_prompt(
            JudgeTraits(obstacle, sorted(unbalanced)), self.dataset, judge, self._design
        )

    @_once
    def _possible(self) -> dict[str, tuple[Flags, Flags]]:
        """For each metric: the units that could have a value, and those that need no rater."""
        known = self._observe(Labels(self._items.index, self._refused))
        anything = self._observe(Everything(self.dataset))
        return {name: (observed.rated, known[name].rated) for name, observed in anything.items()}

    @_once
    def _population(self, metric: str) -> tuple[Flags, Population]:
        """Which of its units are in it, and that."""
        (possible, known), units = self._possible()[metric], self._gold[metric].units
        labelled = self._truths()[metric].labelled()
        for rated in (labelled, *(self._judged(judge)[metric].rated for judge in self.judges)):
            possible = possible | rated
        item = self._design.place[units.item[possible]]
        return possible, self._design.population(
            item, labelled[possible], known[possible], sets=units.spans_cluster
        )

    def _part(self, metric: str, rows: Ints) -> Part:
        """Those of whole models are kept, as most metrics share them."""
        possible, population = self._population(metric)
        own = self._rows_by_model(metric)
        model = self._model_of(self._gold[metric].units, rows[:1])
        is_whole = len(rows) > 0 and own[model[0]] is rows
        key = ("part", id(population), id(rows)) if is_whole and possible.all() else None
        if key in self._kept:
            found: Part = self._kept[key]
            return found
        is_possible = all_or(possible[rows])
        kept = rows[is_possible]
        if len(kept) < len(population):
            place = kept if len(population) == len(possible) else (possible.cumsum() - 1)[kept]
            population = population.take(place)
        found = Part(rows, kept, is_possible, population.as_asked())
        if key:
            self._kept[key] = found
        return found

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
        rows = self._rows_by_model(metric)
        return ((name, rows[code]) for name, code in self._models.items())

    def _rows_by_model(self, metric: str) -> list[Ints]:
        units = self._gold[metric].units
        if (key := ("rows", id(units))) not in self._kept:
            self._kept[key] = positions(self._model_of(units), len(self._model_names))
        rows: list[Ints] = self._kept[key]
        return rows

    def _groups(self, units: Units, by: str) -> Iterator[tuple[str, Ints]]:
        """A unit with several values, such as two kinds of ambiguity, is in the group of each."""
        if (grouping := self._asked.get(by)) and not any(by in m.by for m in self.metrics.values()):
            for code, name in enumerate(grouping[1]):
                yield name, np.flatnonzero(grouping[0][units.item] == code)
            return
        own = units.columns.get(by)
        column = text_column(self._items, by).iloc[units.item] if own is None else own
        codes, found = pd.factorize(column, sort=True)
        if own is not None and own.dtype.kind in "if":
            values = [[f"{number:g}"] for number in found]
            names = [name for (name,) in values]
        else:
            values = [str(text).split(SEPARATOR) for text in found]
            names = sorted({name for value in values for name in value} - {""})
        for name in names:
            holding = [code for code, value in enumerate(values) if name in value]
            yield name, np.flatnonzero(np.isin(codes, holding))

    def _by_source(self, metric: str, rows: Ints) -> BySource:
        family = self.metrics[metric].family
        if not family:
            return self._measure(metric, rows)
        names = [n for n, m in self.metrics.items() if m.family == family]
        key = sha1(rows.tobytes(), usedforsecurity=False).digest()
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
        part = self._part(metric, rows)
        truth = self._truths()[metric].take(part.possible)
        figures = {GOLD: gold_figure(self._gold[metric], truth, part)}
        for judge in self.judges:
            judged, expected = self._judged(judge)[metric], self._expected_of(judge).get(metric)
            figures[Source("judge", judge)] = judge_figure(judged, part)
            figures[Source("corrected", judge)] = judge_corrected(
                judged, truth, part, self._limits_of(judge), expected
            )
        return figures

    def _cautions(self) -> Iterator[str]:
        if self.judges or self.dataset.hand_picked:
            yield from describe_sample(self.dataset)
        if len(self._models) > MAX_MODELS:
            yield (
                f"With over {MAX_MODELS} models, their order by one source is not tested against "
                "that by another."
            )
        with_gold = self._design.locate(self._gold_rows["item"])
        labelled = len(np.unique(self._design.cluster[with_gold]))
        if 0 < labelled < FEW_CLUSTERS:
            yield (
                f"Clusters with gold: {labelled}. With fewer than {FEW_CLUSTERS}, "
                "read the intervals as rough."
            )
