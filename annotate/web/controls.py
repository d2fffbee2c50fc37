"""What the pages call the options that messages name."""

_LABELS = {
    "item": "Item id",
    "human": "People",
    "judge": "Judges",
    "level": "Level of measurement",
    "values": "The scale, in order",
    "question": "The question that the labels answer",
    "model": "Model's name",
    "relabel": "Label values",
    "kind": "Who gave these labels?",
    "rater": "Rater's name",
    "header": "Names of the columns",
    "lists": "A list in a cell is",
    "records": "Where the records are",
    "raters_as_rows": "A row for each rater",
    "join_by_text": "Join items by their text",
    "sample": "How were the labelled items picked?",
    "duplicates": "Of a rater's repeated answers, keep",
    "rename": "The same or different",
    "update": "Take the file over what is stored",
    "contact": "How participants can reach you",
    "agent": "ClarifyAgent",
    "max_cost": "Spending cap",
    "concurrency": "Calls at once",
    "per_minute": "Calls a minute",
}
"""Any other control is labelled with its option's own name."""
LIST_MEANINGS = {
    "sets": "One rater's set of labels",
    "votes": "Several raters' votes",
    "counts": "A count of each label's votes",
}


def as_label(name: str, value: str | bool | None) -> str:
    if name == "keep_ratings":
        return "the answer “They stand”" if value else "the answer “Set them aside, and ask again”"
    if name == "lists" and isinstance(value, str):
        return f"“{LIST_MEANINGS[value]}”"
    if name == "field" and isinstance(value, str):
        name, _, column = value.partition("=")
        if not column and name in ("value", "rater"):
            return "“No labels”" if name == "value" else "“A column for each rater”"
        if name == "context":
            return "“Shown with the prompt”" + "." * (not column)
        name = name.partition(".")[0]
        name = {"value": "label", "rationale": "reasons"}.get(name, name)
        return f"“{_words(name)}”" if column else "rename it in the file."
    return f"“{_LABELS.get(name) or _words(name)}”"


def _words(name: str) -> str:
    return name.replace("_", " ").capitalize()
