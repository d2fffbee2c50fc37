"""Label every item within a stated error, from as few of people's labels as will do."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from annotate.api.certify_request import checked, first_question
from annotate.api.certify_result import result_of
from annotate.api.context import StudyContext, WorkspaceContext
from annotate.api.judges import Judges
from annotate.api.parts import StudyPart
from annotate.api.results import Result
from annotate.api.summary import Summary
from annotate.errors import StorageError, UserError
from annotate.judge_names import stored_name
from annotate.judges.tuning import judge_details, titles_in
from annotate.llm.models import LEARNED as LEARNED
from annotate.options import command, option
from annotate.runs.control import list_runs
from annotate.stats.certifying import FEWEST_LABELS, Request
from annotate.stats.dataset import WAVE, Dataset
from annotate.stats.draw import SampleRequest, draw_sample
from annotate.stats.error_bound import AuditPlan
from annotate.store.tables.review import Certification
from annotate.studies.access import OpenStudy
from annotate.studies.certifying import (
    OvertakenError,
    Standing,
    certifications,
    finished_batches,
    new_certification,
)
from annotate.studies.events import revision
from annotate.wording import counted, listing

MOST_BLANK, MOST_BATCHES = 0.2, 6
LEARN_UNTIL = 0.6
"""The learned judge asks for labels until its errors are this part of those that may remain."""

_tried: dict[tuple[str, str], tuple[object, str]] = {}
"""For each study: its state when this process last took a step by itself, and what went wrong."""


class Certifying(StudyPart):
    """Has people label some items and a judge the rest, with a bound on the error."""

    def certify(
        self,
        judge: str | Sequence[str] | None = None,
        *,
        question: str | None = None,
        error: float | None = None,
        within: str | None = None,
        seed: int | None = None,
        dry_run: bool = False,
    ) -> Result:
        """Take the next step towards a label for every item, of which at most `error` are wrong.

        Call it again once the `queued` items are labelled, on the card or by import. While the
        app is served, it goes on by itself. What is not given stays as it was, and anything that
        differs starts anew from the labels so far.

        Args:
            judge: One of the study's judges, or "learned". Of several, each is asked only about
                the items that those before it leave.
            question: The default is the first that the judge has answered.
            error: The share of all labels that may differ from people's. The default is 0.05.
            within: Also bound the errors about this label, as a share of the items that have it.
            seed: The same seed gives the same draws.
            dry_run: Give the price of each error in people's labels, and change nothing.

        Returns:
            The `state`, "needs_labels" or "certified", with the `sentence` for a paper. Its frames
            are "labels", "by_label" and "by_model".

        Example:
            >>> study.certify("llm", error=0.1)["state"]  # People have labelled all of this one.
            'certified'
        """
        study, dataset = self.opened, self.dataset()
        judges = [judge] if isinstance(judge, str) else [*(judge or ())]
        titles = titles_in(self.opened)
        judges = [stored_name(name, titles) for name in judges]
        given = {"judges": judges or None, "error": error, "within": within, "seed": seed}
        row = self._row(dataset, question, {k: v for k, v in given.items() if v is not None})
        now = Standing(study, row, dataset)
        if dry_run:
            self._unasked(now)
            return _result(now, priced=True)
        _tried.pop((study.db.name, study.secret), None)
        return _result(self._go_on(now, wait=True))

    def stop_certifying(self, *, question: str | None = None) -> Summary:
        """End a certification, and take the items that it chose off the queue. Labels stay.

        Args:
            question: The default is that of the latest certification.
        """
        study = self.opened
        rows = certifications(study, question)
        if not rows:
            raise UserError("There is no certification to stop.")
        now = Standing(study, rows[-1])
        now.advance("done", "stopped", stopped=True)
        _tried.pop((study.db.name, study.secret), None)
        drawn = len(now.evidence.keys[now.evidence.outcome(None, ()).waiting])
        text = f"Stopped certifying “{now.row.question}”. People's labels are kept."
        if drawn:
            text += f" The random sample keeps {counted(drawn, 'unlabelled item')} in the queue."
        return Summary({"question": now.row.question, "still_queued": drawn}, text)

    def _row(self, dataset: Dataset, question: str | None, given: dict[str, Any]) -> Certification:
        """The certification that these arguments mean: one that is stored, or a new one."""
        rows = certifications(self.opened, question)
        if rows:
            earlier = Request(**rows[-1].request)
            request = checked(dataset, replace(earlier, **given))
            if request == earlier:
                return rows[-1]
        elif "judges" in given:
            question = question or first_question(dataset, given["judges"][0])
            request = checked(dataset, Request(question=question, **given))
        else:
            raise UserError(f"Say which judge is to label the items, with {option('judge')}.")
        return new_certification(self.opened, request)

    def _go_on(self, now: Standing, *, wait: bool) -> Standing:
        """Take steps until people are needed, or the bound holds."""
        while after := self._step(now, wait=wait):
            now = after if after.waiting or after.is_certified else self._afresh(after)
        return now

    def _afresh(self, now: Standing) -> Standing:
        rows = certifications(self.opened, now.row.question)
        if not rows:
            raise OvertakenError("The certification was stopped meanwhile.")
        return Standing(self.opened, rows[0])

    def _step(self, now: Standing, *, wait: bool) -> Standing | None:
        """Return None where there is nothing to do but wait."""
        row, waiting = now.row, now.waiting
        if now.is_certified:
            if row.stage == "done":
                return None
            unresolved = set(now.evidence.keys[~now.evidence.settled & (now.outcome.keeper < 0)])
            return now.advance("done", "the bound holds", chosen=unresolved & set(row.chosen))
        if now.outcome.is_audited:
            if row.stage == "rest" and set(waiting) <= set(row.chosen):
                return None
            words = f"queued {counted(len(waiting), 'item')} that the judge cannot keep"
            return now.advance("rest", words, chosen=waiting)
        if not waiting:
            return self._prepare_audit(now, wait=wait)
        if row.id is not None:
            return None
        self._unasked(now)
        return now.advance("pilot", "waiting for the sample that was drawn before")

    def _prepare_audit(self, now: Standing, *, wait: bool) -> Standing | None:
        evidence, judges = now.evidence, now.request.judges
        self._unasked(now)
        items, labelled = len(evidence.keys), int(evidence.answered.sum())
        pilot = min(200, items // 4) if LEARNED in judges else min(items // 25, 300)
        pilot = min(max(pilot, 40 if LEARNED in judges else FEWEST_LABELS), items)
        if labelled < pilot * 0.8 and now.row.batches < MOST_BATCHES and not evidence.begun.all():
            return self._draw_pilot(now, pilot - labelled)
        if LEARNED in judges:
            try:
                Judges(self.context).judge(LEARNED)
            except UserError:
                # It may only lack labels of a rare answer.
                if now.row.batches >= 2:
                    raise
                return self._draw_pilot(now, pilot)
            now = Standing(self.opened, now.row)
        if unasked := self._unasked(now):
            return self._ask(now, *unasked, wait=wait)
        plan = now.evidence.plan(now.request.error, now.risk)
        if judges[-1] == LEARNED and (batch := _worth_learning(now, plan)):
            words = f"queued {counted(len(batch), 'item')} that the learned judge is least sure of"
            return now.advance(
                "learning", words, chosen=batch, audit={}, batches=now.row.batches + 1
            )
        audit, draw = now.evidence.draw_audit(plan, now.audits)
        words = f"drew an audit of {counted(plan.size, 'item')}"
        return now.advance("audit", words, draw=draw, audit=vars(audit), audits=now.row.audits + 1)

    def _draw_pilot(self, now: Standing, size: int) -> Standing:
        draw = draw_sample(now.evidence.dataset, SampleRequest(size, seed=now.request.seed))
        return now.advance(
            "pilot", "drew a first sample", draw=draw, audit={}, batches=now.row.batches + 1
        )

    def _unasked(self, now: Standing) -> tuple[str, list[str]] | None:
        """Return a later judge that is to be run, with its items. Refuse where answers lack."""
        details = judge_details(now.study)
        for judge, keys in now.evidence.ranking.unasked.items():
            can_run = judge in details and bool(
                details[judge].instructions or details[judge].definition
            )
            if judge == LEARNED or (judge != now.request.judges[-1] and not can_run):
                return None
            if can_run and judge != now.request.judges[0]:
                return judge, keys
            if can_run or not _are_blanks(now.evidence.items, keys):
                run = command(f"judge {self.name} --judge {judge}", f"study.judge(judge={judge!r})")
                remedy = f"Run it on them with {run}" if can_run else "Import its answers on them"
                raise UserError(
                    f"{judge} has no answer on {counted(len(keys), 'item')}, such as "
                    f"{listing(keys[:3])}. {remedy}, or withdraw them. Nothing was changed."
                )
        return None

    def _ask(self, now: Standing, judge: str, keys: list[str], *, wait: bool) -> Standing | None:
        """Run a costly judge on what is left. Only a researcher's call runs it a second time."""
        if now.row.stage == "judging" and not wait:
            raise UserError(
                f"{judge} has yet to answer {counted(len(keys), 'item')}. See its run, and then "
                "go on."
            )
        run = Judges(self.context).judge(judge=judge, start=False)
        run.job = run.job.model_copy(update={"only": tuple(keys)})
        now.advance("judging", f"asked {judge} about {counted(len(keys), 'item')}", audit={})
        run.go(wait=wait)
        if not wait:
            return None
        if self._unasked(now := self._afresh(now)) == (judge, keys):
            raise UserError(f"{judge} answered none of the items that were left to it. {run}")
        return now


