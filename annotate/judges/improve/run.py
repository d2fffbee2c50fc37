"""The run that tunes a judge on dev. It is given dev's items alone, and can reach no other."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pydantic import Field
from sqlalchemy import func
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.judges.improve import revising
from annotate.judges.improve.cases import Answer, DevCase
from annotate.judges.improve.search import BATCH, NeedsUnits, SearchResult, search
from annotate.judges.improve.wording import reworded, text_of
from annotate.judges.items import judge_form, planned_item
from annotate.judges.naming import hash_in
from annotate.judges.run import JudgeJob
from annotate.judges.spec import AnySpec, JudgeSpec, JudgingJob, short_hash
from annotate.llm.calls import Calls
from annotate.llm.models import Model, count_characters
from annotate.llm.replies import SERVER_CAUSES, UnitFailed
from annotate.runs.job import Expected, Json, Outcome, Progress, Unit
from annotate.store import Database
from annotate.store.tables.runs import RunUnit
from annotate.store.tables.studies import Rater, Submission
from annotate.studies.access import Actor, OpenStudy, open_study
from annotate.studies.events import record
from annotate.studies.review.reasons import unerased
from annotate.tasks import Form
from annotate.wording import counted

DEFAULT_ROUNDS = 6
MOST_ROUNDS = 50
MOST_LOST = 0.2
"""The share of a stage's calls that the server may fail before the run stops to be resumed."""
LIKELY_TEXT_TOKENS = 500
_REWRITE = "rewrite"
_LOST = (*SERVER_CAUSES, "error")
"""The failures that say nothing about a prompt."""


