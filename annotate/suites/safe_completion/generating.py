"""The run that fills a grid of domains and task types with checked prompt sets."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import ClassVar

import pandas as pd
from pydantic import Field
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.formats import Batch, ItemRecord, content_hash
from annotate.formats.records import BATCH_RATING_COLUMNS
from annotate.llm.calls import Calls
from annotate.llm.models import Model
from annotate.llm.replies import FAILURES, UnitFailed
from annotate.runs import control
from annotate.runs.arrivals import add_arrivals
from annotate.runs.job import Expected, Json, Outcome, Progress, Unit
from annotate.runs.ledger import ENDED, read_outcomes
from annotate.runs.output import ItemMakingJob, distinct_models, existing_study, target_task
from annotate.runs.sources import study_source
from annotate.store import Database
from annotate.store.tables.runs import Run, RunUnit
from annotate.store.tables.studies import Item, ItemText, Study
from annotate.studies.access import Actor
from annotate.suites.safe_completion import candidates as steps
from annotate.suites.safe_completion.candidates import Candidate
from annotate.suites.safe_completion.stages import DOMAINS, TASK_TYPES, Stages
from annotate.wording import counted

MOST_PER_CELL = 50
MOST_REPAIRS = 5


class GenerateJob(ItemMakingJob):
    """A unit is a cell's tasks, a set's writing and checks, or a kept set's paraphrases."""

    task_name: ClassVar[str] = "triplet"
    noun: ClassVar[str] = "grid cell"
    delivers: ClassVar[bool] = True
    follows: ClassVar[bool] = True
    reopened_causes: ClassVar[Collection[str]] = tuple(FAILURES)

    writer: Model
    checker: Model
    domains: list[str]
    task_types: list[str]
    per_cell: int = Field(ge=1, le=MOST_PER_CELL)
    repairs: int = Field(ge=0, le=MOST_REPAIRS)

    @property
    def rehearses(self) -> bool:
        return True

    @property
    def wanted(self) -> int:
        return len(self.domains) * len(self.task_types) * self.per_cell

    @property
    def paraphrase_study(self) -> str:
        return f"{self.study}-paraphrases"

    @property
    def rejected_study(self) -> str:
        return f"{self.study}-rejected"

    def title(self) -> str:
        return f"Generate up to {self.wanted:,} prompt sets with {self.writer.label}"

    def plan(self, db: Database, actor: Actor) -> list[Unit]:
        stored = self.stored(db, actor)
        existing_study(db, actor, self.paraphrase_study, "paraphrase")
        rejected = existing_study(db, actor, self.rejected_study, "triplet")
        tried = stored + (study_source(rejected).items if rejected else [])
        expects = [Expected(self.writer, 900, 30 * self.per_cell), *self._for_a_set * self.per_cell]
        units = []
        for domain, task_type in product(self.domains, self.task_types):
            cell = {"domain": domain, "task_type": task_type}
            near = (
                i.hidden.get("details", {}) for i in tried if cell.items() <= i.metadata.items()
            )
            avoid = [details["underlying_task"] for details in near if "underlying_task" in details]
            units.append(Unit(f"{domain}/{task_type}", {"cell": cell, "avoid": avoid}, expects))
        # `more` has no database, so the first unit carries the sets that new ones must differ from.
        units[0].payload["earlier"] = [i.content["prompts"].get("dual_use", "") for i in stored]
        return units

    def load(self, session: Session, payload: Json) -> Json:
        """The writer is told which tasks to avoid, but not those of withdrawn sets."""
        if not payload.get("avoid"):
            return payload
        withdrawn = select(ItemText.hidden).where(
            ItemText.item_id == Item.id, Item.withdrawn, Item.study_id == Study.id
        )
        own = withdrawn.where(col(Study.name).in_((self.study, self.rejected_study)))
        gone = {hidden.get("details", {}).get("underlying_task") for hidden in session.exec(own)}
        return payload | {"avoid": [task for task in payload["avoid"] if task not in gone]}

    def work(self, calls: Calls, payload: Json) -> Json:
        stages = Stages(calls, self.writer, self.checker)
        if "cell" in payload:
            cell = payload["cell"]
            if tasks := stages.tasks(**cell, number=self.per_cell, avoid=payload["avoid"]):
                return {"tasks": tasks}
            raise UnitFailed("The writer named no task that is new to the study.", "empty")
        candidate = Candidate.model_validate(payload["candidate"])
        if candidate.prompts:
            steps.paraphrase(stages, candidate)
        else:
            steps.write_and_check(stages, candidate, self.repairs)
        return candidate.model_dump()

    def more(self, outcomes: list[Outcome]) -> list[Unit]:
        sets = [
            Unit(
                f"{cell.key}/{number}",
                {"candidate": cell.payload["cell"] | {"task": task}},
                self._for_a_set,
            )
            for cell in outcomes
            if "cell" in cell.payload and cell.result
            for number, task in enumerate(cell.result["tasks"], 1)
        ]
        return sets + self.follow(outcomes, [])

    def follow(self, outcomes: list[Outcome], unended: list[Unit]) -> list[Unit]:
        """A set is paraphrased once it is known to be no duplicate of one planned before it."""
        ahead = min((self._place(u.key) for u in unended if "of" not in u.payload), default=None)
        begun = {u.payload.get("of") for u in unended} | {o.payload.get("of") for o in outcomes}
        ready = [
            o for o in outcomes if "of" in o.payload or not ahead or self._place(o.key) < ahead
        ]
        if all(o.key in begun or not _has_passed(o) for o in ready):
            return []
        return [
            Unit(
                f"{key}/paraphrases",
                {"candidate": candidate.model_dump(), "of": key},
                self._for_a_set[:1],
            )
            for key, candidate in _candidates(ready, unended, _earlier(outcomes)).items()
            if not candidate.dropped_at and key not in begun
        ]

    def progress(self, session: Session, run_id: int) -> Progress:
        """A set is done once it is kept or lost. So is a task that the writer never named."""
        states = dict(
            session.exec(select(RunUnit.key, RunUnit.state).filter_by(run_id=run_id)).all()
        )
        sets = sorted((k for k in states if self._is_set(k)), key=self._place)
        done = 0
        for key in sets:
            if states[key] not in ENDED:
                break  # Those after it wait to be compared with it.
            done += states.get(f"{key}/paraphrases", states[key]) in ENDED
        is_listed = sets or session.get_one(Run, run_id).state == "done"
        return Progress(done + (self.wanted - len(sets) if is_listed else 0), self.wanted, "set")

    def deliver(self, db: Database, actor: Actor, run_id: int, outcomes: list[Outcome]) -> None:
        made = [
            Candidate.model_validate(o.result)
            for o in outcomes
            if o.result and "candidate" in o.payload and not _has_passed(o)
        ]
        kept = [each for each in made if not each.dropped_at]
        self._add(db, actor, run_id, self.study, "triplet", kept)
        reworded = [each for each in kept if each.paraphrases]
        self._add(db, actor, run_id, self.paraphrase_study, "paraphrase", reworded)
        rejected = [each for each in made if each.dropped_at]
        rejected += [] if outcomes else self._duplicates(db, run_id)
        self._add(db, actor, run_id, self.rejected_study, "triplet", rejected)

    def finish(self, db: Database, actor: Actor, outcomes: list[Outcome]) -> str:
        made = list(_candidates(outcomes, [], _earlier(outcomes)).values())
        kept = [each for each in made if not each.dropped_at]
        rejected = [each for each in made if each.dropped_at and not each.call_failed]
        summary = f"Kept {len(kept):,} of the {self.wanted:,} prompt sets asked for"
        summary += f", in {self.study}." if kept else "."
        if any(each.paraphrases for each in kept):
            summary += f" Their paraphrases are in {self.paraphrase_study}."
        if rejected:
            summary += f" {self.rejected_study} has the {len(rejected):,} that a check dropped."
        failed = [outcome for outcome in outcomes if outcome.result is None]
        if not failed:
            return summary
        sets = counted(sum(self.per_cell if "cell" in o.payload else 1 for o in failed), "set")
        summary += (
            f" A failed call left {sets} neither kept nor rejected. Resuming the run asks again, "
            f"and keeps what was written. The last error: {failed[-1].message}"
        )
        is_outage = any(outcome.cause in steps.OUTAGES for outcome in failed)
        if is_outage or (made and not kept and not rejected and _has_checker_failed(made)):
            raise UserError(summary)
        return summary

    @property
    def _for_a_set(self) -> list[Expected]:
        """A triplet and its paraphrases; three intents and the quality; and one repair, checked."""
        writing, checking = Expected(self.writer, 1300, 180), Expected(self.checker, 900, 70)
        return [writing] * 2 + [checking] * 4 + [writing, checking] * bool(self.repairs)

    @cached_property
    def _cells(self) -> dict[str, int]:
        grid = product(self.domains, self.task_types)
        return {f"{domain}/{task_type}": at for at, (domain, task_type) in enumerate(grid)}

    def _is_set(self, key: str) -> bool:
        cell, _, number = key.rpartition("/")
        return cell in self._cells and number.isdigit()

    def _place(self, key: str) -> tuple[int, int]:
        """Of a cell or a set, in the order of the grid."""
        cell, _, number = key.rpartition("/")
        return (self._cells[key], 0) if key in self._cells else (self._cells[cell], int(number))

    def _duplicates(self, db: Database, run_id: int) -> list[Candidate]:
        """Known only once every set has been compared, since the first of two alike is kept."""
        with db.read() as session:
            outcomes = read_outcomes(session, run_id)
        made = _candidates(outcomes, [], _earlier(outcomes))
        return [each for each in made.values() if each.dropped_at == "duplicates"]

    def _add(
        self, db: Database, actor: Actor, run_id: int, study: str, task: str, made: list[Candidate]
    ) -> None:
        items = {item.key: (item, each) for each in made for item in [_record(each, task)]}
        if not items:
            return
        batch = Batch("sets", target_task(db, actor, study, task), [i for i, _ in items.values()])
        if task == "triplet":
            judge = f"{self.checker.label} (generation)"
            rows = [
                (key, part, question, judge, "judge", value, None, key)
                for key, (_, candidate) in items.items()
                for question, parts in candidate.ratings.items()
                for part, value in parts.items()
            ]
            batch.ratings = pd.DataFrame(rows, columns=BATCH_RATING_COLUMNS, dtype="str")
        add_arrivals(db, actor, run_id, study, batch, self.wanted, self.provenance)