class CertifyPage(Certifying):
    """What the Certify page shows, and the steps that it leaves to the app's workers."""

    def standing(self, question: str | None = None) -> Result | None:
        """Return where the latest certification stands, and change nothing.

        Args:
            question: That of this question instead.
        """
        study = self.opened
        rows = certifications(study, question)
        return _result(Standing(study, rows[-1], self.dataset())) if rows else None

    def problem(self) -> str:
        """Say why the last step that the app took by itself failed, if it did."""
        return _problem(self.opened)

    def go_on_by_itself(self) -> None:
        """Take the next steps, unless they were tried in this state or a judge is running."""
        study, problem = self.opened, ""
        key = study.db.name, study.secret
        runs = list_runs(study.db, study.actor, study.name, "judge")
        state: object = revision(study)
        if _tried.get(key, [None])[0] == state or any(run.is_active for run in runs):
            return
        try:
            for row in certifications(study):
                if row.stage != "done":
                    with suppress(OvertakenError):
                        self._go_on(Standing(study, row), wait=False)
        except StorageError as error:
            problem, state = str(error), None  # It may pass, so the step is tried again.
        except UserError as error:
            problem, state = str(error), revision(study)
        except Exception:
            problem = "Its next step failed. The server's log has the cause."
            raise
        finally:
            _tried[key] = state, problem


