"""The run in which a judge of any kind answers a study's questions, as its people do."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any, NoReturn

from pydantic import Field, model_validator
from sqlalchemy import bindparam
from sqlmodel import Session, select

from annotate.errors import UserError
from annotate.judge_names import judge_titles
from annotate.judges import READING, READING_RULES, served
from annotate.judges.audited import Audited, kept_details
from annotate.judges.invalid import described, is_unread, should_stop
from annotate.judges.items import (
    Scope,
    answers_so_far,
    choose_items,
    judge_form,
    judged_items,
    one_item,
    planned_item,
    revisions_of,
)
from annotate.judges.naming import hash_in
from annotate.judges.protocol import Judge, JudgeAnswer, JudgedItem
from annotate.judges.spec import AnySpec, JudgeSpec, JudgingJob, judge_name
from annotate.judges.storing import columns_beside, filled_in, stored_answer, values_in
from annotate.judges.tuning import count_look, titles_in
from annotate.llm.calls import Calls
from annotate.llm.limits import MOST_CONCURRENCY
from annotate.llm.models import Model
from annotate.llm.replies import FAILURES, SERVER_CAUSES, UnitFailed
from annotate.options import for_anyone
from annotate.runs.job import Json, Outcome, Unit
from annotate.store import Database
from annotate.store.tables.studies import Item, Rater, Study
from annotate.studies.access import COMMAND_LINE, Actor, OpenStudy, open_study
from annotate.studies.events import record
from annotate.studies.submissions import current_submission, ensure_rater, submit
from annotate.studies.tallies import chunks
from annotate.tasks import Form, Task
from annotate.wording import counted

ITEMS_AT_ONCE = 100
_WITHDRAWN: Json = {"withdrawn": True}
"""The result for an item that was withdrawn after the run was planned."""
_ANSWERED: Json = {"answered": True}
_SECRET = select(Study.secret).where(Study.name == bindparam("name"))
_RELEASED_FIELDS = ("model", "instructions", "task")


class JudgeJob(JudgingJob):
    spec: AnySpec
    task_version: int
    prompt_hash: str
    """The hash in its name."""
    scope: Scope = "all"
    limit: int | None = Field(default=None, ge=1)
    retry_failed: bool = False
    again: bool = False
    """Ask about answered items too. The new answers replace the old, which stay in the history."""
    keep_going: bool = False
    """Even where most answers are invalid."""
    only: tuple[str, ...] = ()
    """The keys of the items that it is limited to. Empty for no such limit."""
    audited: tuple[Audited, ...] = Field(default=(), exclude_if=lambda audits: not audits)
    """What its file records of audits of this very judge, which the study keeps."""

    @model_validator(mode="before")
    @classmethod
    def _from_release(cls, fields: Any) -> Any:
        """Release 0.1.0 had a model judge's settings as fields of the job."""
        if not isinstance(fields, dict) or "spec" in fields:
            return fields
        spec = {name: fields[name] for name in _RELEASED_FIELDS if name in fields}
        others = {name: value for name, value in fields.items() if name not in spec}
        return {**others, "spec": {"kind": "model", **spec}}

    @property
    def name(self) -> str:
        return judge_name(self.spec.label, self.prompt_hash)

    @property
    def model(self) -> Model:
        return self.spec.models()[0]

    @property
    def instructions(self) -> str:
        return self.spec.details().instructions

    @property
    def task(self) -> Task:
        return self.spec.task

    @property
    def rehearses(self) -> bool:
        return True

    @property
    def retries_failures(self) -> bool:
        """Whether to pay again for a failed reply. If not, a corrected `answer` rereads it free."""
        return self.retry_failed or self.again

    def title(self) -> str:
        return f"Judge with {self.spec.label}" + (
            "" if self.scope == "all" else f" on {self.scope}"
        )

    def plan(self, db: Database, actor: Actor) -> list[Unit]:
        study = open_study(db, actor, self.study)
        with study.read() as session:
            revisions = revisions_of(session, study.id)
            return [
                Unit(item.key, _payload(id_, revisions), self.spec.expected_calls(item.form))
                for id_, item in judged_items(session, self.task, self._left(session, study))
            ]

    def load(self, session: Session, payload: Json) -> Json:
        loaded = planned_item(session, payload["item"], payload.get("revision", 1))
        earlier = answers_so_far(session, payload["item"], self.name)
        if self.again:
            return loaded | {"asked_before": len(earlier)}
        # Another run may have got to it since this one was planned.
        failure = next((failure for is_current, failure in earlier if is_current), None)
        is_open = failure is None or failure in SERVER_CAUSES or (failure and self.retry_failed)
        return loaded | {"is_answered": not is_open}

    def work(self, calls: Calls, payload: Json) -> Json:
        if payload.get("gone"):
            return _WITHDRAWN
        if payload.get("is_answered"):
            return _ANSWERED
        if times := payload.get("asked_before"):
            calls = calls.under(f"again {times}")
        form, cluster = self._form(payload), payload.get("cluster", "")
        item = JudgedItem(payload["content"], form, payload["key"], cluster)
        if served.first_hash(self.prompt_hash) != self.prompt_hash:
            calls = calls.under(self.prompt_hash)  # Or it would reuse the earlier model's replies.
        return _result(self._judge.answer(item, calls), calls.served)

    def save(self, db: Database, session: Session, outcome: Outcome) -> None:
        if outcome.result in (_WITHDRAWN, _ANSWERED):
            return
        # One transaction saves many outcomes.
        if (found := session.info.get(("judge", self.name))) is None:
            secret = session.exec(_SECRET, params={"name": self.study}).first()
            study = _as_worker(db, self.study, secret)
            found = session.info["judge", self.name] = study, self._rater(session, study)
        study, asked = found
        rater = served.answering_rater(session, asked, served.of(outcome))
        self._store(session, study, rater, self._form(outcome.payload), outcome)
        self._is_unread[outcome.key] = is_unread(outcome)

    def reason_to_stop(self, succeeded: int, failed: int, outcome: Outcome) -> str:
        unread, ended = sum(self._is_unread.values()), len(self._is_unread)
        # The items of a retry are those that it failed on before.
        is_spared = self.keep_going or self.retry_failed or not is_unread(outcome)
        if is_spared or not should_stop(unread, ended):
            return ""
        insist = f"To go on as it is, start it with {for_anyone('keep_going')}."
        return f"Stopped early. {described(unread, ended, outcome)} {insist}"

    def finish(self, db: Database, actor: Actor, outcomes: list[Outcome]) -> str:
        causes = Counter(o.cause for o in outcomes if o.result not in (_WITHDRAWN, _ANSWERED))
        study = open_study(db, actor, self.study)
        summary = self._conclude(study, causes)
        if answered := sum(outcome.result == _ANSWERED for outcome in outcomes):
            summary += f" Another run had answered {answered:,} more, which were not asked again."
        if causes.keys() - {""} and (self.again or self.retry_failed):
            summary += " The valid answers that they had are kept."
        with study.write() as session:
            return summary + served.conclude(session, self._rater(session, study), outcomes)

    def run_without_calls(
        self, study: OpenStudy, progress: Callable[[int, int], object] = lambda done, total: None
    ) -> str:
        """Do the whole job in this process, and sum it up: for a judge that has no `models()`.

        With nothing paid for, it needs no worker and no ledger, and saves many items at a time.
        """
        if summary := self.spec.answer_whole_study(study, progress):
            return summary
        judge = self.spec.judge(study)
        with study.read() as session:
            ids = self._left(session, study)
        if not ids:
            return f"{self._title_in(study)} has judged these items already."
        causes: Counter[str] = Counter()
        answered: set[str] = set()
        for some in chunks(ids, ITEMS_AT_ONCE):
            with study.read() as session:
                items = list(judged_items(session, self.task, some))
                revisions = revisions_of(session, study.id, some)
            outcomes = [(i.form, _outcome(judge, _payload(id_, revisions), i)) for id_, i in items]
            with study.write() as session:
                rater = self._rater(session, study)
                for form, outcome in outcomes:
                    answered |= self._store(session, study, rater, form, outcome)
                    causes[outcome.cause] += 1
            progress(causes.total(), len(ids))
        return self._conclude(study, causes, ", ".join(sorted(answered)))

    def example(self, study: OpenStudy, key: str = "") -> str:
        """The first call for an item, as the judge gets it."""
        messages = self.spec.first_call(one_item(study, self.task, key))
        return "\n\n".join(f"[{message['role']}]\n{message['content']}" for message in messages)

    def _left(self, session: Session, study: OpenStudy) -> list[int]:
        judge = "" if self.again or self.spec.is_derived else self.name
        left = choose_items(session, study, judge, self.scope, self.limit, self.retry_failed)
        if self.only:
            keys, items = set(self.only), select(Item.id, Item.key).filter_by(study_id=study.id)
            wanted = {item for item, key in session.exec(items) if key in keys}
            left = [item for item in left if item in wanted]
        for other in self.spec.builds_on():
            open_to_it = set(choose_items(session, study, other))
            left = [item for item in left if item not in open_to_it]
        if self.spec.builds_on() and not left:
            raise UserError("No such item has an answer from each of those judges. Run them first.")
        return left

    def _form(self, payload: Json) -> Form:
        """Kept between an item's work and its saving, which holds the database's lock."""
        if len(self._forms) > 2 * MOST_CONCURRENCY:
            self._forms.clear()
        at = payload["key"]
        content, form = self._forms.get(at, (None, None))
        if form is None or content is not payload["content"]:
            form = judge_form(self.task, payload["key"], payload["content"])
            self._forms[at] = payload["content"], form
        return form

    def _rater(self, session: Session, study: OpenStudy) -> Rater:
        return ensure_rater(session, study.id, self.name, "judge", dict(self._details))

    def _store(
        self, session: Session, study: OpenStudy, rater: Rater, form: Form, outcome: Outcome
    ) -> set[str]:
        """Store an outcome, preferring valid answers. Return the questions that it answered."""
        answer, item = self._answer_in(form, outcome), outcome.payload["item"]
        cause, raw = outcome.cause, outcome.raw or outcome.message
        has_answered = not self.spec.is_derived and answers_so_far(session, item, rater.name)
        if has_answered and (earlier := current_submission(session, item, rater.id)):
            kept = stored_answer(form, earlier)
            if not answer.valid and (kept.valid or cause in SERVER_CAUSES):
                return set()
            first, second = (answer, kept) if self.again else (kept, answer)
            answer = filled_in(form, first, second)
            if None not in answer.answers.values():
                cause = raw = ""
            elif not cause:
                cause, raw = earlier.failure, earlier.raw
        self._count_look(rater)
        values = values_in(form, answer)
        submit(
            session,
            study,
            item,
            rater,
            values,
            task_version=self.task_version,
            text_revision=outcome.payload.get("revision", 1),
            failure=cause,
            raw=raw,
            **columns_beside(form, answer),
        )
        return {question for (question, _), value in values.items() if value is not None}

    def _answer_in(self, form: Form, outcome: Outcome) -> JudgeAnswer:
        if result := outcome.result or outcome.salvaged:
            beside = {name: result.get(name, {}) for name in ("probabilities", "votes")}
            return JudgeAnswer(result["answers"], result["rationale"].splitlines(), **beside)
        asked = [slot for slot in form.slots if self.spec.asks(slot.question)]
        return JudgeAnswer(
            {s.id: None for s in asked if s.question.required and not s.question.when}
        )

    def _count_look(self, rater: Rater) -> None:
        """Count a look at test, since agreement figures show a judge's test items once stored."""
        if self.spec.is_tunable and self.scope == "test":
            count_look(rater, by_run=True)
        elif self.spec.is_tunable and self.scope == "all" and "test_looks" not in rater.details:
            rater.details["test_looks"] = 1

    def _title_in(self, study: OpenStudy) -> str:
        return judge_titles([*titles_in(study), self.name])[self.name]

    def _conclude(self, study: OpenStudy, causes: Counter[str], questions: str = "") -> str:
        """Log and return the run's summary. `causes` counts items by failure; success is empty."""
        summary = f"judged {counted(causes.total(), 'item')} {self.spec.method}"
        summary = summary.rstrip() + (f", on {questions}." if questions else ".")
        with study.write() as session:
            record(session, study, "judge", f"{self.name} {summary}")
        summary = f"{self._title_in(study)} {summary}"
        if failed := Counter({cause: n for cause, n in causes.items() if cause}):
            reasons = ", ".join(
                f"{FAILURES.get(cause, cause)} ({n:,})" for cause, n in failed.most_common()
            )
            verb = "has" if failed.total() == 1 else "have"
            summary += f" {failed.total():,} {verb} an invalid answer: {reasons}."
        return summary

    @cached_property
    def _is_unread(self) -> dict[str, bool]:
        """For each item that this process has saved, whether its replies could not be read."""
        return {}

    @cached_property
    def _forms(self) -> dict[str, tuple[Json, Form]]:
        return {}

    @cached_property
    def _judge(self) -> Judge:
        return self.spec.judge()

    @cached_property
    def _details(self) -> dict[str, Any]:
        more = {"prompt_hash": self.prompt_hash, "definition": self.spec.definition()}
        details = self.spec.details().model_copy(update=more).model_dump(exclude_defaults=True)
        return details | {READING: READING_RULES} | kept_details(self.spec, self.audited)