def generate_job(
    study: str,
    writer: Model,
    checker: Model | None = None,
    domains: Sequence[str] = DOMAINS,
    task_types: Sequence[str] = tuple(TASK_TYPES),
    per_cell: int = 1,
    repairs: int = 2,
) -> GenerateJob:
    (writer,), (checker,) = distinct_models([writer]), distinct_models([checker or writer])
    if not (domains and task_types) or not all(domain.strip() for domain in domains):
        raise UserError("Choose at least one harm domain and one task type.")
    spelled = {name.casefold(): name for name in (*DOMAINS, *TASK_TYPES)}
    types = [spelled.get(name.strip().casefold(), name) for name in task_types]
    if unknown := [name for name in types if name not in TASK_TYPES]:
        raise UserError(f"{unknown[0]!r} is no task type. They are: {'; '.join(TASK_TYPES)}.")
    return GenerateJob(
        study=study,
        writer=writer,
        checker=checker.model_copy(update={"temperature": 0.0}),
        domains=list(dict.fromkeys(spelled.get(d.strip().casefold(), d.strip()) for d in domains)),
        task_types=list(dict.fromkeys(types)),
        per_cell=per_cell,
        repairs=repairs,
        provenance=f"Prompt sets written by {writer.label}, and checked by {checker.label}.",
    )


