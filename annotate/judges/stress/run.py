"""The run that stresses a judge. Its answers are kept with the judge, and never as ratings."""

import hashlib
from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any, NoReturn

from pydantic import Field
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.judges.items import judge_form, judged_items, planned_item, revisions_of
from annotate.judges.protocol import Judge, JudgedItem
from annotate.judges.served import first_hash
from annotate.judges.spec import AnySpec, JudgingJob
from annotate.judges.stored import judge_row
from annotate.judges.stress.changes import versions, why_skipped
from annotate.llm.calls import Calls
from annotate.llm.replies import SERVER_CAUSES, UnitFailed
from annotate.runs.job import Json, Outcome, Unit
from annotate.stats.dataset import CHANGES, ORIGINAL
from annotate.store import Database
from annotate.store.tables.studies import IS_MEASURED, Item
from annotate.studies.access import Actor, OpenStudy, open_study
from annotate.studies.events import record
from annotate.wording import counted

DEFAULT_ITEMS = 200
MOST_ITEMS = 5_000


class StressJob(JudgingJob):
    spec: AnySpec
    judge: str
    """Its name in the study."""
    limit: int = Field(default=DEFAULT_ITEMS, ge=1)

    @property
    def rehearses(self) -> bool:
        return True

    @property
    def retries_failures(self) -> bool:
        """An invalid reply is a finding."""
        return False

    def title(self) -> str:
        return f"Stress {self.judge}"

    def plan(self, db: Database, actor: Actor) -> list[Unit]:
        study, units = open_study(db, actor, self.study), []
        with study.read() as session:
            revisions = revisions_of(session, study.id)
        for id_, item in self._sample(study):
            forms = (version.form for version in versions(self.spec, item).values())
            calls = [call for form in forms for call in self.spec.expected_calls(form)]
            units.append(Unit(item.key, {"item": id_, "revision": revisions.get(id_, 1)}, calls))
        return units

    def load(self, session: Session, payload: Json) -> Json:
        return planned_item(session, payload["item"], payload["revision"])

    def work(self, calls: Calls, payload: Json) -> Json:
        if payload["gone"]:
            return {ORIGINAL: []}
        key, content = payload["key"], payload["content"]
        item = JudgedItem(
            content, judge_form(self.spec.task, key, content), key, payload["cluster"]
        )
        if first_hash(hash := self.judge.rpartition("@")[2]) != hash:
            calls = calls.under(hash)  # Or it would reuse an earlier model's replies.
        return self._ask(self._judge, item, calls)

    def finish(self, db: Database, actor: Actor, outcomes: list[Outcome]) -> str:
        study = open_study(db, actor, self.study)
        with study.read() as session:
            ids = [outcome.payload["item"] for outcome in outcomes]
            items = [item for _, item in judged_items(session, self.spec.task, ids)]
        answered = {o.key: found for o in outcomes if (found := o.result or o.salvaged)}
        if not any(answers for found in answered.values() for answers in found.values()):
            cause = next((outcome.message for outcome in outcomes if outcome.message), "")
            raise UserError(f"{self.judge} answered none of these items. {cause}".strip())
        return self._store(study, items, answered, self._earlier(study) | answered)

    def run_without_calls(self, study: OpenStudy, progress: Callable[[int, int], object]) -> str:
        """For a judge that has no `models()`. It may have been refitted, so nothing old stays."""
        judge, answered = self.spec.judge(study), {}
        items = [item for _, item in self._sample(study, self._earlier(study))]
        for done, item in enumerate(items, 1):
            answered[item.key] = self._ask(judge, item, Calls(_no_call, {}, _no_call))
            progress(done, len(items))
        return self._store(study, items, answered, answered)

    def _sample(self, study: OpenStudy, also: Collection[str] = ()) -> list[tuple[int, JudgedItem]]:
        """At random, but a larger sample holds each smaller one, whose replies it then reuses."""
        readable = select(Item.id, Item.key).where(
            Item.study_id == study.id, IS_MEASURED, col(Item.has_text)
        )
        with study.read() as session:
            rows = sorted(session.exec(readable), key=lambda row: _rank(row[1]))
            ids = [id_ for at, (id_, key) in enumerate(rows) if at < self.limit or key in also]
            if not ids:
                raise UserError(f"The study {study.name!r} has no item with text to change.")
            if len(ids) > MOST_ITEMS:
                raise UserError(f"A stress test takes {MOST_ITEMS:,} items at most.")
            return list(judged_items(session, self.spec.task, ids))

    def _ask(self, judge: Judge, item: JudgedItem, calls: Calls) -> Json:
        found: Json = {}
        lost = None
        for change, version in versions(self.spec, item).items():
            # The original has the keys of the judge's own run, and so gets those replies free.
            answer = judge.answer(version, calls if change == ORIGINAL else calls.under(change))
            failure = next((f for f in answer.failures if f.cause in SERVER_CAUSES), None)
            rows = [
                [slot.question.name, slot.part, answer.answers[slot.id]]
                for slot in version.form.slots
                if slot.id in answer.answers and slot.question.comparable
            ]
            found[change], lost = None if failure else rows, lost or failure
        if lost:
            raise UnitFailed(str(lost), lost.cause, salvaged=found)
        return found

    def _earlier(self, study: OpenStudy) -> dict[str, Any]:
        with study.read() as session:
            stored = judge_row(session, study, self.judge).details.get("stress", {})
            return dict(stored.get("items", {}))

    def _store(self, study: OpenStudy, items: list[JudgedItem], new: Json, every: Json) -> str:
        made = {change for found in every.values() for change in found}
        skipped = {c: why_skipped(self.spec, c, items) for c in CHANGES if c not in made}
        summary = f"Stressed {self.judge} on {counted(len(new), 'item')}."
        with study.write() as session:
            details = judge_row(session, study, self.judge).details
            details["stress"] = {"items": every, "skipped": skipped}
            record(session, study, "judge", summary)
        if earlier := len(every) - len(new):
            summary += f" The figures also count {counted(earlier, 'item')} of an earlier test."
        return summary

    @cached_property
    def _judge(self) -> Judge:
        return self.spec.judge()


def _rank(key: str) -> bytes:
    return hashlib.sha256(f"stress:{key}".encode()).digest()


def _no_call(*_: object) -> NoReturn:
    raise RuntimeError("A judge that calls models needs a run.")
