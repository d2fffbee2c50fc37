"""Keep a file's reasons, and a judge's confidence, with the answers that they are about."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import Text, cast, update
from sqlmodel import Session, col, select

from annotate.formats.records import Batch
from annotate.store.sql.bulk import give_way, json_text, storable
from annotate.store.sql.prepared import Prepared, given
from annotate.store.tables.studies import Rater, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.importing.ratings import RaterPlan
from annotate.studies.probabilities import BY_LABEL
from annotate.studies.tallies import chunks

_Texts = dict[str, dict[str, str]]
"""Ready for the database: by the rater's name in the study, and then by the record's key."""
_Cells = set[tuple[str, str, str]]

_current = (
    update(Submission)
    .filter_by(item_id=given("item"), rater_id=given("rater"))
    .where(col(Submission.current))
)
_EXPLAIN = Prepared(_current.values(rationale=given("text")))
_WEIGH = Prepared(_current.values(probabilities=given("text")))


class Details(NamedTuple):
    rationales: _Texts
    probabilities: _Texts
    by_label: list[str]
    """The judges whose probabilities were given for each label."""

    def counts(self) -> list[int]:
        return [
            sum(map(len, by_rater.values())) for by_rater in (self.rationales, self.probabilities)
        ]


def plan_details(
    session: Session, batch: Batch, stored: dict[str, int], raters: list[RaterPlan]
) -> Details:
    """None goes to an answer that has its own, or that differs from the file's."""
    reasons = {whose: storable(text) for whose, text in batch.rationales.items()}
    rows: dict[tuple[str, str], list[Any]] = defaultdict(list)
    for item, part, question, rater, value, chance in batch.probabilities.itertuples(index=False):
        rows[item, rater].append([question, part, value, chance])
    chances = {whose: json_text(own) for whose, own in rows.items()}
    keys = {item_id: key for key, item_id in stored.items()}
    no_chances = cast(Submission.probabilities, Text) == "[]"
    return Details(
        _placed(session, batch, reasons, Submission.rationale == "", keys, raters),
        _placed(session, batch, chances, no_chances, keys, raters),
        [rater.name for rater in raters if rater.name_in_file in batch.by_label],
    )


def _placed(
    session: Session,
    batch: Batch,
    texts: Mapping[tuple[str, str], str],
    lacking: Any,
    keys: dict[int, str],
    raters: list[RaterPlan],
) -> _Texts:
    """`texts` are by item and rater, and `lacking` selects the submissions that have none."""
    if not texts:
        return {}
    offered: dict[str, dict[str, _Cells]] = defaultdict(lambda: defaultdict(set))
    cells = batch.ratings[["item", "rater", "question", "part", "value"]].fillna("")
    for item, name, question, part, value in cells.itertuples(index=False):
        if (item, name) in texts:
            offered[name][item].add((question, part, value))
    found: _Texts = {}
    for rater in (each for each in raters if each.name_in_file in offered):
        bare = _without(session, rater, lacking, keys)
        found[rater.name] = {
            key: texts[key, rater.name_in_file]
            for key, theirs in offered[rater.name_in_file].items()
            if theirs <= bare.get(key, set())
        }
    return found


def _without(
    session: Session, rater: RaterPlan, lacking: Any, keys: dict[int, str]
) -> dict[str, _Cells]:
    """The answers that will be `lacking` once the ratings are written, by the record's key."""
    query = select(Submission.item_id, Submission.answers).where(
        Submission.rater_id == rater.id, col(Submission.current), lacking
    )
    bare = {
        keys[item]: {(question, part, value or "") for question, part, value in answers}
        for item, answers in session.exec(query)
        if item in keys
    }
    for key, each in rater.written.items():
        bare[key] = {(*place, value or "") for place, (value, _) in each.items()}
    return bare


def write_details(
    session: Session, study: OpenStudy, details: Details, ids: dict[str, int]
) -> None:
    for statement, by_rater in ((_EXPLAIN, details.rationales), (_WEIGH, details.probabilities)):
        for name, texts in by_rater.items():
            rater = session.exec(select(Rater.id).filter_by(study_id=study.id, name=name)).one()
            rows = [{"item": ids[key], "rater": rater, "text": text} for key, text in texts.items()]
            for some in chunks(rows):
                statement.run_each(session, some)
                give_way(session)
    for name in details.by_label:
        if details.probabilities.get(name):
            judge = session.exec(select(Rater).filter_by(study_id=study.id, name=name)).one()
            judge.details = {**judge.details, BY_LABEL: True}
