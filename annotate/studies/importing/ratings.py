"""Add a batch's ratings to a study. A stored rating is replaced only in an update."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, cast

import pandas as pd
from sqlalchemy import func, update
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.options import option
from annotate.stats.core.lookup import among
from annotate.stats.dataset import ADJUDICATION
from annotate.store.sql.bulk import insert_encoded, insert_rows, json_text, storable
from annotate.store.tables.people import Member
from annotate.store.tables.studies import Item, PastText, Rater, Rating, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.importing.result import Imported
from annotate.studies.pseudonyms import pseudonyms_in
from annotate.studies.submissions import Kind, ensure_rater, other_kind, stored_rater, submit
from annotate.studies.tallies import chunks
from annotate.tasks import Task
from annotate.wording import counted

IMPORT_UID = "import"

Answers = dict[tuple[str, str], tuple[str | None, str | None]]
"""One rater's (value, raw) on one item, by (question, part)."""


@dataclass(frozen=True)
class RaterPlan:
    """What an import writes for one rater. Answers are by the record's key."""

    name: str
    name_in_file: str
    kind: Kind
    id: int | None
    """None if they are new to the study."""
    excluded: bool
    uses_the_card: bool
    trail: tuple[int, int | None]
    first: dict[str, Answers]
    again: dict[str, Answers]
    """On items that they have answered or skipped: the whole of their new answer."""
    replaced: set[str]
    """Those of `again` on which a stored value changes."""
    submissions: list[tuple[str, str, int]]
    """For `first`, ready for the database."""

    @property
    def written(self) -> dict[str, Answers]:
        return self.first | self.again

    def is_unmoved(self, session: Session) -> bool:
        """They have answered nothing since this was planned."""
        return _trail(session, self.id) == self.trail

    def write(self, session: Session, study: OpenStudy, ids: dict[str, int]) -> None:
        rater = ensure_rater(session, study.id, self.name, self.kind)
        for key, answers in self.again.items():
            _resubmit(session, study, rater, ids[key], answers)
        owner: dict[str, Any] = {"study_id": study.id, "rater_id": rater.id}
        same = {"uid": IMPORT_UID, "sequence": 0, "task_version": study.task_version}
        rows = ((ids[key], answers, counts) for key, answers, counts in self.submissions)
        insert_encoded(session, Submission, rows, "item_id", "answers", "counts", **owner, **same)
        cells = (
            (ids[key], *place, *cell)
            for key, answers in self.first.items()
            for place, cell in answers.items()
        )
        insert_rows(session, Rating, cells, "item_id", "question", "part", "value", "raw", **owner)
        _name_revisions(session, rater, [ids[key] for key in self.first])


def add_ratings(
    session: Session,
    study: OpenStudy,
    ratings: pd.DataFrame,
    ids: dict[str, int],
    result: Imported,
) -> None:
    for plan in plan_ratings(session, study, ratings, ids, result):
        plan.write(session, study, ids)


def plan_ratings(
    session: Session,
    study: OpenStudy,
    ratings: pd.DataFrame,
    ids: dict[str, int],
    result: Imported,
    *,
    new: Collection[str] = (),
    replace: bool = False,
    set_aside: Collection[int] = (),
) -> list[RaterPlan]:
    """`new` are the keys of items that are yet to be written, and so have no id.

    `set_aside` are the ids of items whose stored ratings the same import sets aside.
    """
    ratings = ratings[among(ratings["item"], pd.Index([*ids, *new], dtype="str").unique())]
    keys = {item_id: key for key, item_id in ids.items()}
    behind = {alias: name for name, alias in pseudonyms_in(session, study.id).items()}
    members = set(session.exec(select(Member.rater_id).filter_by(study_id=study.id)))
    needed = _needed(study)
    plans: dict[str, RaterPlan] = {}
    for (in_file, kind), rows in _by_rater(ratings, behind, result):
        name = behind.get(in_file, in_file) if kind == "human" else in_file
        rater = stored_rater(session, study.id, name, kind)
        if name in plans:
            raise other_kind(name, plans[name].kind, kind)
        first: dict[str, Answers] = defaultdict(dict)
        places, cells = _pairs(rows["question"], rows["part"]), _pairs(rows["value"], rows["raw"])
        for key, place, cell in zip(rows["item"].tolist(), places, cells, strict=True):
            first[key][place] = cell
        again: dict[str, Answers] = {}
        had: dict[str, Answers] = {}
        if rater:
            if not replace:
                _leave_set_aside(session, rater, first, keys, result)
            stored = _stored(session, study, rater)
            had = {keys[i]: {} if i in set_aside else stored[i] for i in stored if i in keys}
            again = _merged(study.task, rater, had, first, result, replace)
        if first and kind == "human":
            _check_pseudonym(name, rows[rows["rater"] != name], first)
        result.ratings += sum(map(len, first.values()))
        encoded = cache(partial(_encoded, kind, needed))
        submissions = [(key, *encoded(*answers.items())) for key, answers in first.items()]
        rater_id = rater.id if rater else None
        plans[name] = RaterPlan(
            name=name,
            name_in_file=in_file,
            kind=kind,
            id=rater_id,
            excluded=bool(rater and rater.excluded),
            uses_the_card=rater_id in members or name == ADJUDICATION,
            trail=_trail(session, rater_id),
            first=first,
            again=again,
            replaced={key for key, new in again.items() if not _values(had[key]) <= _values(new)},
            submissions=submissions,
        )
    return [*plans.values()]


