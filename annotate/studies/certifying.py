"""Store a certification, put its items on the queue, and say where it stands."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from sqlalchemy import func, update
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.llm.models import LEARNED
from annotate.stats.certifying import Audit, Evidence, Outcome, Request
from annotate.stats.dataset import Dataset
from annotate.stats.draw import Draw, SampleRequest
from annotate.stats.error_bound import risk_of
from annotate.store import Database
from annotate.store.tables.review import Certification
from annotate.store.tables.studies import IS_MEASURED, Item, Rater, Study, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.datasets import load_dataset
from annotate.studies.events import record
from annotate.studies.origins import forget_origin, note_origin
from annotate.studies.sampling import past_draws, store_draw
from annotate.studies.tallies import chunks, retally_items
from annotate.wording import counted, in_words

Stage = Literal["pilot", "learning", "judging", "audit", "rest", "done"]
_IS_UNDER_WAY = ~col(Certification.stopped) & (col(Certification.stage) != "done")
_SKIP = select(Submission.id).where(
    Submission.item_id == Item.id,
    col(Submission.current),
    col(Submission.skipped),
    Rater.id == Submission.rater_id,
    Rater.kind == "human",
)


class Standing:
    """One certification, on the study's labels as they are now. A new one has no `row.id` yet."""

    def __init__(
        self, study: OpenStudy, row: Certification, known: Dataset | Evidence | None = None
    ) -> None:
        self.study, self.row, self.request = study, row, Request(**row.request)
        self.audit = Audit(**row.audit) if row.audit else None
        self.draws = len(past_draws(study))
        skipped = select(Item.key).where(Item.study_id == study.id, col(Item.open), _SKIP.exists())
        audits = select(func.sum(Certification.audits)).filter_by(
            study_id=study.id, question=row.question
        )
        with study.read() as session:
            keys, self.audits = session.exec(skipped).all(), session.exec(audits).one() or 0
        self.risk = risk_of(self.audits)
        """What the next audit may take of the 5%."""
        if not isinstance(known, Evidence):
            dataset, wanted = known or load_dataset(study), study.settings.wanted
            known = Evidence(dataset, self.request, wanted, keys, LEARNED)
        self.evidence: Evidence = known

    @cached_property
    def outcome(self) -> Outcome:
        return self.evidence.outcome(self.audit, self.row.chosen)

    @cached_property
    def waiting(self) -> list[str]:
        return self.evidence.keys[self.outcome.waiting].tolist()

    @property
    def by_judge(self) -> int:
        return int((self.outcome.keeper >= 0).sum())

    @property
    def by_people(self) -> int:
        return int(self.evidence.settled.sum())

    @property
    def is_certified(self) -> bool:
        is_all_labelled = self.evidence.answered.all() and len(self.evidence.keys) > 0
        return bool(is_all_labelled or (self.outcome.is_audited and not self.outcome.waiting.any()))

    @property
    def bound(self) -> float | None:
        return (self.outcome.bounds or [0.0])[0] if self.is_certified else None

    @property
    def sentence(self) -> str:
        """The bound, for a paper, or why there is none."""
        request, total = self.request, len(self.evidence.keys)
        on = f"on “{request.question}”"
        if not self.is_certified:
            why = (
                self.outcome.void
                or f"People have yet to label {counted(len(self.waiting), 'item')}."
            )
            why = why if self.outcome.void or self.waiting else "Its next step has yet to be taken."
            return f"The labels {on} are not certified. {why}"
        names = [name for n, name in enumerate(request.judges) if n in self.outcome.keeper]
        text = f"People labelled {self.by_people:,} of {counted(total, 'item')} {on}"
        if names:
            most = f"{request.error * 100:g}%"
            text += (
                f", and the {'judges' if names[1:] else 'judge'} {in_words(names)} labelled "
                f"{self.by_judge:,}. With 95% confidence, at most {most} of all the items' labels "
                "differ from those that the study's annotators would have given"
            )
            if request.within is not None:
                text += (
                    f", and the labels that wrongly give or miss “{request.within}” number at most "
                    f"{most} of those that give it"
                )
            text += (
                " (an exact hypergeometric bound, from a random audit of "
                f"{counted(len(self.audit.sample) if self.audit else 0, 'item')})"
            )
        if unresolved := total - self.by_people - self.by_judge:
            text += f". Ties and skips leave {counted(unresolved, 'item')} without a label"
        return f"{text}."

    def labels(self) -> pd.DataFrame:
        """Every label with its source. A judge's are there only once the bound holds."""
        keeper = self.outcome.keeper
        return self.evidence.final_labels(keeper if self.is_certified else np.full_like(keeper, -1))

    def advance(
        self,
        stage: Stage,
        words: str,
        *,
        draw: Draw | None = None,
        chosen: Collection[str] = (),
        **changes: Any,
    ) -> "Standing":
        """Take one step in one transaction. `chosen` replaces the items that it had queued.

        The result says who waits now, and is too stale to base another draw on.
        """
        change = partial(self._store, stage, words, [*chosen], changes)
        if draw is None:
            with self.study.write() as session:
                change(session)
        else:
            request = SampleRequest(max(draw.added, 1), seed=draw.seed)
            how = f"at random for a certification, seed {draw.seed}"
            store_draw(self.study, request, draw, self.draws, how=how, also=change)
        rows = certifications(self.study, self.row.question)
        evidence = self.evidence.after(draw) if draw else self.evidence
        return Standing(self.study, rows[0] if rows else self.row, evidence)

    def _store(
        self, stage: Stage, words: str, chosen: list[str], changes: dict[str, Any], session: Session
    ) -> None:
        study, row = self.study, self.row
        same = (Certification.study_id == study.id, Certification.question == row.question)
        active = session.exec(select(Certification).where(*same, ~col(Certification.stopped))).all()
        was_queued = {key for one in active for key in one.chosen}
        if row.id is None:
            for one in active:
                one.stopped = True
            session.add(stored := Certification(**row.model_dump(exclude={"id"})))
        elif [(one.id, one.steps) for one in active] == [(row.id, row.steps)]:
            (stored,) = active
        else:
            raise OvertakenError("The certification changed meanwhile. Ask for its state again.")
        stored.sqlmodel_update(changes | {"stage": stage, "chosen": chosen, "steps": row.steps + 1})
        session.flush()
        _queue(session, study, chosen, was_queued)
        record(session, study, "sample", f"Certifying “{row.question}”: {words}")


