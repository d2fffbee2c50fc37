"""Plan how many human labels are needed, and draw the items."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from annotate.api.parts import StudyPart
from annotate.api.results import Result

if TYPE_CHECKING:
    import pandas as pd

    from annotate.reports.layout.document import Block, Report


class Sampling(StudyPart):
    def sample(
        self,
        size: int,
        *,
        judge: str | None = None,
        question: str | None = None,
        seed: int = 0,
        unsure: bool = False,
        dry_run: bool = False,
    ) -> Result:
        """Add about `size` items to the sample, in whole clusters. People then get only those.

        With `judge`, the draw is stratified by its label; with `unsure` too, by its doubt, so that
        people go where they add most. The tables are `items` and `strata`.
        """
        from annotate.reports.sampling import draw_table
        from annotate.stats.sampling import draw as drawing
        from annotate.studies.sampling import take_sample

        request = drawing.SampleRequest(size, judge, question, seed, unsure)
        if dry_run:
            draw = drawing.draw_sample(self.dataset(), request)
        else:
            draw = take_sample(self.opened, request)
        chances = draw.probability[draw.positions.index].to_dict()
        strata = {name: asdict(stratum) for name, stratum in draw.strata.items()}
        values = {"study": self.name, "drawn": draw.added, "strata": strata, "items": chances}
        frames = {
            "items": lambda: _frame("item", {k: {"probability": p} for k, p in chances.items()}),
            "strata": lambda: _frame("stratum", strata),
        }
        return Result(values, _report("Sample", [draw_table(draw)]), draw, frames)

    def plan_sample(
        self,
        width: float,
        *,
        judge: str | None = None,
        question: str | None = None,
        by: str | None = None,
    ) -> Result:
        """How many more labels would make each rate's interval this wide: 0.1 is ±5 points."""
        from annotate.reports.sampling import plan_blocks
        from annotate.stats.sampling.planner import plan_labels

        plan = plan_labels(self.dataset(), width, judge, question, by)
        values = asdict(plan)
        frames = {"groups": lambda: _frame("group", values["groups"])}
        return Result(values, _report("Plan", plan_blocks(plan, by)), plan, frames)


def _report(title: str, blocks: Sequence[Block]) -> Report:
    from annotate.reports.layout.document import Chapter, Report, Section

    return Report(title, "", [Chapter(title, [Section("", blocks)])])


def _frame(name: str, rows: dict[Any, dict[str, Any]]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame([{name: key} | row for key, row in rows.items()])