def _check_pseudonym(name: str, rows: pd.DataFrame, unanswered: Collection[str]) -> None:
    """Every study has a `person-1`, so only answers that `name` has given show who it is."""
    for alias, key in zip(rows["rater"].tolist(), rows["item"].tolist(), strict=True):
        if key in unanswered:
            raise UserError(
                f"In this study {alias!r} is the pseudonym of {name!r}, who has not answered "
                f"{key!r}, so the file may be from another study. If it is the same person, give "
                f"{option('rename', f'{alias}={name}')}. If not, rename {alias!r} to a new name."
            )


def _pairs(first: "pd.Series[Any]", second: "pd.Series[Any]") -> list[tuple[Any, Any]]:
    """Each row's two cells, ready for the database. Few differ, so equal ones share a tuple."""
    (left, lefts), (right, rights) = (pd.factorize(column) for column in (first, second))
    texts = [[None, *map(_storable, own.tolist())] for own in (lefts, rights)]
    codes, both = pd.factorize((left + 1) * len(texts[1]) + right + 1)
    places = (divmod(code, len(texts[1])) for code in both.tolist())
    pairs = [(texts[0][one], texts[1][other]) for one, other in places]
    return [*map(pairs.__getitem__, codes.tolist())]


def _encoded(kind: str, needed: set[str], *answers: Any) -> tuple[str, int]:
    """A submission's `answers` and `counts`, from the entries of its `Answers`."""
    text = json_text([(*place, value) for place, (value, _) in answers])
    return text, int(_counts(kind, needed, (place for place, _ in answers)))


def _values(answers: Answers) -> set[tuple[str, str, str | None]]:
    return {(*place, value) for place, (value, _) in answers.items()}


def _by_rater(
    ratings: pd.DataFrame, behind: dict[str, str], result: Imported
) -> Iterator[tuple[tuple[str, Kind], pd.DataFrame]]:
    """An export names people by pseudonym; imported again, they must not count twice."""
    groups: dict[tuple[str, Kind], tuple[str, list[pd.DataFrame]]] = {}
    for (given, kind), rows in ratings.groupby(["rater", "kind"], sort=False):
        name = str(given)
        real = behind.get(name, name) if kind == "human" else name
        if real != name:
            result.warnings.append(
                f"{name!r} is taken to be the person with that pseudonym in this study."
            )
        groups.setdefault((real, cast(Kind, kind)), (name, []))[1].append(rows)
    for (_, kind), (name, parts) in groups.items():
        # Under both of their names, the rows that come first in the file stand.
        yield (name, kind), pd.concat(parts[::-1])


def _trail(session: Session, rater_id: int | None) -> tuple[int, int | None]:
    query = select(func.count(), func.max(Submission.id)).where(Submission.rater_id == rater_id)
    count, last = session.exec(query).one() if rater_id else (0, None)
    return count, last


