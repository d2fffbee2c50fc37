"""Work out the tallies of many items at once, and store them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from sqlalchemy import Select, Text, cast, func, update
from sqlmodel import Session, col, select

from annotate.store.sql.locks import lock_study
from annotate.store.sql.prepared import Prepared, among, given
from annotate.store.tables.studies import IS_STUDY_ITEM, Item, Rater, Rating, Study, Submission
from annotate.studies.access import OpenStudy, parsed_settings
from annotate.studies.events import Makeup, makeup_of
from annotate.studies.tallies.rule import ItemNeeds, Tally, tally_of, weigh_for_now
from annotate.studies.tallies.votes import EVERY_VOTE, ItemVotes, Weights, fit_weights

# The settings are read afresh: they may have changed while the caller waited for its lock.
STORED_SETTINGS = select(cast(Study.settings, Text)).where(Study.id == given("study"))
COUNTED = (col(Submission.current), col(Submission.counts))
ITEM_FACTS = select(Item.id).add_columns(
    IS_STUDY_ITEM,
    col(Item.has_text),
    col(Item.queued),
    col(Item.at_least),
    *(getattr(Item, name) for name in Tally._fields),
)
SET_TALLY = (
    update(Item)
    .where(among(Item.id, "items"))
    .values({name: given(name) for name in Tally._fields})
)
_SET_TALLY = Prepared(SET_TALLY)
_SETTINGS = Prepared(STORED_SETTINGS)


class _OfItems:
    """A query about all of a study's items, or about those that are named."""

    def __init__(self, query: Select[*tuple[Any, ...]], item: Any, study: Any = None) -> None:
        # Given both, SQLite would go by the index on the study, and read all of it.
        self._all = Prepared(query if study is None else query.where(study == given("study")))
        self._some = Prepared(query.where(among(item, "items")))

    def rows(self, session: Session, items: Sequence[int] | None, **values: Any) -> list[Any]:
        if items is None:
            return self._all.rows(session, **values)
        return self._some.rows(session, items=[*items], **values)


_ITEMS = _OfItems(ITEM_FACTS, Item.id, Item.study_id)
_VOTES = _OfItems(EVERY_VOTE.where(~among(Rater.id, "excluded")), Rating.item_id)
_ANSWERS = _OfItems(
    select(Submission.item_id, func.count())
    .where(*COUNTED, ~among(Submission.rater_id, "excluded"))
    .group_by(col(Submission.item_id)),
    Submission.item_id,
    Submission.study_id,
)


@dataclass(frozen=True)
class Outlook:
    """What a change that is yet to be made will make of the study."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    queued: Mapping[int, bool] = field(default_factory=dict)
    """By item id."""
    excluded: Mapping[int, bool] = field(default_factory=dict)
    """By rater id."""


def recount(
    session: Session,
    study: OpenStudy,
    items: Sequence[int] | None = None,
    outlook: Outlook | None = None,
) -> Iterator[tuple[int, Tally, tuple[Any, ...]]]:
    """Each item's id, its right tally and its stored one. Without `items`, for the whole study."""
    outlook = outlook or Outlook()
    settings = parsed_settings(*_SETTINGS.first(session, study=study.id))
    settings = settings.model_copy(update=outlook.settings)
    raters = session.exec(select(Rater.id, Rater.excluded).filter_by(study_id=study.id))
    excluded = [rater for rater, is_out in raters if outlook.excluded.get(rater, is_out)]
    scope: dict[str, Any] = {"study": study.id, "excluded": excluded}
    answers = dict(_ANSWERS.rows(session, items, **scope))
    votes: dict[int, list[Any]] = defaultdict(list)
    for row in _VOTES.rows(session, items, **scope):
        votes[row[0]].append(row[1:])
    weighs = settings.gold_method == "dawid_skene"
    weights: Weights = fit_weights(session, study) if weighs and items is None else {}

    # A large study has few distinct sets of votes.
    @cache
    def tally(needs: tuple[Any, ...], count: int, cast_votes: Any, weighed: Any) -> Tally:
        said = ItemVotes()
        for vote in cast_votes:
            said.add(*vote)
        if weighs and items is not None:
            weigh_for_now(said)
        said.weigh(dict(weighed))
        return tally_of(study.task, settings, ItemNeeds(*needs), count, said)

    for row in _ITEMS.rows(session, items, **scope):
        item, in_study, has_text, queued, at_least = row[:5]
        needs = (in_study, has_text and outlook.queued.get(item, queued), at_least)
        weighed = tuple(weights[item].items()) if item in weights else ()
        yield item, tally(needs, answers.get(item, 0), tuple(votes.get(item, ())), weighed), row[5:]


def by_tally(counted: Iterable[tuple[int, Tally, tuple[Any, ...]]]) -> dict[Tally, list[int]]:
    """The ids of the items whose stored tally is wrong, by the right one."""
    wrong: dict[Tally, list[int]] = defaultdict(list)
    for item, new, old in counted:
        if new != old:
            wrong[new].append(item)
    return wrong


def store_tallies(session: Session, items: Mapping[Tally, list[int]]) -> None:
    _SET_TALLY.run_each(session, ({"items": ids, **new._asdict()} for new, ids in items.items()))


@dataclass(frozen=True)
class CountAhead:
    study: OpenStudy
    makeup: Makeup
    last_submission: int
    tallies: Mapping[int, Tally]
    """By item id."""
    changes: Mapping[Tally, list[int]]

    def store(self, session: Session) -> None:
        """With the study's lock, once the change is made, and before it is recorded."""
        if makeup_of(session, self.study.id) == self.makeup:
            store_tallies(session, self.changes)
        self.mend(session)

    def mend(self, session: Session) -> None:
        """Count again the items that were answered since, or all if the study was changed."""
        since = select(Submission.item_id).where(
            Submission.study_id == self.study.id, Submission.id > self.last_submission
        )
        same = makeup_of(session, self.study.id) == self.makeup
        items = [*set(session.exec(since))] if same else None
        store_tallies(session, by_tally(recount(session, self.study, items)))


def count_ahead(study: OpenStudy, outlook: Outlook | None = None) -> CountAhead:
    """Outside any transaction. It changes nothing, and leaves the role for the caller to check."""
    # With no save under way, every later submission gets a higher id, on PostgreSQL too.
    with study.db.write() as session:
        lock_study(session.connection(), study.id)
        makeup = makeup_of(session, study.id)
        last = select(func.max(Submission.id)).where(Submission.study_id == study.id)
        last_submission = session.exec(last).one() or 0
    with study.db.read() as session:
        counted = list(recount(session, study, outlook=outlook))
    tallies = {item: new for item, new, _ in counted}
    return CountAhead(study, makeup, last_submission, tallies, by_tally(counted))
