"""What tuning did to a judge: its prompt's diff, what it fixed and broke, and any proof."""

from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd
from sqlmodel import col, select

from annotate.errors import UserError
from annotate.judges.improve.wording import diff
from annotate.judges.tuning import dev_changes, judge_details
from annotate.reports.layout.document import Block, Callout
from annotate.reports.layout.numbers import p_value
from annotate.reports.layout.tables import Cell, Percent, Table
from annotate.stats.audit.two_judges import Gain, gain
from annotate.stats.dataset import Dataset
from annotate.stats.differences import SIGNIFICANT
from annotate.stats.split import restrict
from annotate.store.tables.studies import Rater
from annotate.studies.access import OpenStudy
from annotate.wording import counted


@dataclass(frozen=True)
class Improvement:
    judge: str
    against: str
    """The judge that it was tuned from."""
    gain: Literal["unproven", "proven", "worse"]
    diff: str
    dev: Gain
    test: Gain | None
    """None until it is asked for."""
    p_adjusted: float | None
    """On test, allowing for every tuned judge that was tried there."""
    tried_on_test: int
    changes: pd.DataFrame = field(repr=False)
    """On dev."""


def tuned_judges(study: OpenStudy) -> dict[str, dict[str, Any]]:
    """Oldest first. Each has the judge that it is `from`, and `tested` once it was."""
    judges = select(Rater.name, Rater.details).filter_by(study_id=study.id, kind="judge")
    with study.read() as session:
        stored = session.exec(judges.order_by(col(Rater.id))).all()
    return {name: details["improved"] for name, details in stored if "improved" in details}


def tuned_version(study: OpenStudy, judge: str) -> tuple[str, str]:
    """The tuned judge that is meant, and its first version. `judge` may name either."""
    pairs = [(name, own["from"]) for name, own in tuned_judges(study).items()]
    if meant := [p for p in pairs if p[0] == judge] or [p for p in pairs if p[1] == judge]:
        return meant[-1]
    raise UserError(f"{judge} has no tuned version yet. Improve it on dev first.")


def improvement(study: OpenStudy, dataset: Dataset, judge: str) -> Improvement:
    after, before = tuned_version(study, judge)
    tuned, details = tuned_judges(study), judge_details(study)
    # A tuned judge that was run on all items showed its test score too.
    tried = sum(bool(own.get("tested") or details[name].test_looks) for name, own in tuned.items())
    test = gain(restrict(dataset, "test"), before, after) if tuned[after].get("tested") else None
    p = None if test is None or test.p is None else min(test.p * tried, 1.0)
    is_clear = test is not None and p is not None and p < SIGNIFICANT
    is_up = test is not None and test.fixed > test.broke
    return Improvement(
        after,
        before,
        "unproven" if not is_clear else "proven" if is_up else "worse",
        diff(details[before].instructions, details[after].instructions),
        gain(restrict(dataset, "dev"), before, after),
        test,
        p,
        tried,
        dev_changes(dataset, before, after),
    )


def improvement_blocks(found: Improvement) -> list[Block]:
    halves = {"Dev, which it was tuned on": found.dev, "Test": found.test}
    rows: list[list[Cell]] = [
        [name, *map(Percent, (g.before, g.after, g.difference)), g.fixed, g.broke]
        for name, g in halves.items()
        if g
    ]
    columns = ["Split", "Right before", "Right after", "Gain", "Fixed", "Broke"]
    note = "Gold answers to all questions, with 95% intervals. An invalid answer is wrong."
    return [_finding(found), Table(f"Against {found.against}", columns, rows, note, "gain")]


def _finding(found: Improvement) -> Callout:
    if found.test is None:
        why = "It was chosen for its score on dev, which flatters it. Only the test split can tell."
        return Callout(f"{found.judge}: the gain is unproven", [why], "caution")
    counts = (
        f"On test it fixed {counted(found.test.fixed, 'answer')} and broke {found.test.broke:,}"
    )
    if found.p_adjusted is None:
        line = f"{counts}: too few changes to tell from chance."
    else:
        allowing = f", allowing for {found.tried_on_test} tuned judges" * (found.tried_on_test > 1)
        line = f"{counts} (p {p_value(found.p_adjusted)}{allowing})."
    if found.gain == "proven":
        return Callout(f"{found.judge}: the gain is proven on test", [line], "good")
    if found.gain == "worse":
        return Callout(f"{found.judge}: worse on test", [line, f"Keep {found.against}."], "bad")
    more = "More labels would give the test more to go on."
    return Callout(f"{found.judge}: the gain is unproven", [line, more], "caution")