def _merged(
    task: Task,
    rater: Rater,
    stored: dict[str, Answers],
    offered: dict[str, Answers],
    result: Imported,
    replace: bool,
) -> dict[str, Answers]:
    """The stored answers that the file changes. It takes their items out of `offered`."""
    again, differing = {}, 0
    for key, had in stored.items():
        answers = offered.pop(key, {})
        other = sum(had[place][0] != answers[place][0] for place in answers.keys() & had.keys())
        added = len(answers.keys() - had.keys())
        differing += other
        if added or (other and replace):
            again[key] = _corrected(task, had, answers) if replace else answers | had
            result.ratings += added
    if replace:
        result.ratings_updated += differing
    elif differing:
        result.ratings_differ += differing
        result.warnings.append(
            f"Kept {counted(differing, 'stored rating')} by {rater.name!r} that the file gives "
            f"differently. To take the file's, use {option('update', True)}."
            + " Under another name, they would be a dispute."
            * (rater.kind == "gold")
        )
    return again


def _leave_set_aside(
    session: Session,
    rater: Rater,
    offered: dict[str, Answers],
    keys: dict[int, str],
    result: Imported,
) -> None:
    """The file may be the very one whose ratings an edit set aside."""
    theirs = select(Submission.item_id).filter_by(rater_id=rater.id)
    aside = theirs.filter_by(outdated=True, skipped=False).except_(theirs.filter_by(current=True))
    items = session.connection().scalars(aside)
    if left := sum(len(offered.pop(keys[item], ())) for item in items if item in keys):
        result.ratings_differ += left
        result.warnings.append(
            f"Left out {counted(left, 'rating')} by {rater.name!r}, whose earlier ones on those "
            f"items were set aside. If they are for the present text, use {option('update', True)}."
        )


def _corrected(task: Task, had: Answers, answers: Answers) -> Answers:
    """The file's over the stored, less a stored answer to a question that is no longer asked."""
    merged = had | answers
    for name, part in [key for key in had if key not in answers]:
        if when := task.by_name[name].when:
            parent = answers.get((when.question, part)) or answers.get((when.question, ""))
            if parent and parent[0] not in when.values:
                del merged[name, part]
    return merged


def _storable(text: str | None) -> str | None:
    return storable(text) if text and "\0" in text else text


def _stored(session: Session, study: OpenStudy, rater: Rater) -> dict[int, Answers]:
    """For each item that the rater has answered or skipped."""
    answered = select(Submission.item_id).where(Submission.rater_id == rater.id).distinct()
    stored: dict[int, Answers] = {item_id: {} for item_id in session.exec(answered).all()}
    if stored:
        query = select(Rating.item_id, Rating.question, Rating.part, Rating.value)
        query = query.filter_by(study_id=study.id, rater_id=rater.id)
        rows = session.connection().execute(query.add_columns(col(Rating.raw))).all()
        for item, question, part, value, raw in rows:
            stored.setdefault(item, {})[question, part] = (value, raw)
    return stored


def _needed(study: OpenStudy) -> set[str]:
    """The questions that a person must answer to count as one of an item's labels."""
    return {q.name for q in study.task.questions if q.required and not (q.when or q.only_with)}


def _counts(kind: str, needed: set[str], answers: Iterable[tuple[str, str]]) -> bool:
    return kind == "human" and needed <= {question for question, _ in answers}


def _resubmit(
    session: Session, study: OpenStudy, rater: Rater, item_id: int, answers: Answers
) -> None:
    values = {key: value for key, (value, _) in answers.items()}
    counts = _counts(rater.kind, _needed(study), answers)
    submit(session, study, item_id, rater, values, counts=counts)
    own = update(Rating).filter_by(study_id=study.id, item_id=item_id, rater_id=rater.id)
    for (question, part), (_, raw) in answers.items():
        if raw is not None:
            session.exec(own.filter_by(question=question, part=part).values(raw=raw))


def _name_revisions(session: Session, rater: Rater, items: list[int]) -> None:
    """A new answer is on its item's present text, which for most items is the first."""
    revision = select(Item.text_revision).where(Item.id == Submission.item_id).scalar_subquery()
    own = update(Submission).filter_by(rater_id=rater.id).values(text_revision=revision)
    edited = select(PastText.item_id).where(
        select(Item.study_id).where(Item.id == PastText.item_id).scalar_subquery() == rater.study_id
    )
    for some in chunks([*set(session.exec(edited)).intersection(items)]):
        session.exec(own.where(col(Submission.item_id).in_(some)))