def _result(now: Standing, *, priced: bool = False) -> Result:
    return result_of(now, _problem(now.study), priced=priced)


def _problem(study: OpenStudy) -> str:
    return _tried.get((study.db.name, study.secret), (None, ""))[1]


def advance_waiting(context: WorkspaceContext) -> None:
    """Take the next step in each study whose batch is finished."""
    for name in finished_batches(context.open(create=False)):
        try:
            CertifyPage(StudyContext(context, name)).go_on_by_itself()
        except Exception:
            logging.getLogger(__name__).exception("Certifying %r could not go on.", name)


def _are_blanks(items: pd.DataFrame, keys: list[str]) -> bool:
    """Whether a file's empty cells look like failures, and not like items that were never sent."""
    lacks = pd.Series(items.index.isin(keys), items.index)
    groups = [items[column] for column in ("model", WAVE) if column in items]
    shares = [lacks.groupby(group).mean().max() for group in groups]
    return len(keys) <= FEWEST_LABELS or (lacks.mean() <= MOST_BLANK and max(shares) < 0.5)


def _worth_learning(now: Standing, plan: AuditPlan) -> list[str]:
    """The items to label before the audit. Most would go to people anyway, and now they teach."""
    evidence = now.evidence
    may_remain = evidence.budgets(now.request.error)[0]
    if now.row.batches >= MOST_BATCHES or evidence.errors_in_pool() <= LEARN_UNTIL * may_remain:
        return []
    rest = len(evidence.pool) - plan.kept - plan.size
    return evidence.least_sure(max(rest // 3, plan.size // 4, 10))
