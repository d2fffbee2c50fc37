"""Plan how many human labels are needed, and draw the items."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from annotate.api.analysis import Where
from annotate.api.parts import StudyPart
from annotate.api.reading import many, pairs_of
from annotate.api.results import Result
from annotate.errors import UserError
from annotate.judge_names import stored_name
from annotate.reports.layout.document import Block, Chapter, Report, Section
from annotate.reports.layout.tables import Cell, Table
from annotate.reports.sampling import draw_blocks, plan_blocks, undone
from annotate.stats.draw import Draw, SampleRequest, draw_sample, labels_needed
from annotate.stats.planner import SamplePlan, plan_labels
from annotate.stats.sampling.design import labelled_items
from annotate.studies.sampling import PastDraw, past_draws, take_sample, undo_draw

__all__ = ["Draw", "SamplePage", "SamplePlan", "SampleRequest", "Sampling"]


class Sampling(StudyPart):
    """Plans and draws the sample of items that people label."""

    def sample(
        self,
        size: int,
        *,
        judge: str | None = None,
        question: str | None = None,
        seed: int = 0,
        unsure: bool = False,
        where: Where = None,
        dry_run: bool = False,
    ) -> Result:
        """Add items to the sample, in whole clusters. People then get only sampled items.

        Args:
            size: About how many items to add.
            judge: Stratify the draw by this judge's label.
            question: The question whose label to go by. The default is the first.
            seed: The same seed gives the same draw.
            unsure: Draw more items where the probabilities of `judge` are unsure.
            where: Draw only among the items with these values, by column, such as one new model's.
                The other items keep their probabilities.
            dry_run: Return the draw, and change nothing.

        Returns:
            The draw, with the tables `to_frame("items")` and `to_frame("strata")`. Its `labels`
            is how many labels the drawn items ask of people.

        Example:
            >>> _ = workspace.add(frame[["id", "prompt", "response"]], study="new", task="response")
            >>> workspace.study("new").sample(20)["drawn"]
            20
        """
        only = tuple((column, many(values)) for column, values in pairs_of("where", where).items())
        if empty := [column for column, values in only if not values]:
            raise UserError(f"Give {empty[0]!r} a value to draw among, or leave it out.")
        dataset = self.dataset()
        judge = judge and stored_name(judge, dataset.judge_titles)
        request = SampleRequest(size, judge, question, seed, unsure, only)
        draw = draw_sample(dataset, request) if dry_run else take_sample(self.opened, request)
        settings = self.opened.settings
        labels, waiting = (
            labels_needed(dataset, keys, settings.wanted)
            for keys in (draw.positions.index, pd.Index(draw.earlier))
        )
        chances = draw.probability[draw.positions.index].to_dict()
        strata = {name: asdict(stratum) for name, stratum in draw.strata.items()}
        values = {"study": self.name, "drawn": draw.added, "strata": strata, "items": chances}
        values |= {"labels": labels, "labels_waiting": waiting}
        blocks = draw_blocks(draw, labels, waiting, settings.wanted, extra=settings.extra_rater)
        frames = {
            "items": lambda: _frame("item", {k: {"probability": p} for k, p in chances.items()}),
            "strata": lambda: _frame("stratum", strata),
        }
        return Result(values, _report("Sample", blocks), draw, frames)

    def undo_sample(self, *, dry_run: bool = False) -> Result:
        """Take back the latest draw, if people have labelled none of its items.

        Every probability, and the queue, are then as they were before it.

        Args:
            dry_run: Only check that it can be undone, and change nothing.

        Returns:
            How many items the draw had, as `undone`.
        """
        past = undo_draw(self.opened, dry_run=dry_run)
        values = {"study": self.name, "undone": past.added, "seed": past.request.seed}
        frames = {"draw": lambda: pd.DataFrame([values])}
        return Result(values, _report("Sample", [undone(past.added, dry_run)]), past, frames)

    def plan_sample(
        self,
        width: float,
        *,
        judge: str | None = None,
        question: str | None = None,
        by: str | None = None,
    ) -> Result:
        """Estimate how many more labels would give each rate an interval of a given width.

        Args:
            width: The whole interval's width: 0.1 is 5 points either way.
            judge: Plan for this judge's rates, corrected by people's labels.
            question: The question to plan for. The default is the first.
            by: Plan for each group of this item column. The default is each model.

        Example:
            >>> groups = study.plan_sample(0.1, judge="llm").to_frame()
        """
        dataset = self.dataset()
        judge = judge and stored_name(judge, dataset.judge_titles)
        plan = plan_labels(dataset, width, judge, question, by)
        wanted = self.opened.settings.wanted
        values: dict[str, Any] = asdict(plan) | {"labels": plan.more * wanted}
        frames = {"groups": lambda: _frame("group", values["groups"])}
        return Result(values, _report("Plan", plan_blocks(plan, by, wanted)), plan, frames)


class SamplePage(StudyPart):
    """Gives the Sample page the study's earlier draws, and the ways to draw that apply."""

    def has_probabilities(self, judge: str | None) -> bool:
        """Say whether a draw can go where a judge is unsure.

        Args:
            judge: The judge's name, or None if the study has no judge.
        """
        return bool((self.dataset().probabilities["rater"] == judge).any())

    def has_labels(self) -> bool:
        """Say whether people have labelled any item."""
        return bool(labelled_items(self.dataset()).any())

    def can_undo(self) -> bool:
        """Say whether the latest draw can be taken back."""
        try:
            undo_draw(self.opened, dry_run=True)
        except UserError:
            return False
        return True

    def history(self) -> Table | None:
        """Return the table of the draws so far, or None before the first."""
        rows: list[list[Cell]] = [
            [
                f"{datetime.fromtimestamp(draw.created_at, UTC):%Y-%m-%d %H:%M} UTC",
                draw.added,
                _method(draw),
                str(draw.request.seed),
            ]
            for draw in past_draws(self.opened)
        ]
        return Table("Draws so far", ["When", "Items", "Method", "Seed"], rows) if rows else None


def _method(draw: PastDraw) -> str:
    request = draw.request
    if draw.for_certify:
        return "For a certification"
    among = f", among items whose {request.conditions}" if request.where else ""
    if request.unsure:
        return f"Where {request.judge} is unsure{among}"
    return (f"Stratified by {request.judge}" if request.judge else "At random") + among


def _report(title: str, blocks: Sequence[Block]) -> Report:
    return Report(title, "", [Chapter(title, [Section("", blocks)])])


def _frame(name: str, rows: dict[Any, dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame([{name: key} | row for key, row in rows.items()])
