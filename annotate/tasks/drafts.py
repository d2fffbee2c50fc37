"""A task while it is being written: free to be wrong, and aware of where its options came from."""

import re
import secrets
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self

from pydantic import ValidationError

from annotate.errors import UserError
from annotate.tasks.content import Content
from annotate.tasks.keys import PlacedError
from annotate.tasks.model import Task
from annotate.tasks.options import as_number
from annotate.tasks.questions import Question, question_types
from annotate.wording import in_words

CONDITIONS = ("when", "preselect")
_BY_TYPE = ("level", "entries", "preselect", "prefill")
_LISTS = {"questions": "Question", "options": "option", "show": "Text"}
_EXAMPLES: dict[str, Any] = {
    "text": "An item's text shows here.",
    "parts": {"first": "One part of the item.", "second": "Another part."},
    "list": ["One entry", "Another entry"],
    "dialogue": [
        {"role": "user", "content": "A user's turn."},
        {"role": "assistant", "content": "The assistant's reply."},
    ],
}
_AGENT_EXAMPLE = [
    {"role": "user", "content": "A user's request."},
    {"role": "reasoning", "content": "The agent's reasoning."},
    {"role": "tool_call", "content": '{"argument": "Its value"}', "tool": "a_tool"},
    {"role": "tool_result", "content": "What the tool gave back."},
    {"role": "assistant", "content": "The agent's final message."},
]


class DraftError(UserError):
    """A mistake in a draft, and the control that has it."""

    def __init__(self, where: str, what: str, entry: str = "", key: str = "") -> None:
        super().__init__(f"{where}: {what}." if where else f"{what}.")
        self.what, self.entry, self.key = what, entry, key
        """What is wrong, the id of its `DraftEntry` (none for the whole task), and its key."""


@dataclass(eq=False)
class DraftEntry:
    """Something in a list of the draft. Its id lasts through any change to its keys."""

    keys: dict[str, Any]
    id: str = field(default_factory=lambda: secrets.token_hex(4))


@dataclass(eq=False)
class OptionDraft(DraftEntry):
    was: list[str] = field(default_factory=list)
    """The values of the first task that become this option."""

    @property
    def value(self) -> str:
        return str(self.keys.get("value", "").strip() or slug(self.keys.get("label", "")))


@dataclass(eq=False)
class QuestionDraft(DraftEntry):
    """A condition in its keys is a question's id, and the ids of some of that one's options."""

    options: list[OptionDraft] = field(default_factory=list)
    is_new: bool = True

    @property
    def name(self) -> str:
        return str(self.keys.get("name", "").strip() or slug(self.keys.get("text", "")))

    @property
    def kind(self) -> type[Question]:
        return question_types()[self.keys["type"]]

    def add_option(self) -> None:
        numbers = [as_number(option.value) for option in self.options]
        numeric = self.kind.default_level != "nominal" and None not in numbers
        following = f"{max(filter(None, numbers), default=0) + 1:g}"
        self.options.append(OptionDraft({"value": following if numeric else ""}))

    def set_type(self, name: str) -> None:
        self.keys["type"] = name
        self.keys["level"] = self.kind.default_level
        if usual := self.kind.usual_options:
            self.options = [OptionDraft(option.model_dump(mode="json")) for option in usual]
        if self.keys["level"] != "nominal":
            for number, option in enumerate(self.options, 1):
                if as_number(option.value) is None:
                    label = option.keys.get("label") or option.value
                    option.keys |= {"value": str(number), "label": label}


