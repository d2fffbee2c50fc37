"""Labelled dialogues in ClarifyMT's form, with their gold turns."""

from annotate.formats.writing.writers import CellType, Sheet
from annotate.studies.exports import Export
from annotate.studies.exports.contents import Contents, gold_by_item, partly_by_item
from annotate.suites.clarification.benchmark import DIALOGUES
from annotate.suites.clarification.clarify_mt import dialogue_row
from annotate.tasks import NONE, SEPARATOR
from annotate.wording import counted

COLUMNS: dict[str, CellType] = {
    "id": "text",
    "conversation": "dialogue",
    "category": "text",
    "user_type": "text",
    "model_name": "text",
    "explanation": "text",
    "gold_turn": "text",
    "gold_actions": "list",
    "gold_ambiguity": "list",
}
OF_TIES: dict[str, CellType] = {"agreed_ambiguity": "list", "tied_ambiguity": "list"}
"""Only where the votes tie on some kinds of ambiguity, and settle the others."""


def dialogues(contents: Contents) -> Sheet:
    gold, shown = gold_by_item(contents), contents.study.task.dialogue
    field = shown.field if shown else "messages"
    rows, partly = [], partly_by_item(contents, "ambiguity")
    columns = COLUMNS | (OF_TIES if partly else {})
    for item in sorted(contents.items.values(), key=lambda item: item.id):
        if item.key not in gold or not item.content.get(field):
            continue
        own, messages = gold[item.key], item.content[field]
        turns = range(1, sum(message["role"] == "user" for message in messages) + 1)
        kinds, split = own.get(("ambiguity", "")), partly.get(item.key)
        row = dialogue_row(messages, item.metadata, item.hidden) | {
            "id": item.key,
            "gold_turn": own.get(("best_turn", "")),
            "gold_actions": [own.get(("action", f"user_{turn}")) for turn in turns],
            "gold_ambiguity": kinds and [kind for kind in kinds.split(SEPARATOR) if kind != NONE],
            "agreed_ambiguity": split and list(split.agreed),
            "tied_ambiguity": split and list(split.tied),
        }
        row["model_name"] = row["model_name"] or item.model or None
        rows.append([row[name] for name in columns])
    rest = len(contents.items) - len(rows)
    warnings = [f"Left out {counted(rest, 'dialogue')}: not labelled yet."] if rest else []
    return Sheet(columns, rows, len(rows), warnings)


EXPORT = Export(
    "Dialogues",
    "In ClarifyMT's form, with their gold turns.",
    dialogues,
    ("jsonl", "json", "parquet"),
    (DIALOGUES.name,),
)
