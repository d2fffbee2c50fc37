"""Join a file of replies to the prompts that a study has under the same ids."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.formats.mapping.replies import REQUEST
from annotate.formats.names import OF_THE_PROMPT
from annotate.formats.records import Batch, ItemRecord
from annotate.options import option
from annotate.store.tables.studies import Item, ItemText
from annotate.studies.access import OpenStudy
from annotate.studies.importing.matching import stored_items
from annotate.studies.importing.result import Imported
from annotate.studies.items.inheriting import inherited, prompt_columns
from annotate.studies.tallies import chunks
from annotate.tasks import Content, Task
from annotate.wording import counted, listing


@dataclass(frozen=True)
class _Sibling:
    """An item that has the prompt of a new reply."""

    item: Item
    content: Content
    hidden: dict[str, Any]

    @property
    def metadata(self) -> dict[str, Any]:
        return self.item.meta


def without_a_study(batch: Batch) -> UserError:
    return UserError(
        f"{batch.name or 'The table'} has responses and their ids, and no prompts. Import it into "
        "the study that has the prompts under those ids (a batch job's input can be imported "
        f"first), or name their column with {option('field', 'prompt=COLUMN')}."
    )


def with_prompts(session: Session, study: OpenStudy, batch: Batch, result: Imported) -> Batch:
    """The batch with an item for each reply whose id the study has."""
    by_name: dict[str, list[int]] = defaultdict(list)
    for known in stored_items(session, study.id):
        for name in {known.source_id, known.key}:
            by_name[name].append(known.id)
    wanted = sorted({each for record in batch.items for each in by_name.get(record.source_id, ())})
    stored: dict[int, _Sibling] = {}
    query = select(Item, ItemText.content, ItemText.hidden).where(ItemText.item_id == Item.id)
    for some in chunks(wanted):
        rows = session.exec(query.where(col(Item.id).in_(some)))
        for item, content, hidden in rows:
            asked = content if item.has_text else hidden.get(REQUEST)
            if asked and isinstance(asked, dict):
                others = {name: v for name, v in hidden.items() if item.has_text or name != REQUEST}
                stored[item.id] = _Sibling(item, dict(asked), others)
    groups = [
        [stored[each] for each in by_name.get(record.source_id, ()) if each in stored]
        for record in batch.items
    ]
    columns = set(OF_THE_PROMPT) if study.task.dialogue else prompt_columns(groups)
    items = []
    for record, siblings in zip(batch.items, groups, strict=True):
        if siblings:
            replies = batch.replies[record.key]
            items.append(_answered(study.task, record, replies, siblings, columns))
        else:
            result.unmatched.append({"item": record.key, "place": record.place})
    if not items:
        raise UserError(
            f"{batch.items[0].place}: the file has no prompts, and the study has none for its ids, "
            f"such as {batch.items[0].source_id!r}. Name the column of ids with {option('item')}."
        )
    if result.unmatched:
        result.warnings.append(
            f"Left out {counted(len(result.unmatched), 'response')} whose id the study has no "
            f"prompt for: {listing((each['item'] for each in result.unmatched), 5)}."
        )
    if not study.task.dialogue and any(len(turns) > 1 for turns in batch.replies.values()):
        result.warnings.append("The study has one prompt an item, so only first turns were read.")
    return replace(batch, items=items, replies={})


def _answered(
    task: Task, record: ItemRecord, replies: list[str], siblings: list[_Sibling], columns: set[str]
) -> ItemRecord:
    contents = [_with_replies(task, each.content, replies, record) for each in siblings]
    if any(content != contents[0] for content in contents):
        raise UserError(
            f"{record.place}: the study has different prompts under the id {record.source_id!r}. "
            f"Name the item by its key: {listing((each.item.key for each in siblings), 3)}."
        )
    first = siblings[0].item
    metadata, hidden = inherited(siblings, columns)
    if not task.dialogue:
        metadata["response_length"] = len(replies[0])
    return replace(
        record,
        source_id=first.source_id,
        content=contents[0],
        cluster=first.cluster,
        metadata=metadata | record.metadata,
        hidden=hidden | record.hidden,
    )


def _with_replies(task: Task, content: Content, replies: list[str], record: ItemRecord) -> Content:
    if task.dialogue is None:
        return content | {"response": replies[0]}
    messages = content.get(task.dialogue.field, [])
    asked = [turn for turn in messages if turn["role"] in ("system", "user")]
    users = sum(turn["role"] == "user" for turn in asked)
    if len(replies) == users:
        waiting, turns = iter(replies), []
        for turn in asked:
            turns.append(turn)
            if turn["role"] == "user":
                turns.append({"role": "assistant", "content": next(waiting)})
    elif len(replies) == 1 and users:
        last = max(n for n, turn in enumerate(messages) if turn["role"] == "user")
        turns = [*messages[: last + 1], {"role": "assistant", "content": replies[0]}]
    else:
        raise UserError(
            f"{record.place}: it has {counted(len(replies), 'reply', 'replies')}, and the study's "
            f"dialogue {record.source_id!r} has {counted(users, 'user turn')}."
        )
    tested = any("model_under_test" in question.only_with for question in task.questions)
    return content | {task.dialogue.field: turns} | ({"model_under_test": True} if tested else {})