@dataclass
class TaskDraft:
    keys: dict[str, Any]
    show: list[DraftEntry]
    questions: list[QuestionDraft]

    @classmethod
    def blank(cls) -> Self:
        shown = [DraftEntry({"field": name, "type": "text"}) for name in ("prompt", "response")]
        draft = cls({"name": "my-task"}, shown, [])
        draft.add_question()
        return draft

    @classmethod
    def of(cls, task: Task) -> Self:
        keys = task.model_dump(mode="json")
        questions: dict[str, QuestionDraft] = {}
        for own in keys.pop("questions"):
            options = [OptionDraft(each, was=[each["value"]]) for each in own.pop("options")]
            for name in (name for name in CONDITIONS if own[name]):
                other = questions[own[name]["question"]]
                ids = {option.value: option.id for option in other.options}
                own[name] = {"question": other.id, "is": [ids[each] for each in own[name]["is"]]}
            questions[own["name"]] = QuestionDraft(own, options=options, is_new=False)
        return cls(keys, [DraftEntry(each) for each in keys.pop("show")], [*questions.values()])

    def add_question(self) -> None:
        options = [OptionDraft({"label": label}) for label in ("Yes", "No")]
        self.questions.append(QuestionDraft({"type": "choice", "text": ""}, options=options))

    def merge(self, question: QuestionDraft, option: OptionDraft, into: OptionDraft) -> None:
        pair = [each for each in question.options if each in (option, into)]
        into.keys |= {"value": into.value, **joined_wording([each.keys for each in pair])}
        into.was += option.was
        question.options.remove(option)
        for condition in (q.keys.get(name) for q in self.questions for name in CONDITIONS):
            if condition:
                ids = (into.id if each == option.id else each for each in condition["is"])
                condition["is"] = [*dict.fromkeys(ids)]

    def relabel(self) -> dict[str, str]:
        """What each merged or renamed option of the first task became, by `question:value`."""
        return {
            f"{question.name}:{old}": option.value
            for question in self.questions
            if "options" in question.kind.takes
            for option in question.options
            for old in option.was
            if old != option.value
        }

    def task(self) -> Task:
        """Build the task, or raise a `DraftError` for its first mistake."""
        keys = {**self.keys, "show": [each.keys for each in self.show]}
        keys["questions"] = [self._keys_of(question) for question in self.questions]
        try:
            return Task.model_validate(keys)
        except ValidationError as invalid:
            raise _explain(invalid, self) from None

    def _keys_of(self, question: QuestionDraft) -> dict[str, Any]:
        takes = question.kind.takes
        keys = {k: v for k, v in question.keys.items() if k in takes or k not in _BY_TYPE}
        keys = {k: v for k, v in keys.items() if k in question.kind.model_fields}
        options = [{**option.keys, "value": option.value} for option in question.options]
        for name in (name for name in CONDITIONS if keys.get(name)):
            keys[name] = self._condition(question, keys[name])
        return keys | {"name": question.name, "options": options if "options" in takes else []}

    def _condition(self, question: QuestionDraft, condition: dict[str, Any]) -> dict[str, Any]:
        other = next((each for each in self.questions if each.id == condition["question"]), None)
        values = [
            o.value for id_ in condition["is"] for o in getattr(other, "options", ()) if o.id == id_
        ]
        if other is None or not values:
            raise DraftError(
                f"Question {self.questions.index(question) + 1}",
                "it depends on an answer to another. Choose that question and answer, or have it "
                "always asked",
                question.id,
            )
        return {"question": other.name, "is": values}


def joined_wording(options: list[dict[str, Any]]) -> dict[str, Any]:
    """An option that takes in others has the wording of them all, since people must read it."""

    def given(key: str) -> list[str]:
        return [*dict.fromkeys(each[key] for each in options if each.get(key))]

    return {
        "label": in_words(labels, "or") if (labels := given("label")) else "",
        "description": " Or: ".join(given("description")),
        "example": " Or: ".join(given("example")),
        "aliases": [alias for each in options for alias in each.get("aliases", ())],
    }


def slug(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", text.casefold())[:5])


def example_content(task: Task) -> Content:
    """Stands in for an item, where there is none to show."""
    needed = dict.fromkeys((name for question in task.questions for name in question.needs), True)
    examples = _EXAMPLES | ({"dialogue": _AGENT_EXAMPLE} if task.is_about_calls else {})
    return needed | {shown.field: examples[shown.type] for shown in task.show}


def _explain(invalid: ValidationError, draft: TaskDraft) -> DraftError:
    error = next((e for e in invalid.errors() if e["type"] != "too_short"), None)
    if error is None:
        return DraftError("", "A task needs at least one question")
    place, message = error["loc"], error["msg"].lower()
    if isinstance(cause := error.get("ctx", {}).get("error"), PlacedError):
        place, message = (*place, *cause.place), str(cause)
    elif error["type"] == "string_too_short":
        what = "name" if len(place) == 1 or "field" in place else "wording"
        message = f"fill in its {'label' if 'options' in place else what}"
    where, owner = [], draft
    for name, at in pairwise(place):
        if name in _LISTS and isinstance(at, int):
            where.append(f"{_LISTS[str(name)]} {at + 1}")
            owner = getattr(owner, str(name))[at]
    key = str(place[-1]) if place else ""
    return DraftError(", ".join(where) or "The task", message, getattr(owner, "id", ""), key)
