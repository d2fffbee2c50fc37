"""Know a dialogue again that a study has without its calls, reasoning or system prompt.

Releases up to 0.2.0 left those out, and counted Anthropic's calls and results as turns. Ratings
name turns by number, so such a dialogue stays as it is stored unless the user asks for the update.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.formats.hashing import content_hash
from annotate.formats.mapping.messages import Message, message_text
from annotate.formats.records import Batch, ItemRecord
from annotate.options import option
from annotate.store.tables.studies import Item, ItemText
from annotate.studies.access import OpenStudy
from annotate.studies.importing.matching import stored_contents, stored_items
from annotate.studies.importing.result import Imported
from annotate.studies.importing.updating import Update
from annotate.studies.items.editing import rated_items
from annotate.tasks import Content
from annotate.tasks.content import SPOKEN_ROLES
from annotate.wording import counted, listing

_NO_WORDS = re.compile(r"^\[\w*tool_(use|result)\]$|\A\s*<think>(?s:.*?)</think>", re.MULTILINE)
_TOOL_STEP = re.compile(
    r"^(Tool (call \d+|\w+, with no call)|\w+ \w+ tool call \d+):(\n\| .*)+", re.MULTILINE
)
_SPEAKER = re.compile(r"\ASystem: (?s:.*?)^(?=User: )|^(User|Assistant): ", re.MULTILINE)


class _Stored(NamedTuple):
    id: int
    source_id: str
    model: str
    content: Content
    others: dict[str, Any]
    """Its metadata and hidden columns, among which a system prompt ended up."""


def with_stored_dialogues(
    session: Session, study: OpenStudy, batch: Batch, result: Imported, update: Update | None
) -> Batch:
    """Each such record takes the stored item's id and, unless it is to `update` that, its text."""
    task = study.task
    if task.dialogue is None or task.is_about_calls:
        return batch
    field = task.dialogue.field
    twins = dict(_twins(session, study, batch, field))
    of_turns = [q.name for q in task.questions if q.per or q.names_a_turn]
    renumbered = {
        record.key
        for record in batch.items
        if record.key in twins
        and of_turns
        and _turns(record.content[field]) != _turns(twins[record.key].content[field])
    }
    if update and update.keep_ratings:
        rated = rated_items(session, study, [twins[key].id for key in renumbered])
        if shifted := sorted(key for key in renumbered if twins[key].id in rated):
            raise UserError(
                f"With its tool calls, {shifted[0]!r} numbers its turns otherwise, so its ratings "
                f"cannot stand. Set them aside, with {option('keep_ratings', False)}, or import "
                "the file into a new study."
            )
    labelled = set(batch.ratings["item"][batch.ratings["question"].isin(of_turns)])
    if not update and (unclear := sorted(renumbered & labelled)):
        raise UserError(
            f"The study has {unclear[0]!r} without its tool calls, and numbers its turns otherwise "
            "than the file, so these labels could land on the wrong turns. Import the file into a "
            "new study."
        )
    if twins and not update:
        result.warnings.append(
            f"The study has {counted(len(twins), 'dialogue')} without the tool calls, reasoning or "
            f"system prompt that the file has: {listing(twins, 3)}. They stay as they were rated. "
            f"To show them whole, use a new study, or {option('update', True)}."
        )
    items = [
        replace(r, source_id=twin.source_id, content=r.content if update else twin.content)
        if (twin := twins.get(r.key))
        else r
        for r in batch.items
    ]
    return replace(batch, items=items)


def check_stored_responses(session: Session, study: OpenStudy, batch: Batch) -> None:
    """Without ids, a response that now shows its calls cannot be told from a new one."""
    fuller = {
        (record.model, _exchanged_words(record.content)): record
        for record in batch.items
        if _shows_calls(record.content) and record.source_id == content_hash(record.content)
    }
    if not fuller:
        return
    stored = {item.id: item for item in stored_items(session, study.id)}
    known = {(item.source_id, item.model) for item in stored.values()}
    for id_, content in stored_contents(session, [*stored]):
        item = stored[id_]
        record = not _shows_calls(content) and fuller.get((item.model, _exchanged_words(content)))
        if record and (record.source_id, record.model) not in known:
            raise UserError(
                f"{record.place}: the study has these words as {item.key!r}, without the tool "
                "calls, so the item could be added twice. Import the file into a new study, or "
                "give its rows ids if they are other items."
            )


def _exchange(content: Content) -> str:
    return f"{content.get('prompt', '')}\n{content.get('response', '')}"


def _shows_calls(content: Content) -> bool:
    text = _exchange(content)
    return "\n| " in text and bool(_TOOL_STEP.search(text))


def _exchanged_words(content: Content) -> str:
    spoken = _SPEAKER.sub("", _TOOL_STEP.sub("", _exchange(content)))
    return " ".join(_NO_WORDS.sub("", spoken).split())


def _twins(
    session: Session, study: OpenStudy, batch: Batch, field: str
) -> Iterator[tuple[str, _Stored]]:
    """The stored item that each record is a fuller reading of, by the record's key."""
    fuller = [
        record
        for record in batch.items
        if any(each["role"] not in ("user", "assistant") for each in record.content.get(field, ()))
    ]
    if not fuller:
        return
    query = select(Item.id, Item.source_id, Item.model, ItemText.content).add_columns(
        col(Item.meta), col(ItemText.hidden)
    )
    own = query.where(col(ItemText.item_id) == Item.id, col(Item.study_id) == study.id)
    by_words: dict[str, list[_Stored]] = defaultdict(list)
    ids = set()
    for id_, source_id, model, content, meta, hidden in session.connection().execute(own):
        ids.add((source_id, model))
        if (messages := content.get(field)) and all(m["role"] in SPOKEN_ROLES for m in messages):
            by_words[_words(messages)].append(
                _Stored(id_, source_id, model, content, meta | hidden)
            )
    found = []
    for record in fuller:
        # A file without ids names an item by its text, which is now another.
        by_text = record.source_id == content_hash(record.content)
        by_text = by_text and (record.source_id, record.model) not in ids
        alike = [
            item
            for item in by_words.get(_words(record.content[field]), ())
            if item.model == record.model
            and (by_text or item.source_id == record.source_id)
            and _is_fuller(record, item, field)
        ]
        found += [(record.key, item) for item in alike if len(alike) == 1]
    claims = Counter(item.id for _, item in found)
    yield from ((key, item) for key, item in found if claims[item.id] == 1)


def _is_fuller(record: ItemRecord, item: _Stored, field: str) -> bool:
    def briefs(content: Content) -> set[str]:
        return {each["content"].strip() for each in content[field] if each["role"] == "system"}

    known = briefs(item.content) | {message_text(value).strip() for value in item.others.values()}
    return (
        record.content[field] != item.content[field]
        and record.content | {field: []} == item.content | {field: []}
        and briefs(item.content) <= briefs(record.content) <= known
    )


def _turns(messages: list[Message]) -> list[tuple[str, str]]:
    return [
        (each["role"], " ".join(_NO_WORDS.sub("", each["content"]).split()))
        for each in messages
        if each["role"] in ("user", "assistant")
    ]


def _words(messages: list[Message]) -> str:
    return " ".join(text for _, text in _turns(messages) if text)