class ImproveJob(JudgingJob):
    reopened_causes = _LOST

    spec: AnySpec
    prompt_hash: str
    """The hash in the name of the judge that is tuned."""
    task_version: int
    writer: Model
    """Writes the new instructions."""
    cases: tuple[DevCase, ...]
    rounds: int = Field(default=DEFAULT_ROUNDS, ge=1, le=MOST_ROUNDS)

    @property
    def judge(self) -> str:
        return self._first.name

    def title(self) -> str:
        return f"Improve {self.judge}"

    def plan(self, db: Database, actor: Actor) -> list[Unit]:
        """Plan the first stage, with an estimate of the most that all rounds could ask."""
        with open_study(db, actor, self.study).read() as session:
            forms = [self._form(planned_item(session, c.item, c.revision)) for c in self.cases]
        each = [self.spec.expected_calls(form) for form in forms]
        shown = sum(len(b.text[: revising.LONGEST_TEXT]) for f in forms for b in f.blocks)
        brief = count_characters(revising.revision_messages(self.spec, []))
        examples = BATCH * (shown // len(forms) + 500)
        rounds = [Expected(self.writer, brief + examples, LIKELY_TEXT_TOKENS)] * self.rounds
        # A text is never asked about an item twice, so each round adds one pass at most.
        more = 4 * LIKELY_TEXT_TOKENS
        units = []
        for at, (case, calls) in enumerate(zip(self.cases, each, strict=True)):
            later = [Expected(c.model, c.characters + more, c.reply_tokens) for c in calls]
            unit = self.answer_unit(text_of(self.spec), case, at)
            units.append(Unit(unit.key, unit.payload, [*calls, *later * self.rounds, *rounds]))
            rounds = []
        return units

    def answer_unit(self, text: str, case: DevCase, at: int) -> Unit:
        """Plan one answer. The original judge's units keep its own run's keys, to reuse replies."""
        if text == text_of(self.spec):
            return Unit(case.key, {"case": at})
        return Unit(f"{short_hash(text)} {case.key}", {"case": at, "text": text})

    def load(self, session: Session, payload: Json) -> Json:
        def item(at: int) -> Json:
            return planned_item(session, self.cases[at].item, self.cases[at].revision)

        def explained(at: int) -> Json:
            # A worker's copy of the job may be older than an erasure.
            reasons = unerased(session, self.cases[at].item, self.cases[at].reasons)
            return item(at) | {"reasons": list(filter(None, reasons))}

        if _REWRITE in payload:
            return payload | {"items": [explained(each["case"]) for each in payload[_REWRITE]]}
        return payload | item(payload["case"])

    def work(self, calls: Calls, payload: Json) -> Json:
        spec = reworded(self.spec, payload["text"]) if "text" in payload else self.spec
        if _REWRITE in payload:
            return self._revise(calls, spec, payload)
        form = self._form(payload)

        def with_values(said: Json) -> Json:
            answers = said.get("answers", {})
            slots = [slot for slot in form.slots if slot.id in answers]
            return said | {"values": [[s.question.name, s.part, answers[s.id]] for s in slots]}

        try:
            said = self._judging(spec, self.prompt_hash).work(calls, payload)
        except UnitFailed as failure:
            failure.salvaged = failure.salvaged and with_values(failure.salvaged)
            raise
        return with_values(said) if "answers" in said else said

    def more(self, outcomes: list[Outcome]) -> list[Unit]:
        try:
            _Ledger(self, outcomes).search()
        except NeedsUnits as needed:
            return needed.units
        return []

    def progress(self, session: Session, run_id: int) -> Progress:
        begun = select(func.count()).where(
            RunUnit.run_id == run_id, col(RunUnit.key).startswith(f"{_REWRITE} #")
        )
        return Progress(min(session.exec(begun).one(), self.rounds), self.rounds, "round")

    def finish(self, db: Database, actor: Actor, outcomes: list[Outcome]) -> str:
        study, ledger = open_study(db, actor, self.study), _Ledger(self, outcomes)
        found, first = ledger.search(), text_of(self.spec)
        if found.text == first:
            return self._nothing_better(found)
        spec = reworded(self.spec, found.text)
        new = self._judging(spec, hash_in(study, spec))
        with study.write() as session:
            self._keep(session, study, self._first, ledger.outcomes(first))
            details = self._keep(session, study, new, ledger.outcomes(found.text)).details
            improved = {"from": self.judge, "writer": self.writer.label}
            details["tuned"] = True
            details["improved"] = improved | {"spec": spec.model_dump(mode="json")}
            record(session, study, "judge", f"Tuned {self.judge} on dev, which made {new.name}")
        before, after = (ledger.accuracy(text) for text in (first, found.text))
        return (
            f"{new.name} was tuned from {self.judge} in {counted(found.revisions, 'round')}: "
            f"{after:.0%} right on {counted(len(ledger.cases), 'dev item')}, up from {before:.0%}. "
            "It was tuned on those, so the gain is unproven."
        )

    def made(self, study: OpenStudy, outcomes: list[Outcome]) -> str | None:
        """Return the name of the judge that a finished run made, if it made one."""
        text = _Ledger(self, outcomes).search().text
        if text == text_of(self.spec):
            return None
        spec = reworded(self.spec, text)
        return self._judging(spec, hash_in(study, spec)).name

    def _nothing_better(self, found: SearchResult) -> str:
        if not found.revisions:
            return f"{self.judge} makes no mistake on these dev items, so there is nothing to fix."
        tried = counted(found.revisions, "revision")
        spoiled = f" {found.unusable:,} could not be used: see the run's failures."
        return (
            f"Of {tried}, none did better on dev than {self.judge}, so there is no new judge."
            f"{spoiled * bool(found.unusable)} A stronger model may write better ones."
        )

    def _revise(self, calls: Calls, spec: JudgeSpec, payload: Json) -> Json:
        examples = [
            revising.example(
                self.cases[each["case"]].model_copy(update={"reasons": item["reasons"]}),
                self._form(item),
                each["said"],
                is_right=each["is_right"],
            )
            for each, item in zip(payload[_REWRITE], payload["items"], strict=True)
            if not item["gone"]
        ]
        reply = calls.text(_REWRITE, self.writer, revising.revision_messages(spec, examples))
        try:
            return {"text": text_of(reworded(spec, revising.revised_text(reply)))}
        except UserError as error:
            raise UnitFailed(str(error), "unparsable", reply) from None

    def _keep(
        self, session: Session, study: OpenStudy, job: JudgeJob, outcomes: dict[DevCase, Outcome]
    ) -> Rater:
        """Store the answers that a judge lacks, as its own run would have."""
        named = (Rater.study_id == study.id, Rater.name == job.name)
        answered = select(Submission.item_id).where(*named, Submission.rater_id == Rater.id)
        done = set(session.exec(answered.where(col(Submission.current))))
        for case, outcome in outcomes.items():
            if case.item not in done and outcome.cause not in _LOST:
                item = planned_item(session, case.item, case.revision)
                ended = (outcome.result, outcome.cause, outcome.message, outcome.raw)
                job.save(study.db, session, Outcome(case.key, item, *ended, outcome.salvaged))
        return session.exec(select(Rater).where(*named)).one()

    def _judging(self, spec: JudgeSpec, hash: str) -> JudgeJob:
        version = self.task_version
        return JudgeJob(
            study=self.study, spec=spec, task_version=version, prompt_hash=hash, scope="dev"
        )

    def _form(self, item: Json) -> Form:
        return judge_form(self.spec.task, item["key"], item["content"])

    @cached_property
    def _first(self) -> JudgeJob:
        return self._judging(self.spec, self.prompt_hash)


class _Ledger:
    """What the search may know: the outcomes of the units that have ended."""

    def __init__(self, job: ImproveJob, outcomes: list[Outcome]) -> None:
        self._job, self._ended = job, {outcome.key: outcome for outcome in outcomes}
        self._at = {case.key: at for at, case in enumerate(job.cases)}
        first = self._outcomes(text_of(job.spec), job.cases)
        # An item that was withdrawn, or that the server lost, says nothing about a prompt.
        self.cases = [
            case
            for case, outcome in first.items()
            if outcome.cause not in _LOST and (outcome.cause or "values" in _said(outcome))
        ]
        if not self.cases:
            raise UserError("Every item of this run has been withdrawn.")

    def search(self) -> SearchResult:
        return search(self, text_of(self._job.spec), self.cases, self._job.rounds)

    def outcomes(self, text: str) -> dict[DevCase, Outcome]:
        return self._outcomes(text, self.cases)

    def accuracy(self, text: str) -> float:
        return sum(self.scores(text, self.cases)) / len(self.cases)

    def scores(self, text: str, cases: Sequence[DevCase]) -> list[float]:
        ended = self._outcomes(text, cases)
        return [case.score(self._job.spec.task, _values(ended[case])) for case in cases]

    def revision(self, text: str, cases: Sequence[DevCase], number: int) -> str | None:
        ended, scores = self._outcomes(text, cases), self.scores(text, cases)
        shown = [
            {"case": self._at[case.key], "said": _said(ended[case]), "is_right": score == 1}
            for case, score in zip(cases, scores, strict=True)
        ]
        key = f"{_REWRITE} #{number} {short_hash([text, [case.key for case in cases]])}"
        if key not in self._ended:
            raise NeedsUnits([Unit(key, {"text": text, _REWRITE: shown})])
        _check_server([self._ended[key]])
        result = self._ended[key].result
        return None if result is None else str(result["text"])

    def _outcomes(self, text: str, cases: Sequence[DevCase]) -> dict[DevCase, Outcome]:
        units = [self._job.answer_unit(text, case, self._at[case.key]) for case in cases]
        if missing := [unit for unit in units if unit.key not in self._ended]:
            raise NeedsUnits(missing)
        ended = [self._ended[unit.key] for unit in units]
        _check_server(ended)
        return dict(zip(cases, ended, strict=True))


def _said(outcome: Outcome) -> dict[str, Any]:
    return outcome.result or outcome.salvaged or {}


def _values(outcome: Outcome) -> list[Answer]:
    return list(_said(outcome).get("values", ()))


def _check_server(ended: list[Outcome]) -> None:
    lost = [outcome for outcome in ended if outcome.cause in _LOST]
    if len(lost) > MOST_LOST * len(ended):
        raise UserError(
            f"{len(lost):,} of {counted(len(ended), 'call')} failed, too many to "
            f"compare prompts by. The last error: {lost[-1].message}"
        )
