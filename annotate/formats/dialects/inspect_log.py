"""An Inspect log: each sample is a response, and each scorer a judge."""

from collections.abc import Iterator
from typing import Any

from annotate.errors import UserError
from annotate.formats.endings import ending_of, reply_text
from annotate.formats.mapping.layouts import spelled_answer
from annotate.formats.mapping.messages import as_prompt, objects, read_messages, section
from annotate.formats.reading import Label, Reading, ReadOptions, label_frame
from annotate.formats.table import Row, Table, as_text
from annotate.wording import counted

_ATTACHMENT = "attachment://"
_UNCHANGED = "UNCHANGED"


def read(table: Table, request: ReadOptions) -> Reading | None:
    if "eval" not in table.envelope:
        return None
    model = as_text(section(table.envelope, "eval", "its header").get("model"))
    samples = list(table.rows())
    has_epochs = any(sample.get("epoch", 1) != 1 for _, sample in samples)
    as_dialogue = request.task is not None and request.task.dialogue is not None
    parts = _score_parts(samples)
    rows: list[Row] = []
    labels: list[Label] = []
    origins, failed, invalidated = [], [], []
    for position, (place, sample) in enumerate(samples):
        if sample.get("invalidation"):
            invalidated.append(as_text(sample.get("id")))
            continue
        messages = _dialogue(sample, place)
        ending = _ending(sample, place)
        if ending == "filtered" and messages:
            last = messages.pop()["content"] if messages[-1]["role"] == "assistant" else ""
            messages.append({"role": "assistant", "content": reply_text(last, ending)})
        if not messages or messages[-1]["role"] != "assistant":
            failed.append(as_text(sample.get("id")))
            continue
        epoch = f"#{as_text(sample.get('epoch'))}" if has_epochs else ""
        content = {"prompt": as_prompt(messages[:-1]), "response": messages[-1]["content"]}
        labels += _labels(sample, len(rows), request, parts, place)
        origins.append(position)
        rows.append(
            {
                "item": as_text(sample.get("id")) + epoch,
                "model": request.columns.model or _answering_model(sample, model, place),
                **({"messages": messages} if as_dialogue else content),
                "ending": ending,
                "metadata": section(sample, "metadata", place),
                "hidden": {"target": sample["target"]} if sample.get("target") else None,
            }
        )
    if not rows:
        raise UserError("no sample in this Inspect log is valid and has a response.")
    if invalidated:
        table.warnings.append(
            f"Left out {counted(len(invalidated), 'invalidated sample')}, first {invalidated[0]!r}."
        )
    if failed:
        table.warnings.append(
            f"Left out {counted(len(failed), 'sample')} with no response, first {failed[0]!r}."
        )
    for ending, words in (("filtered", "blocked by a content filter"), ("truncated", "cut short")):
        if count := sum(row["ending"] == ending for row in rows):
            table.warnings.append(
                f"Kept {counted(count, 'response')} {words}, with the `ending` {ending!r}."
            )
    items = table.with_rows(rows, origins)
    return Reading("Inspect log", items, labels=label_frame(labels), judges_keep_to_scale=True)


def _answering_model(sample: Row, asked: str, place: str) -> str:
    """The one that a provider fell back on, if it did. A scorer's model may have had one too."""
    provider, _, name = asked.rpartition("/")
    own = section(section(sample, "output", place), "fallback", place)
    others = objects(sample.get("model_fallbacks"), "model_fallbacks", place)
    for fallback in [own] if own else others:
        if own or as_text(fallback.get("model")).rpartition("/")[2] == name:
            served = as_text(fallback.get("fallback_model"))
            return f"{provider}/{served}" if provider and "/" not in served else served
    return asked


def _ending(sample: Row, place: str) -> str | None:
    choices = objects(section(sample, "output", place).get("choices"), "choices", place)
    return ending_of(choices[0].get("stop_reason")) if choices else None


def _dialogue(sample: Row, place: str) -> list[dict[str, str]]:
    attachments = section(sample, "attachments", place)
    entries = _resolved(sample.get("messages") or [], attachments)
    messages = read_messages(entries, place)
    completion = section(sample, "output", place).get("completion")
    if completion and not any(message["role"] == "assistant" for message in messages):
        messages.append({"role": "assistant", "content": as_text(completion)})
    return messages


def _resolved(value: Any, attachments: Row) -> Any:
    """A log keeps long texts once, and refers to them."""
    if isinstance(value, dict):
        return {key: _resolved(entry, attachments) for key, entry in value.items()}
    if isinstance(value, list):
        return [_resolved(entry, attachments) for entry in value]
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments.get(value.removeprefix(_ATTACHMENT), value)
    return value


def _score_parts(samples: list[tuple[str, Row]]) -> dict[str, Row]:
    """For each scorer that gives several values at once: those values, unscored."""
    parts: dict[str, Row] = {}
    for place, sample in samples:
        scores = section(sample, "scores", place)
        for scorer in scores:
            if isinstance(value := section(scores, scorer, place).get("value"), dict):
                parts.setdefault(scorer, {}).update(dict.fromkeys(value))
    return parts


def _labels(
    sample: Row, row: int, request: ReadOptions, parts: dict[str, Row], place: str
) -> Iterator[Label]:
    task, scores = request.task, section(sample, "scores", place)
    for scorer in scores:
        # Scorers can measure different things: only the user can say that they answer the same.
        is_own_question = scorer in task.by_name if task else not request.columns.question
        for rater, kind, value, why in _versions(section(scores, scorer, place), scorer, place):
            value = parts.get(scorer) if value is None else value
            named = value if isinstance(value, dict) else {scorer if is_own_question else "": value}
            for question, answer in named.items():
                unscored = answer is None and kind == "judge"
                raw = "NaN" if unscored else None
                text = spelled_answer(answer)
                yield Label(
                    row,
                    question,
                    rater,
                    kind,
                    text,
                    place,
                    raw=raw,
                    invalid=unscored,
                    rationale=why or None,
                )


def _versions(score: Row, scorer: str, place: str) -> Iterator[tuple[str, str, Any, str]]:
    """The scorer's own value and explanation, and those of each person who edited it, as last left.

    An edited score's history has the original and each edit. One that a person added lacks the
    original, and so starts with a provenance or has one entry.
    """
    history = objects(score.get("history"), "history", place)
    if not history or (history[1:] and not history[0].get("provenance")):
        original, history = (history[0], history[1:]) if history else (score, [])
        yield scorer, "judge", original.get("value"), _explanation(original)
    edits = {
        as_text(section(edit, "provenance", place).get("author")) or "editor": edit
        for edit in history
        if edit.get("value") != _UNCHANGED
    }
    for author, edit in edits.items():
        yield author, "human", edit.get("value"), _explanation(edit)


def _explanation(score: Row) -> str:
    text = as_text(score.get("explanation"))
    return "" if text == _UNCHANGED else text
