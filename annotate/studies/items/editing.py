"""Correct an item's text, and go back to an earlier one."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.formats.limits import MAX_TEXT_CHARACTERS
from annotate.formats.mapping.content import check_size
from annotate.options import option
from annotate.store.tables.studies import Item, ItemText, PastText, Rating
from annotate.studies.access import OpenStudy
from annotate.studies.events import record_items
from annotate.studies.items.revisions import Revision, asks_the_same, replace_texts
from annotate.studies.picking import Changed, find_items
from annotate.studies.tallies import chunks, retally_items
from annotate.studies.texts import changed_places, texts_of, with_texts
from annotate.tasks import Content, Task, check_content
from annotate.wording import counted, in_words


def edit(
    study: OpenStudy,
    key: str,
    changes: Mapping[str, Any],
    *,
    keep_ratings: bool | None = None,
    reason: str = "",
    seen: int | None = None,
) -> Changed:
    """`changes` are by field or by place, as `texts.with_texts` takes them.

    A rated item needs `keep_ratings`. `seen` is the revision that the editor started from.
    """
    changed = Changed()
    with study.write() as session:
        (item,) = find_items(session, study, [key])
        if seen not in (None, item.text_revision):
            raise UserError(f"Someone has just edited {key!r}. Read their text, and edit that.")
        before = session.get_one(ItemText, item.id).content
        after = with_texts(study.task, before, changes)
        if after == before:
            changed.leave("already with that text", [item])
            return changed
        _check(study.task, after, key)
        rated = bool(rated_items(session, study, [item.id]))
        if keep_ratings is None and rated:
            raise UserError(
                f"{key!r} has ratings. If they hold for the new text, give "
                f"{option('keep_ratings', True)}. To set them aside and ask again, give "
                f"{option('keep_ratings', False)}."
            )
        # Where nobody was asked, an answer that is still on its way stays with the old text.
        revision, done = plan_revision(study.task, item, before, after, bool(keep_ratings), rated)
        replace_texts(session, study, {item.id: revision})
        record_items(session, study, {(item.id, key): done}, reason)
        retally_items(session, study, [item.id])
    return Changed([key], notes=[f"{done}."])


def _check(task: Task, content: Content, key: str) -> None:
    check_content(task, content, f"The item {key!r}")
    texts = texts_of(task, content)
    for shown in task.show:
        own = [text for place, text in texts.items() if place.partition(".")[0] == shown.field]
        if shown.required and not any(text.strip() for text in own):
            raise UserError(f"{shown.field!r} cannot be empty. To drop the item, withdraw it.")
    if long := [place for place, text in texts.items() if len(text) > MAX_TEXT_CHARACTERS]:
        raise UserError(f"{long[0]!r} can have {MAX_TEXT_CHARACTERS:,} characters at most.")
    check_size(task, content, f"The item {key!r}")


def rated_items(session: Session, study: OpenStudy, ids: Sequence[int]) -> set[int]:
    rated = select(Rating.item_id).filter_by(study_id=study.id).distinct()
    found = (session.exec(rated.where(col(Rating.item_id).in_(some))) for some in chunks(ids))
    return {item for some in found for item in some}


class Revised(Protocol):
    @property
    def key(self) -> str: ...
    @property
    def purpose(self) -> str: ...
    @property
    def text_revision(self) -> int: ...


def plan_revision(
    task: Task,
    item: Revised,
    before: Content,
    after: Content,
    keep_ratings: bool | None,
    rated: bool,
) -> tuple[Revision, str]:
    """Of checked content, with a line for the history. With None, ratings stand where they fit."""
    fits = not before or asks_the_same(task, before, after)
    if not fits:
        _refuse_other_questions(item, bool(rated and keep_ratings))
    keep = fits and keep_ratings is not False
    places = in_words(changed_places(task, before, after))
    ratings = f"; earlier ratings {'stand' if keep else 'are set aside'}" if rated else ""
    return Revision(after, keep), f"Revision {item.text_revision + 1} changes {places}{ratings}"


def _refuse_other_questions(item: Revised, keeping: bool) -> None:
    differs = f"The new text of {item.key!r} has other parts, turns or entries"
    if item.purpose != "study":
        raise UserError(
            f"{differs}, so its expected answers would not fit. Make it a study item first."
        )
    if keeping:
        raise UserError(
            f"{differs}, so its ratings cannot stand. Set them aside, with "
            f"{option('keep_ratings', False)}."
        )


def revert(study: OpenStudy, key: str, revision: int, reason: str = "") -> Changed:
    """An earlier text comes back as a new revision, with the ratings that went with it."""
    with study.write() as session:
        (item,) = find_items(session, study, [key])
        if not 1 <= revision < item.text_revision:
            earlier = counted(item.text_revision - 1, "earlier revision")
            raise UserError(f"{key!r} has {earlier}, so it cannot go back to revision {revision}.")
        past = session.get_one(PastText, (item.id, revision))
        if not asks_the_same(study.task, session.get_one(ItemText, item.id).content, past.content):
            _refuse_other_questions(item, keeping=False)
        same = past.basis == item.basis
        replace_texts(session, study, {item.id: Revision(dict(past.content), same, past.basis)})
        done = f"Revision {item.text_revision} has the text and the ratings of revision {revision}"
        record_items(session, study, {(item.id, key): done}, reason)
        retally_items(session, study, [item.id])
    return Changed([key], notes=[f"{done}."])


def past_texts(study: OpenStudy, item_id: int) -> dict[int, Content]:
    """By revision, the latest first."""
    query = select(PastText.revision, PastText.content).where(
        PastText.item_id == Item.id, Item.id == item_id, Item.study_id == study.id
    )
    with study.read() as session:
        rows = session.exec(query.order_by(col(PastText.revision).desc()))
        return {revision: dict(content) for revision, content in rows}