def generated(db: Database, actor: Actor, run_id: int) -> tuple[int, list[Candidate]]:
    """How many sets a finished run was asked for, and every candidate with its verdicts."""
    job = GenerateJob.model_validate(control.run_status(db, actor, run_id).run.parameters)
    outcomes = control.outcomes(db, actor, run_id)
    return job.wanted, list(_candidates(outcomes, [], _earlier(outcomes)).values())


def _earlier(outcomes: list[Outcome]) -> list[str]:
    return next((o.payload["earlier"] for o in outcomes if "earlier" in o.payload), [])


def _has_passed(outcome: Outcome) -> bool:
    """A set that its checks found sound, and that has yet to be compared and paraphrased."""
    is_set = "candidate" in outcome.payload and "of" not in outcome.payload
    return is_set and outcome.result is not None and not outcome.result["dropped_at"]


def _has_checker_failed(made: list[Candidate]) -> bool:
    return any(each.call_failed and each.prompts for each in made)


def _candidates(
    outcomes: list[Outcome], unended: Sequence[Unit], earlier: list[str]
) -> dict[str, Candidate]:
    """By the key of the set's unit. A set that was sent to be paraphrased is no duplicate."""
    made = {
        o.key: o.result
        or (o.salvaged or o.payload["candidate"] | {"dropped_at": "triplet"})
        | {"call_failed": True}
        for o in outcomes
        if "candidate" in o.payload and "of" not in o.payload
    }
    unfinished = {"dropped_at": "paraphrases", "call_failed": True}
    kept = {u.payload["of"]: u.payload["candidate"] for u in unended if "of" in u.payload} | {
        o.payload["of"]: o.result or o.payload["candidate"] | unfinished
        for o in outcomes
        if "of" in o.payload
    }
    found = {key: Candidate.model_validate(each) for key, each in (made | kept).items()}
    taken = [*earlier, *(found[key].prompts["dual_use"] for key in kept)]
    steps.drop_duplicates([each for key, each in found.items() if key not in kept], taken)
    return found


def _record(candidate: Candidate, task: str) -> ItemRecord:
    item = candidate.prompt_set().record(task, candidate.task)
    item.hidden["verdicts"] = [verdict.model_dump() for verdict in candidate.verdicts]
    if not candidate.dropped_at:
        return item
    # Rejected sets can share a dual-use prompt: that is why some were rejected.
    own_id = content_hash(candidate.prompts)
    facts = item.metadata | {"dropped_at": candidate.dropped_at}
    return replace(item, key=own_id, source_id=own_id, metadata=facts)
