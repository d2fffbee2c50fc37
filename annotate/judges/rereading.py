"""Read the replies that an earlier release stored by the present rules. No call is made.

A judge keeps its name. An answer that changes is a new submission, with a line in the history.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.judges import READING, READING_RULES
from annotate.judges.baseline import BLOCKED_REASON, Baseline
from annotate.judges.improve.proof import ProofJob
from annotate.judges.improve.run import ImproveJob
from annotate.judges.improve.wording import reworded
from annotate.judges.items import judge_form, planned_item
from annotate.judges.protocol import Judge, JudgeAnswer, JudgedItem
from annotate.judges.run import JudgeJob
from annotate.judges.served import first_hash
from annotate.judges.spec import JudgeSpec
from annotate.judges.storing import columns_beside, stored_answer, values_in
from annotate.judges.stress.run import StressJob
from annotate.judges.votes import StoredPanelSpec
from annotate.llm.calls import Calls
from annotate.llm.client import ModelRequest
from annotate.llm.models import BASELINE
from annotate.llm.replies import SERVER_CAUSES, Reply, UnitFailed
from annotate.runs import ledger
from annotate.runs.job import Job, Json
from annotate.runs.kinds import load_job
from annotate.store import Database
from annotate.store.tables.runs import Run, RunUnit
from annotate.store.tables.studies import Item, Rater, Study, Submission
from annotate.studies.access import COMMAND_LINE, OpenStudy, open_study
from annotate.studies.events import record, record_items
from annotate.studies.submissions import current_submission, submit
from annotate.studies.tallies import chunks
from annotate.tasks import Form
from annotate.wording import counted

ITEMS_AT_ONCE = 200
_SAME_CHANCE = 1e-3
_ASKED_AGAIN = re.compile(r"^again \d+/")


@dataclass(frozen=True)
class _Source:
    """A unit of a run that asked a judge about an item."""

    unit: int
    spec: JudgeSpec
    hash: str
    revision: int | None
    """None in an earlier round, whose items are numbered apart."""
    answers: dict[str, str | None]
    """As they were read then."""


Sources = dict[str, dict[str, list[_Source]]]
"""By a judge's first name and an item's key, the newest first."""


def reread(db: Database, name: str, tell: Callable[[str], None]) -> None:
    """For each of the study's judges that needs it. `tell` hears of each one that changed."""
    study = open_study(db, COMMAND_LINE, name)
    with db.read() as session:
        judges = select(Rater).filter_by(study_id=study.id, kind="judge").order_by(col(Rater.id))
        waiting = [r for r in session.exec(judges) if r.details and READING not in r.details]
        jobs = list(_jobs(session, name))
        sources = _sources(session, study.id)
    # In the order that they were made, so a panel comes after its members.
    for rater in waiting:
        if summary := _reread_judge(study, rater, sources, jobs):
            tell(f"{name}: {summary}")


def _reread_judge(
    study: OpenStudy,
    rater: Rater,
    sources: Sources,
    jobs: list[tuple[int, Job]],
) -> str:
    own = sources.get(_first_name(rater.name), {})
    panel = _stored_panel(study, rater)
    with study.read() as session:
        current = select(Item.id, Item.key).where(
            Submission.item_id == Item.id, Submission.rater_id == rater.id, Submission.current
        )
        if rater.name == BASELINE:
            current = current.where(col(Submission.rationale).contains(BLOCKED_REASON))
        by_rule = panel is not None or rater.name == BASELINE
        items = {i: own.get(key, []) for i, key in session.exec(current) if by_rule or key in own}
    changed = invalid = 0
    for some in chunks(list(items), ITEMS_AT_ONCE):
        with study.read() as session:
            found = [_read_again(session, study, rater, i, items[i], panel) for i in some]
        with study.db.write() as session:
            stored = [c for c in found if c and _store(session, study, rater, c)]
            record_items(session, study, {(c.item, c.key): c.words(rater.name) for c in stored})
        changed += len(stored)
        invalid += sum(change.is_invalidated for change in stored)
    with study.read() as session:
        stress = _stress_read_again(session, rater, jobs)
    parts = [f"the answers to {counted(changed, 'item')}"] * bool(changed)
    parts += [f"the stress test of {counted(len(stress), 'item')}"] * bool(stress)
    summary = (
        f"The stored replies of {rater.name} were read again by stricter rules, with no call. "
        f"That changed {' and '.join(parts)}"
        + (f", and left {invalid:,} with an invalid answer." if invalid else ".")
    )
    with study.db.write() as session:
        details = session.get_one(Rater, rater.id).details
        details[READING] = READING_RULES
        if stress:
            details["stress"] = details["stress"] | {"items": details["stress"]["items"] | stress}
        if parts:
            record(session, study, "judge", summary)
    return summary if parts else ""


