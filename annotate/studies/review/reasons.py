"""Why gold is what it is, in the words of adjudicators and researchers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import update
from sqlmodel import Session, col, select

from annotate.stats.dataset import ADJUDICATION
from annotate.stats.split import Split, split_of
from annotate.store.tables.review import Remark
from annotate.store.tables.runs import Run
from annotate.store.tables.studies import IS_MEASURED, Item, Rater, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.gold.decisions import read_record
from annotate.studies.review.remarks import read_remarks

_SOURCES = {"decision": "Adjudicator", "review": "Review"}
_BEFORE_TEXT = "): "


@dataclass(frozen=True)
class Reason:
    item: str
    question: str
    part: str
    source: Literal["decision", "review"]
    text: str
    cause: str = ""
    """The tag that it has in Review."""

    @property
    def line(self) -> str:
        """As a tuning run keeps and sends it."""
        about = ", ".join(filter(None, (self.question, self.cause)))
        return f"{_SOURCES[self.source]} ({about}{_BEFORE_TEXT}{self.text}"


def list_reasons(study: OpenStudy, split: Split | None = None) -> list[Reason]:
    """The reasons for decisions that stand, and comments from Review. They name nobody.

    Whatever tunes a judge asks for `dev`, so that nothing is learnt from test.
    """
    with study.read() as session:
        items = select(Item.id, Item.key, Item.cluster).where(
            Item.study_id == study.id, IS_MEASURED
        )
        keys = {
            item: key
            for item, key, cluster in session.exec(items)
            if split in (None, split_of(cluster or key))
        }
        remarks, wanted = read_remarks(session, study), set(keys.values())
        found = [
            Reason(*place, "review", comment, each.cause)
            for place, each in remarks.items()
            if place[0] in wanted
            for comment in each.comments.values()
        ]
        explained = select(Submission.item_id).where(
            Rater.study_id == study.id,
            Rater.name == ADJUDICATION,
            Submission.rater_id == Rater.id,
            (col(Submission.note) != "") | (col(Submission.rationale) != ""),
        )
        for item in sorted(keys.keys() & set(session.exec(explained))):
            record = [entry for entry in read_record(session, study, item) if entry.counts]
            latest = {at: each for each in record for at in each.decided}
            for at, entry in latest.items():
                place, text = (keys[item], *at), entry.submission.note or entry.submission.rationale
                if text and entry.decided[at] is not None:
                    cause = remarks[place].cause if place in remarks else ""
                    found.append(Reason(*place, "decision", text, cause))
    return found


def unerased(session: Session, item_id: int, lines: Sequence[str]) -> list[str]:
    """Copies of `Reason.line`, with an empty one for each whose words the item no longer has."""
    if not any(lines):
        return list(lines)
    said = select(Submission.note, Submission.rationale).filter_by(item_id=item_id)
    texts = {text for row in session.exec(said) for text in row}
    texts.update(filter(None, session.exec(select(Remark.comment).filter_by(item_id=item_id))))
    return [line if line.partition(_BEFORE_TEXT)[2] in texts else "" for line in lines]


def erase_copied_reasons(session: Session) -> None:
    """Take erased notes and comments out of every tuning run.

    An empty line stays in each one's place, since a resumed search must take the same course.
    """
    # By column, since a safety copy may have an earlier version of the table.
    runs = select(Run.id, Run.parameters).filter_by(kind="improve").with_for_update()
    for run_id, parameters in session.exec(runs).all():
        cases = [
            case | {"reasons": unerased(session, case["item"], case["reasons"])}
            for case in parameters["cases"]
        ]
        if cases != parameters["cases"]:
            cleared = {**parameters, "cases": cases}
            session.exec(update(Run).filter_by(id=run_id).values(parameters=cleared))
