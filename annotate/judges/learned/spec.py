"""The learned judge among the other kinds. It loads SciPy's solvers only once it is fitted."""

import secrets
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from sqlalchemy import delete
from sqlmodel import Session, select

from annotate.errors import UserError
from annotate.judges.items import choose_items, judged_items, revisions_of
from annotate.judges.protocol import JudgeAnswer, JudgedItem
from annotate.judges.spec import JudgeSpec
from annotate.judges.storing import Rows, columns_beside, values_in
from annotate.judges.tuning import judge_details
from annotate.llm.models import LEARNED
from annotate.store.sql.bulk import insert_rows
from annotate.store.tables.studies import IS_MEASURED, Item, Rater, Rating, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.datasets import load_dataset
from annotate.studies.events import record
from annotate.studies.submissions import ensure_rater
from annotate.studies.tallies import chunks
from annotate.wording import counted, in_words

if TYPE_CHECKING:
    from annotate.judges.learned.learning import LearnedJudge

ITEMS_AT_ONCE = 2_000


class LearnedSpec(JudgeSpec):
    is_tunable = False
    is_derived = True

    kind: Literal["learned"] = "learned"

    def identity(self) -> None:
        return None

    def definition(self) -> dict[str, Any]:
        return {"model": LEARNED}

    def judge(self, study: OpenStudy | None = None) -> "LearnedJudge":
        from annotate.judges.learned.learning import Course, LearnedJudge

        if study is None:
            raise UserError(
                "The learned judge is fitted to a study's labels, and works only there. "
                "Fit it first, and then name it among the study's judges."
            )
        stored = judge_details(study)
        if LEARNED in stored and stored[LEARNED].model != LEARNED:
            raise UserError(
                f"This study has an imported judge called {LEARNED!r}, whose answers a fit would "
                "replace. Fit the learned judge in a study without it."
            )
        # A panel that it sits on has seen the labels through it.
        own = {LEARNED}
        for name, details in stored.items():
            own |= {name} if own & set(details.parameters.get("members", ())) else set()
        course = Course(load_dataset(study), own)
        with study.read() as session:
            with_text = select(Item.key, Item.id).filter_by(study_id=study.id, has_text=True)
            ids = [id_ for key, id_ in session.exec(with_text) if key in course.keys]
            items = {item.key: item for _, item in judged_items(session, self.task, ids)}
        return LearnedJudge(course, items)

    def answer_whole_study(self, study: OpenStudy, progress: Callable[[int, int], object]) -> str:
        with study.read() as session:
            ids = choose_items(session, study, "")
        progress(0, len(ids))
        judge = self.judge(study)
        answered: list[FittedAnswers] = []
        for some in chunks(ids, ITEMS_AT_ONCE):
            with study.read() as session:
                revisions = revisions_of(session, study.id, some)
                items = dict(judged_items(session, self.task, some))
            answers = judge.answer_all(list(items.values()))
            answered += [
                FittedAnswers.of(id_, revisions.get(id_, 1), item, answer)
                for (id_, item), answer in zip(items.items(), answers, strict=True)
            ]
            progress(len(answered), len(ids))
        details = self.details().model_copy(update={"parameters": {"labels": judge.labels}})
        with study.write() as session:
            rater = ensure_rater(session, study.id, self.name, "judge")
            rater.details = details.model_dump(exclude_defaults=True)
            stored = replace_answers(session, study, rater, answered)
            summary = (
                f"{self.name} was fitted to {counted(judge.labels, 'label')} and judged "
                f"{counted(stored, 'item')}, on {in_words(judge.questions)}."
            )
            record(session, study, "judge", summary)
        return " ".join(filter(None, [summary, judge.helped_by(), judge.left_out]))


class FittedAnswers(NamedTuple):
    item_id: int
    text_revision: int
    answers: list[tuple[str, str, str | None]]
    probabilities: Rows

    @classmethod
    def of(
        cls, item_id: int, revision: int, item: JudgedItem, answer: JudgeAnswer
    ) -> "FittedAnswers":
        answers = [(*place, value) for place, value in values_in(item.form, answer).items()]
        return cls(item_id, revision, answers, columns_beside(item.form, answer)["probabilities"])


def replace_answers(
    session: Session, study: OpenStudy, rater: Rater, answered: Sequence[FittedAnswers]
) -> int:
    """Replace all of the judge's answers, but for items edited or withdrawn since. Count them."""
    present = select(Item.id, Item.text_revision).where(Item.study_id == study.id, IS_MEASURED)
    revisions = dict(session.exec(present).all())
    kept = [one for one in answered if revisions.get(one.item_id) == one.text_revision]
    owner: dict[str, Any] = {"study_id": study.id, "rater_id": rater.id}
    for table in (Rating, Submission):
        session.exec(delete(table).filter_by(**owner))
    same = {"uid": secrets.token_hex(8), "sequence": 0, "task_version": study.task_version}
    insert_rows(session, Submission, kept, *FittedAnswers._fields, **owner, **same)
    cells = ((one.item_id, *cell) for one in kept for cell in one.answers)
    insert_rows(session, Rating, cells, "item_id", "question", "part", "value", raw=None, **owner)
    return len(kept)