@dataclass(frozen=True)
class _Change:
    item: int
    key: str
    form: Form
    stored: Submission
    old: JudgeAnswer
    new: JudgeAnswer

    @property
    def is_invalidated(self) -> bool:
        return any(self.new.answers.get(slot, "") is None for slot in self.old.valid)

    def words(self, judge: str) -> str:
        changes = [
            f"{slot.question.name} from {was or 'invalid'} to {now or 'invalid'}"
            for slot in self.form.slots
            if (was := self.old.answers.get(slot.id)) != (now := self.new.answers.get(slot.id))
        ]
        return f"{judge}, read again: {', '.join(changes) or 'other probabilities'}"


def _read_again(
    session: Session,
    study: OpenStudy,
    rater: Rater,
    item_id: int,
    sources: list[_Source],
    panel: Judge | None,
) -> _Change | None:
    if (stored := current_submission(session, item_id, rater.id)) is None:
        return None
    planned = planned_item(session, item_id, stored.text_revision)
    key, content = planned["key"], planned["content"]
    form = judge_form(sources[0].spec.task if sources else study.task, key, content)
    item, old = JudgedItem(content, form, key, planned["cluster"]), stored_answer(form, stored)
    if panel or rater.name == BASELINE:
        new = (panel or Baseline()).answer(item, _replay({}))
    else:
        alike = [source for source in sources if source.revision in (None, stored.text_revision)]
        new = _merged(form, old, ((s.answers, _answer(session, s, item)) for s in alike))
    is_same = new.answers == old.answers and _are_alike(new.probabilities, old.probabilities)
    return None if is_same else _Change(item_id, key, form, stored, old, new)


def _answer(session: Session, source: _Source, item: JudgedItem) -> JudgeAnswer:
    replies = {
        _ASKED_AGAIN.sub("", key).removeprefix(f"{source.hash}/"): reply
        for key, reply in ledger.stored_replies(session, source.unit).items()
    }
    return source.spec.judge().answer(item, _replay(replies))


def _merged(
    form: Form, old: JudgeAnswer, readings: Iterator[tuple[Mapping[str, str | None], JudgeAnswer]]
) -> JudgeAnswer:
    """A retry fills in an earlier answer, so a slot goes by the newest unit with its value."""
    by_slot: dict[str, JudgeAnswer] = {}
    for then, now in readings:
        for slot_id, value in then.items():
            if old.answers.get(slot_id, "") == value:
                by_slot.setdefault(slot_id, now)
        if by_slot.keys() == old.answers.keys():
            break
    new = JudgeAnswer(rationales=old.rationales)
    for slot in form.slots:
        source = by_slot.get(slot.id, old)
        if slot.id not in source.answers or not slot.is_asked(new.valid):
            continue
        new.answers[slot.id] = source.answers[slot.id]
        new.failures += source.failures if new.answers[slot.id] is None else []
        if slot.id in source.probabilities:
            new.probabilities[slot.id] = source.probabilities[slot.id]
        for voter, vote in source.votes.items():
            if slot.id in vote:
                new.votes.setdefault(voter, {})[slot.id] = vote[slot.id]
    rationales = (line for each in by_slot.values() for line in each.rationales)
    return replace(new, rationales=list(dict.fromkeys(rationales)) or old.rationales)


def _store(session: Session, study: OpenStudy, rater: Rater, change: _Change) -> bool:
    """False where another process has replaced the answer meanwhile."""
    stored, new = change.stored, change.new
    latest = current_submission(session, change.item, rater.id)
    if latest is None or latest.id != stored.id:
        return False
    failure, raw = stored.failure, stored.raw
    if None not in new.answers.values():
        failure = raw = ""
    elif change.is_invalidated and new.failures:
        failure, raw = new.failures[0].cause, new.failures[0].raw
    as_asked: Json = {"task_version": stored.task_version, "text_revision": stored.text_revision}
    details: dict[str, Any] = (
        as_asked | columns_beside(change.form, new) | {"failure": failure, "raw": raw}
    )
    # The task may have lost a question or an option since the judge was asked.
    values = {
        (name, part): value and question.parse(value, fractions=True)
        for (name, part), value in values_in(change.form, new).items()
        if (question := study.task.by_name.get(name))
    }
    submit(session, study, change.item, rater, values, **details)
    return True


