"""Say where a certification stands, and what the rest of it will cost."""

from collections.abc import Callable

import pandas as pd

from annotate.api.results import Result
from annotate.llm.models import LEARNED
from annotate.reports.certifying import certification_report
from annotate.stats.certifying import FEWEST_LABELS
from annotate.studies.certifying import (
    Standing,
)
from annotate.wording import counted

PRICED = (0.01, 0.02, 0.05, 0.1, 0.2)


def result_of(now: Standing, problem: str, *, priced: bool = False) -> Result:
    evidence, request, outcome = now.evidence, now.request, now.outcome
    wanted, unanswered = now.study.settings.wanted, int((~evidence.answered).sum())

    def kept(error: float) -> int | None:
        return evidence.plan(error, now.risk).kept if evidence.curves else None

    if now.is_certified or outcome.is_audited:
        expected = now.by_judge
    else:
        expected = (
            now.audit.expected if now.audit and not outcome.void else kept(request.error) or 0
        )
    errors = sorted({*PRICED, request.error}) if priced and not now.is_certified else []
    prices = [
        {"error": error, "labels": None if n is None else (unanswered - n) * wanted, "by_judge": n}
        for error in errors
        for n in [kept(error)]
    ]
    fares = evidence.fares(outcome, now.audit)
    values = {
        "study": now.study.name,
        "state": "certified" if now.is_certified else "needs_labels",
        "stage": "done" if now.is_certified else now.row.stage,
        "queued": now.waiting,
        "by_people": now.by_people,
        "by_judge": now.by_judge,
        "error_bound": now.bound,
        "expected_labels": 0 if now.is_certified else max(unanswered - expected, 0) * wanted,
        "is_estimated": now.audit is not None or bool(evidence.curves),
        **vars(request),
        "sentence": now.sentence,
        "void": outcome.void,
        "problem": problem,
        "notes": _notes(now, expected),
        "prices": prices,
        "basis": _basis(now) if prices else "",
        "labels": fares["value"].to_dict("index"),
        "models": fares["model"].to_dict("index"),
    }
    frames: dict[str, Callable[[], pd.DataFrame]] = {
        "labels": now.labels,
        "by_label": fares["value"].reset_index,
        "by_model": fares["model"].reset_index,
    }
    report = certification_report(
        values, evidence.dataset.provenance, is_preview=now.row.id is None
    )
    return Result(values, report.with_judges(evidence.dataset.judge_titles), None, frames)


def _basis(now: Standing) -> str:
    labelled, wanted = int(now.evidence.answered.sum()), now.study.settings.wanted
    if not now.evidence.curves:
        return "Nothing says yet how often the judge errs. Start, and a first small sample will."
    basis = f"people's labels on {counted(labelled, 'item')}"
    basis = basis if labelled >= FEWEST_LABELS else "the judge's own confidence, which may mislead"
    learns = " The learned judge may need fewer, as it improves." * (LEARNED in now.request.judges)
    return f"Estimates from {basis}. An item takes {counted(wanted, 'label')}.{learns}"


def _notes(now: Standing, kept: int) -> list[str]:
    evidence, request, notes = now.evidence, now.request, []
    is_known = now.audit is not None or evidence.answered.sum() >= FEWEST_LABELS
    left = len(now.audit.items) if now.audit else int((~evidence.answered).sum())
    if (
        is_known
        and evidence.curves
        and kept < min(2 * evidence.budgets(request.error)[0], left / 2)
    ):
        notes.append(
            f"The judge saves next to nothing at this error: {counted(kept, 'item')}, which is "
            "about what guessing would. Allow a larger error, or use a better judge."
        )
    if partly := int((evidence.begun & now.outcome.waiting).sum()):
        wanted = counted(now.study.settings.wanted, "label")
        notes.append(f"Queued items with fewer than the {wanted} that the study wants: {partly:,}.")
    blank = int(((evidence.answers == "").all(axis=0) & ~evidence.answered).sum())
    if blank and len(request.judges) == 1 and LEARNED not in request.judges:
        notes.append(
            f"People get the {counted(blank, 'item')} with no valid answer from the judge."
        )
    if len(request.judges) > 1 and now.audit is None:
        for judge, keys in evidence.ranking.unasked.items():
            if judge != request.judges[0]:
                notes.append(f"{judge} is to be asked about up to {counted(len(keys), 'item')}.")
    return notes
