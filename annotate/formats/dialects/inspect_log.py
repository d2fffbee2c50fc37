"""An Inspect log: each sample is a response or an agent's transcript, and each scorer a judge."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from annotate.errors import UserError
from annotate.formats.dialects.chats import FOR_TOOLS
from annotate.formats.endings import ending_of, reply_text
from annotate.formats.mapping.layouts import spelled_answer
from annotate.formats.mapping.messages import (
    Message,
    objects,
    prompt_and_response,
    read_messages,
    section,
)
from annotate.formats.reading import Label, Reading, ReadOptions, label_frame
from annotate.formats.table import Row, Table, as_text
from annotate.options import option
from annotate.tasks.dialogue import has_tools
from annotate.wording import counted, listing

_ATTACHMENT = "attachment://"
_UNCHANGED = "UNCHANGED"


def read(table: Table, request: ReadOptions) -> Reading | None:
    if "eval" not in table.envelope:
        return None
    model = as_text(section(table.envelope, "eval", "its header").get("model"))
    samples = list(table.rows())
    has_epochs = any(sample.get("epoch", 1) != 1 for _, sample in samples)
    task = request.task
    dialogues = [_dialogue(sample, place) for place, sample in samples]
    acts = any(map(has_tools, dialogues))
    as_dialogue = task.dialogue is not None if task else acts
    parts = _score_parts(samples)
    rows: list[Row] = []
    labels: list[Label] = []
    set_aside: dict[str, None] = {}
    origins, failed, invalidated = [], [], []
    for position, (place, sample) in enumerate(samples):
        if sample.get("invalidation"):
            invalidated.append(as_text(sample.get("id")))
            continue
        messages, ending = dialogues[position], _ending(sample, place)
        if ending == "filtered" and messages:
            last = messages.pop()["content"] if messages[-1]["role"] == "assistant" else ""
            messages.append({"role": "assistant", "content": reply_text(last, ending)})
        # An agent that a limit or an error stopped has acted all the same.
        texts = prompt_and_response(messages)
        if texts is None and not (as_dialogue and has_tools(messages)):
            failed.append(as_text(sample.get("id")))
            continue
        epoch = f"#{as_text(sample.get('epoch'))}" if has_epochs else ""
        content = dict(zip(("prompt", "response"), texts or (), strict=False))
        own = list(_labels(sample, len(rows), request, parts, place))
        scores = {}
        if task and task.is_about_calls and not request.columns.question:
            # A scorer that checks the outcome answers none of the task's questions.
            others = [label for label in own if label.question not in task.by_name]
            own = [label for label in own if label.question in task.by_name]
            scores = {f"score_{label.question}": label.value for label in others}
            set_aside |= dict.fromkeys(scores)
        labels += own
        origins.append(position)
        rows.append(
            {
                "item": as_text(sample.get("id")) + epoch,
                "model": request.columns.model or _answering_model(sample, model, place),
                **({"messages": messages} if as_dialogue else content),
                "ending": ending,
                "metadata": section(sample, "metadata", place) | scores,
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
    if set_aside:
        table.warnings.append(
            f"Kept {listing(set_aside)} as metadata, since the task has no question of that name. "
            f"If a scorer answers one, name it with {option('question')}."
        )
    for ending, words in (("filtered", "blocked by a content filter"), ("truncated", "cut short")):
        if count := sum(row["ending"] == ending for row in rows):
            table.warnings.append(
                f"Kept {counted(count, 'response')} {words}, with the `ending` {ending!r}."
            )
    items = table.with_rows(rows, origins)
    made_for = FOR_TOOLS if acts else None
    return Reading("Inspect log", items, made_for, label_frame(labels), judges_keep_to_scale=True)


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


def _dialogue(sample: Row, place: str) -> list[Message]:
    attachments = section(sample, "attachments", place)
    entries = _resolved(sample.get("messages") or [], attachments)
    messages = read_messages(entries, place)
    if unlisted := _unlisted_calls(sample, messages, place):
        messages = read_messages(_with_calls(messages, _resolved(unlisted, attachments)), place)
    completion = as_text(section(sample, "output", place).get("completion"))
    said = [message["content"] for message in messages if message["role"] == "assistant"]
    # An agent may hand in its answer through a tool.
    is_submitted = messages and messages[-1]["role"] == "tool_result" and completion not in said
    if completion and (is_submitted or not said):
        messages.append({"role": "assistant", "content": completion})
    return messages


def _unlisted_calls(sample: Row, messages: list[Message], place: str) -> list[Row]:
    """The calls that only a sample's events have: a sub-agent's, or trimmed from its history.

    Each gets `within`, the listed call during which it was made, or else `after`, the one before.
    """
    events = objects(sample.get("events"), "events", place)
    spans = {as_text(e.get("id")): e for e in events if e.get("event") == "span_begin"}
    listed = {message.get("call_id") for message in messages}
    call_of_span: dict[str, str] = {}
    found, latest = [], ""
    for event in (event for event in events if event.get("event") == "tool"):
        id_, span = as_text(event.get("id")), as_text(event.get("span_id"))
        around: list[str] = []
        while span in spans and span not in around:
            around.append(span)
            span = as_text(spans[span].get("parent_id"))
        if id_ in listed:
            latest = id_
            call_of_span[as_text(event.get("agent_span_id"))] = id_
            if around and spans[around[0]].get("type") == "tool":
                call_of_span[around[0]] = id_
        # The ReAct agent turns its `submit` into a message, and a scorer's calls are not its own.
        elif event.get("function") != "submit" and not any(
            spans[each].get("type") in ("scorers", "scorer") for each in around
        ):
            within = next((call_of_span[each] for each in around if each in call_of_span), "")
            found.append(event | {"within": within, "after": "" if within else latest})
    return found


def _with_calls(messages: list[Message], events: list[Row]) -> list[Row]:
    results = {m.get("call_id"): at for at, m in enumerate(messages) if m["role"] == "tool_result"}
    roles = [message["role"] for message in messages]
    start = next(
        (at for at, role in enumerate(roles) if role not in ("system", "user")), len(roles)
    )
    before: dict[int, list[Row]] = defaultdict(list)
    for event in events:
        if event["within"]:
            at = results.get(event["within"], len(messages))
        else:
            at = results.get(event["after"], len(messages) - 1) + 1 if event["after"] else start
        call = {key: event.get(key) for key in ("id", "function", "arguments")}
        outcome = {"tool_call_id": event.get("id"), "error": event.get("error")}
        before[at].append({"role": "assistant", "tool_calls": [call]})
        before[at].append({"role": "tool", "content": event.get("result") or "", **outcome})
    placed = [each for at, message in enumerate(messages) for each in (*before[at], message)]
    return placed + before[len(messages)]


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
        is_own_question = not request.columns.question
        if task:
            is_own_question = scorer in task.by_name or (task.is_about_calls and is_own_question)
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