def job_for(
    study: OpenStudy,
    spec: JudgeSpec,
    scope: Scope = "all",
    limit: int | None = None,
    retry_failed: bool = False,
    again: bool = False,
    keep_going: bool = False,
) -> JudgeJob:
    return JudgeJob(
        study=study.name,
        spec=spec,
        task_version=study.task_version,
        prompt_hash=hash_in(study, spec),
        scope=scope,
        limit=limit,
        retry_failed=retry_failed,
        again=again,
        keep_going=keep_going,
    )


def _result(answer: JudgeAnswer, served_by: served.Served = ()) -> Json:
    result: Json = {"answers": answer.answers, "rationale": "\n".join(answer.rationales)}
    result |= {name: more for name in ("probabilities", "votes") if (more := getattr(answer, name))}
    result |= {"served": served_by} if served_by else {}
    if answer.failures:
        first = answer.failures[0]
        raw = "\n".join(dict.fromkeys(failure.raw for failure in answer.failures))
        raise UnitFailed(str(first), first.cause, raw.strip(), salvaged=result)
    return result


def _payload(id_: int, revisions: dict[int, int]) -> Json:
    return {"item": id_} | ({"revision": revisions[id_]} if id_ in revisions else {})


def _outcome(judge: Judge, payload: Json, item: JudgedItem) -> Outcome:
    try:
        result = _result(judge.answer(item, Calls(_no_call, {}, _no_call)))
    except UnitFailed as failure:
        details = (failure.cause, str(failure), failure.raw, failure.salvaged)
        return Outcome(item.key, payload, None, *details)
    return Outcome(item.key, payload, result)


def _no_call(*_: object) -> NoReturn:
    raise RuntimeError("A judge that calls models needs a run: see `runs.control.start_run`.")


@lru_cache(maxsize=16)
def _as_worker(db: Database, name: str, _secret: str | None) -> OpenStudy:
    """Open a study for saving. Cached by its secret, so that a recreated study is opened anew."""
    return open_study(db, COMMAND_LINE, name)
