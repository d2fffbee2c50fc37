"""Keep each item's answers, wanted, open and disputed in step with its submissions."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, func
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.stats.gold.rule import Key
from annotate.store.sql.locks import lock_study
from annotate.store.sql.prepared import Prepared, given
from annotate.store.tables.studies import Item, Rater, Study, Submission
from annotate.studies.access import COMMAND_LINE, OpenStudy, opened, parsed_settings
from annotate.studies.events import mark_changed
from annotate.studies.tallies.counting import (
    COUNTED,
    ITEM_FACTS,
    STORED_SETTINGS,
    Outlook,
    by_tally,
    count_ahead,
    recount,
    store_tallies,
)
from annotate.studies.tallies.rule import ItemNeeds, Tally, tally_of, weigh_for_now
from annotate.studies.tallies.votes import ItemVotes, load_votes, study_state

__all__ = [
    "ItemVotes",
    "Key",
    "Outlook",
    "Tally",
    "catch_up",
    "chunks",
    "count_ahead",
    "load_votes",
    "lock_items",
    "outdated_tallies",
    "retally_all",
    "retally_item",
    "retally_items",
    "retally_study",
]

_caught_up: dict[tuple[str, str], tuple[int, int]] = {}
"""The state in which this process last weighed each study's votes."""

_ITEM = Prepared(
    ITEM_FACTS.add_columns(
        select(func.count())
        .where(Submission.item_id == given("item"), *COUNTED)
        .where(Rater.id == Submission.rater_id, ~col(Rater.excluded))
        .scalar_subquery(),
        STORED_SETTINGS.scalar_subquery(),
    ).where(col(Item.id) == given("item"))
)


def retally_item(session: Session, study: OpenStudy, item: Item | int) -> None:
    """After one submission. The caller holds the item's lock."""
    item_id = item if isinstance(item, int) else item.id
    found = _ITEM.first(session, item=item_id, study=study.id)
    _, in_study, has_text, queued, at_least, *old, answers, settings = found
    votes = load_votes(session, study.id, item_id).get(item_id)
    settings = parsed_settings(settings)
    if votes and settings.gold_method == "dawid_skene":
        weigh_for_now(votes)
    needs = ItemNeeds(in_study, has_text and queued, at_least)
    new = tally_of(study.task, settings, needs, answers, votes)
    store_tallies(session, {new: [item_id]})
    if new.open and not Tally(*old).open:
        mark_changed(session, study.id)


def retally_items(session: Session, study: OpenStudy, items: Collection[int]) -> None:
    """After a change to these items alone, by their ids."""
    lock_items(session, study)
    store_tallies(session, by_tally(recount(session, study, [*items])))
    mark_changed(session, study.id)


def retally_study(session: Session, study: OpenStudy) -> None:
    """People wait while it reads the whole study. `count_ahead` spares them that."""
    lock_items(session, study)
    store_tallies(session, by_tally(recount(session, study)))
    mark_changed(session, study.id)


def catch_up(study: OpenStudy) -> None:
    """Call it before reading `Item.disputed`, outside any transaction.

    Under Dawid-Skene each vote bears on every item's gold, which a save has no time to work out.
    """
    if study.settings.gold_method != "dawid_skene":
        return
    key = study.db.name, study.secret
    with study.read("adjudicator") as session:
        state = study_state(session, study)
    if _caught_up.get(key) != state and (counted := count_ahead(study)).changes:
        with study.db.write() as session:
            lock_items(session, study)
            counted.store(session)
    _caught_up[key] = state


def retally_all(connection: Connection) -> None:
    """The last step of an upgrade, since a new release may count differently."""
    with Session(connection) as session:
        for row in session.exec(select(Study)).all():
            # A study whose task needs a missing package is left for `doctor --repair`.
            with suppress(UserError):
                nowhere: Any = None  # All of it goes through this session.
                study = opened(session, nowhere, COMMAND_LINE, row, "researcher")
                store_tallies(session, by_tally(recount(session, study)))


def outdated_tallies(session: Session, study: OpenStudy) -> dict[Tally, list[int]]:
    """The ids of the items whose tally differs from their submissions, by the right tally.

    A dispute that only waits for `catch_up` is no fault.
    """
    weighs = study.settings.gold_method == "dawid_skene"
    return by_tally(
        (item, new, old)
        for item, new, old in recount(session, study)
        if not weighs or new._replace(disputed=Tally(*old).disputed) != old
    )


def lock_items(session: Session, study: OpenStudy) -> None:
    """Hold off claims and saves until the transaction ends, as `study.write()` does."""
    lock_study(session.connection(), study.id)


def chunks(ids: Sequence[Any], size: int = 5000) -> Iterable[Sequence[Any]]:
    """Pieces short enough for an `IN` list."""
    return (ids[start : start + size] for start in range(0, len(ids), size))