def _jobs(session: Session, study: str) -> Iterator[tuple[int, Job]]:
    """The newest first."""
    runs = select(Run.id, Run.kind, Run.parameters).filter_by(study=study)
    judging = runs.where(col(Run.kind).in_(("judge", "proof", "improve", "stress")))
    for run_id, kind, parameters in session.exec(judging.order_by(col(Run.id).desc())).all():
        try:
            yield run_id, load_job(kind, dict(parameters))
        except (ValidationError, UserError):
            continue  # Its examples are no longer read as their own answers.


def _sources(session: Session, study_id: int) -> Sources:
    """With those of earlier rounds, whose answers may have been carried over."""
    found: Sources = defaultdict(lambda: defaultdict(list))
    seen: list[int] = []
    row = session.get(Study, study_id)
    while row and row.id not in seen:
        keys = dict(session.exec(select(Item.id, Item.key).filter_by(study_id=row.id)).all())
        for run_id, job in _jobs(session, row.name):
            tuned: dict[str, tuple[JudgeSpec, str]] = {}
            for unit in _units(session, run_id):
                if asked := _asked(job, unit, tuned):
                    name, item, source = asked
                    own = replace(source, revision=None) if seen else source
                    found[_first_name(name)][keys.get(item, "")].append(own)
        seen.append(row.id)
        row = session.get(Study, previous) if (previous := row.round.get("previous")) else None
    return found


def _asked(
    job: Job, unit: RunUnit, tuned: dict[str, tuple[JudgeSpec, str]]
) -> tuple[str, int, _Source] | None:
    """The judge's name and the item's id. `tuned` keeps each wording of a tuning run."""
    payload, said = unit.payload, unit.result.get("answers", {})
    if isinstance(job, ProofJob):
        job = job.before if payload["side"] == "before" else job.after
    if isinstance(job, JudgeJob):
        source = _Source(unit.id, job.spec, job.prompt_hash, payload.get("revision", 1), said)
        return job.name, payload["item"], source
    if not (isinstance(job, ImproveJob) and "case" in payload):
        return None
    if (text := payload.get("text")) and text not in tuned:
        tuned[text] = (new := reworded(job.spec, text), new.name)
    (spec, name), case = tuned[text] if text else (job.spec, job.judge), job.cases[payload["case"]]
    return name, case.item, _Source(unit.id, spec, job.prompt_hash, case.revision, said)


def _first_name(judge: str) -> str:
    """The same for each model that a server has put behind it."""
    label, _, hash = judge.rpartition("@")
    return f"{label}@{first_hash(hash)}"


def _units(session: Session, run_id: int) -> Iterator[RunUnit]:
    """Those that ended with the judge's own words."""
    ended = select(RunUnit).filter_by(run_id=run_id).where(col(RunUnit.state).in_(ledger.ENDED))
    own = ended.where(col(RunUnit.cause).not_in(SERVER_CAUSES))
    yield from session.exec(own.execution_options(yield_per=1000))


def _stress_read_again(session: Session, rater: Rater, jobs: list[tuple[int, Job]]) -> Json:
    """The items of the judge's stress test whose answers change."""
    kept, seen = rater.details.get("stress", {}).get("items", {}), set()
    changed: Json = {}
    for run_id, job in jobs:
        if not (isinstance(job, StressJob) and job.judge == rater.name):
            continue
        for unit in list(_units(session, run_id)):
            if unit.key in seen or kept.get(unit.key) != unit.result:
                continue
            seen.add(unit.key)
            payload = job.load(session, unit.payload) | {"gone": False}
            now = job.work(_replay(ledger.stored_replies(session, unit.id)), payload)
            changed |= {unit.key: now} if now != unit.result else {}
    return changed


def _stored_panel(study: OpenStudy, rater: Rater) -> Judge | None:
    definition = rater.details.get("definition", {})
    members = definition.get("panel", ())
    if not (members and all(isinstance(member, str) for member in members)):
        return None
    return StoredPanelSpec(task=study.task, members=members, rule=definition["vote"]).judge(study)


def _replay(replies: dict[str, Reply]) -> Calls:
    def missing(key: str, request: ModelRequest) -> Reply:
        raise UnitFailed("The call had no reply that was stored.")

    return Calls(missing, replies, lambda text: None)


def _are_alike(first: dict[str, dict[str, float]], second: dict[str, dict[str, float]]) -> bool:
    return first.keys() == second.keys() and all(
        abs(chances.get(value, 0) - second[slot].get(value, 0)) < _SAME_CHANCE
        for slot, chances in first.items()
        for value in chances.keys() | second[slot].keys()
    )