class OvertakenError(UserError):
    """Another process took the step first."""


def _queue(session: Session, study: OpenStudy, keys: list[str], earlier: Collection[str]) -> None:
    """Chosen items stay outside the sample, so that they bias no rate."""
    needed = {key for one in _active(session, study) for key in one.chosen}
    if not (keys or earlier):
        return
    measured = select(Item.key, Item.id, Item.has_text).where(
        Item.study_id == study.id, IS_MEASURED
    )
    rows, wanted = session.connection().execute(measured).all(), study.settings.wanted
    is_new, is_old = set(keys), set(earlier) - needed
    new = [id_ for key, id_, _ in rows if key in is_new]
    shown = [id_ for key, id_, has_text in rows if has_text and key in is_new]
    old = [id_ for key, id_, _ in rows if key in is_old]
    note_origin(session, new, "chosen")
    forget_origin(session, old, "chosen")
    for ids, is_changed, at_least in (
        (shown, col(Item.at_least) < wanted, wanted),
        (old, col(Item.at_least) <= wanted, 0),
    ):
        for some in chunks(ids):
            chosen = update(Item).where(col(Item.id).in_(some), is_changed)
            session.connection().execute(chosen.values(at_least=at_least))
    retally_items(session, study, [*shown, *old])


def _active(session: Session, study: OpenStudy) -> Sequence[Certification]:
    query = select(Certification).filter_by(study_id=study.id, stopped=False)
    return session.exec(query.order_by(col(Certification.id))).all()


def certifications(study: OpenStudy, question: str | None = None) -> list[Certification]:
    """One for each question at most, oldest first."""
    with study.read() as session:
        rows = (row for row in _active(session, study) if question in (None, row.question))
        return [Certification(**row.model_dump()) for row in rows]


def new_certification(study: OpenStudy, request: Request) -> Certification:
    """Not stored until its first step."""
    asked = vars(request) | {"judges": [*request.judges]}
    return Certification(study_id=study.id, question=request.question, request=asked, stage="pilot")


def is_under_way(study: OpenStudy) -> bool:
    """Whether annotators may expect more items once the queue is empty."""
    with study.read("annotator") as session:
        query = select(Certification.id).where(Certification.study_id == study.id, _IS_UNDER_WAY)
        return session.exec(query).first() is not None


def finished_batches(db: Database) -> list[str]:
    """Name the studies with a certification under way, and only skipped items in their queue."""
    under_way = select(Certification.id).where(Certification.study_id == Study.id, _IS_UNDER_WAY)
    waiting = select(Item.id).where(Item.study_id == Study.id, col(Item.open), ~_SKIP.exists())
    query = select(Study.name).where(under_way.exists(), ~waiting.exists(), ~col(Study.archived))
    with db.read() as session:
        return [*session.exec(query)]


@dataclass(frozen=True)
class FinalLabels:
    table: pd.DataFrame
    certified: bool
    sentence: str


def final_labels(study: OpenStudy, dataset: Dataset) -> FinalLabels | None:
    """The labels of each question that has a certification. Only a finished one has a judge's."""
    found = [Standing(study, row, dataset) for row in certifications(study)]
    if not found:
        return None
    return FinalLabels(
        pd.concat([one.labels() for one in found], ignore_index=True),
        all(one.is_certified for one in found),
        " ".join(one.sentence for one in found),
    )
