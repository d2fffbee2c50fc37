"""The judge that sends an exact template, and adds nothing to it."""

import json
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from annotate.errors import UserError
from annotate.judges.examples import GoldExample, shown_with
from annotate.judges.files.keys import AnswerRule, Examples, Turn
from annotate.judges.files.placeholders import (
    GUIDELINES,
    PART,
    check_names,
    fill,
    sentences_name,
    texts_for,
)
from annotate.judges.files.reading import find, label_of
from annotate.judges.model import model_keys, model_settings
from annotate.judges.orders import in_both_orders, orders_of
from annotate.judges.protocol import JudgeAnswer, JudgedItem
from annotate.judges.spec import JudgeDetails, JudgeSpec
from annotate.llm.calls import Calls
from annotate.llm.models import Message, Model, count_characters
from annotate.llm.prompting import assistant
from annotate.llm.replies import Reply, UnitFailed
from annotate.runs.job import Expected
from annotate.studies.access import OpenStudy
from annotate.tasks import Form, Question, Slot
from annotate.tasks.dialogue import stops_of
from annotate.tasks.options import fold
from annotate.tasks.shown import TURN_ROLES
from annotate.wording import listing

LIKELY_REPLY_TOKENS = 100


class TemplateSpec(JudgeSpec):
    kind: Literal["template"] = "template"
    model: Model
    turns: tuple[Turn, ...]
    fields: dict[str, str] = Field(default_factory=dict)
    keep: tuple[str, ...] = ()
    readings: tuple[AnswerRule, ...]
    """Each names its question."""
    logprobs: bool = True
    examples: Examples = Examples(count=0)

    @field_validator("model")
    @classmethod
    def _repeatable(cls, model: Model) -> Model:
        return model.with_defaults(temperature=0.0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for reading in self.readings:
            self._check_reading(reading)
        if len(self._readings) < len(self.readings):
            raise UserError("Two entries of `answer` are about the same question.")
        if self.examples.count and self.turns[-1].role != "user":
            raise UserError("Examples are earlier turns, so the last message must be the user's.")
        for example in self.examples.drawn:
            for slots in self._groups(example.item(self.task).form):
                self._example_reply(example, slots)
        return self

    def _check_reading(self, reading: AnswerRule) -> None:
        question = self.task.by_name.get(reading.question)
        if question is None:
            raise UserError(
                f"The judge answers {reading.question!r}, and the task {self.task.name!r} has no "
                f"such question. It has {listing(list(self.task.by_name))}."
            )
        for label in (*reading.map.values(), *reading.ranges):
            if label_of(question, label) is None:
                raise UserError(
                    f"The judge gives the label {label!r}, which {question.name!r} lacks. "
                    f"It has {listing(question.values)}."
                )
        if reading.confidence and not question.picks_one_option:
            raise UserError(
                f"{question.name!r} does not take one label from a scale, so a confidence has no "
                "meaning for it. Leave out `confidence`."
            )
        if question.when and question.when.question not in self._readings:
            raise UserError(
                f"{question.name!r} is asked only after some answers to "
                f"{question.when.question!r}, so the judge must answer that too."
            )
        if question.marks_sentences:
            if (listed := sentences_name(question.name)) not in self._used:
                raise UserError(
                    f"{question.name!r} is answered with the numbers of sentences. "
                    f"Put {{{listed}}} where the prompt lists them."
                )
            return
        is_last_shown = TURN_ROLES.get(question.per or "") in stops_of(self.task)
        if question.per and not is_last_shown and PART not in self._used:
            raise UserError(
                f"{question.name!r} is asked about each part of an item. "
                f"Put {{{PART}}} where the prompt shows the part to rate."
            )
        if not question.per and not self._used - {PART, GUIDELINES}:
            raise UserError(f"{question.name!r} is about the whole item, so {{{PART}}} is empty.")

    @property
    def label(self) -> str:
        return self.called or self.model.label

    def identity(self) -> object:
        keys = {key: value for key, value in self._own_keys().items() if key != "logprobs"}
        # How the task words its questions reaches no template, but how it shows an item does.
        layout = [
            [
                shown.field,
                shown.type,
                shown.shuffle,
                shown.reveal,
                shown.heading * (shown.type == "parts"),
                *["reasoning"] * shown.reasoning,
            ]
            for shown in self.task.show
        ]
        guidelines = self.task.guidelines if GUIDELINES in self._used else ""
        return [model_settings(self.model), keys, layout, guidelines]

    def judge(self, study: OpenStudy | None = None) -> Self:
        return self

    def asks(self, question: Question) -> bool:
        return question.name in self._readings

    def answer(self, item: JudgedItem, calls: Calls) -> JudgeAnswer:
        return in_both_orders(self.task, self._ask, item, calls)

    def _ask(self, item: JudgedItem, calls: Calls) -> JudgeAnswer:
        answer = JudgeAnswer()
        judged = "\n".join(block.text for block in item.form.blocks)
        for slots in self._groups(item.form):
            if not any(slot.is_asked(answer.valid) for slot in slots):
                continue
            messages = self._messages(item, slots[0])
            try:
                reply = calls.chat(slots[0].id, self.model, messages, logprobs=self.logprobs)
            except UnitFailed as failure:
                answer.fail(slots, failure)
                continue
            for slot in slots:
                self._read(answer, slot, reply, judged)
            if reply.text and any(slot.id in answer.valid for slot in slots):
                answer.rationales.append(reply.text)
        return answer

    def expected_calls(self, form: Form) -> list[Expected]:
        item = JudgedItem({}, form)
        sizes = (count_characters(self._messages(item, slots[0])) for slots in self._groups(form))
        return [Expected(self.model, size, LIKELY_REPLY_TOKENS) for size in sizes] * orders_of(
            self.task
        )

    def first_call(self, item: JudgedItem) -> list[Message]:
        groups = self._groups(item.form)
        return self._messages(item, groups[0][0]) if groups else []

    def details(self) -> JudgeDetails:
        turns = (f"[{turn.role}]\n{turn.content}" for turn in self.turns)
        prompt = self.turns[0].content if self._is_one_message else "\n\n".join(turns)
        return JudgeDetails(
            model=self.model.name,
            label=self.label,
            parameters=self.model.model_dump(include={"temperature", "max_tokens"}),
            instructions=prompt,
            prompt=prompt,
            tuned=bool(self.examples.count),
        )

    def definition(self) -> dict[str, Any]:
        return {"name": self.label} | model_keys(self.model) | self._own_keys()

    def _own_keys(self) -> dict[str, Any]:
        keys = self.model_dump(mode="json", exclude_defaults=True, exclude={"task", "model"})
        prompt = (
            {"template": self.turns[0].content}
            if self._is_one_message
            else {"messages": keys["turns"]}
        )
        others = {
            key: keys[key] for key in ("fields", "keep", "logprobs", "examples") if key in keys
        }
        readings = keys["readings"]
        return prompt | {"answer": readings if len(readings) > 1 else readings[0]} | others

    @property
    def _is_one_message(self) -> bool:
        return [turn.role for turn in self.turns] == ["user"]

    @cached_property
    def _used(self) -> set[str]:
        return check_names([t.content for t in self.turns], self.task, self.fields, self.keep)

    @cached_property
    def _readings(self) -> dict[str, AnswerRule]:
        return {reading.question: reading for reading in self.readings}

    def _groups(self, form: Form) -> list[list[Slot]]:
        """The slots of each call: one call for the whole item, or for each of its parts."""
        groups: dict[str, list[Slot]] = {}
        for slot in form.slots:
            if self.asks(slot.question):
                groups.setdefault(slot.block.id if slot.block else "", []).append(slot)
        return list(groups.values())

    def _messages(self, item: JudgedItem, slot: Slot) -> list[Message]:
        own = self._filled(item.form, slot)
        opening = next((at for at, turn in enumerate(own) if turn["role"] != "system"), 0)
        shots: list[Message] = []
        examples = shown_with(item, self.examples.drawn, self.examples.count)
        for number, example in enumerate(examples):
            form = example.item(self.task).form
            alike = [g for g in self._groups(form) if g[0].question.per == slot.question.per]
            if alike:
                slots = alike[number % len(alike)]
                shots += self._filled(form, slots[0])[opening:]
                shots.append(assistant(self._example_reply(example, slots)))
        return [*own[:opening], *shots, *own[opening:]]

    def _filled(self, form: Form, slot: Slot) -> list[Message]:
        texts = texts_for(self.task, form, slot)
        texts |= {name: texts[field] for name, field in self.fields.items()}
        texts = {name: text for name, text in texts.items() if name not in self.keep}
        return [{"role": turn.role, "content": fill(turn.content, texts)} for turn in self.turns]

    def _read(self, answer: JudgeAnswer, slot: Slot, reply: Reply, judged: str) -> None:
        if not slot.is_asked(answer.valid):
            return
        reading, may_be_cut = self._readings[slot.question.name], self.model.max_tokens is not None
        try:
            found = find(reading, slot, reply, judged, may_be_cut)
        except UnitFailed as failure:
            answer.answers[slot.id] = None
            answer.failures.append(failure)
        else:
            answer.answers[slot.id] = found.value
            if found.probabilities:
                answer.probabilities[slot.id] = found.probabilities

    def _example_reply(self, example: GoldExample, slots: list[Slot]) -> str:
        """Its gold as the judge should write it, which is checked by reading it back."""
        gold = {s.id: example.answers.get(s.question.name, {}).get(s.part) for s in slots}
        known = [(s, self._readings[s.question.name], v) for s in slots if (v := gold[s.id])]
        written = {s.question.name: writing_of(r, s.question, v) or "" for s, r, v in known}
        first = next(iter(written.values()), "")
        if self.examples.reply:
            text = fill(self.examples.reply, written | {"answer": first})
        elif all(reading.key for _, reading, _ in known):
            text = json.dumps({reading.key: written[reading.question] for _, reading, _ in known})
        else:
            text = first
        for slot, reading, value in known:
            try:
                is_read = find(reading, slot, Reply(text), "", False).value == value
            except UnitFailed:
                is_read = False
            if not is_read:
                raise UserError(
                    f"An example's answer would be written {text!r}, which the judge's own "
                    f"`answer` does not read as {value!r}. Say how to write one, as in "
                    "`examples: {count: 4, reply: 'Rating: {answer}'}`."
                )
        return text


def writing_of(reading: AnswerRule, question: Question, value: str) -> str | None:
    """What the judge writes to mean `value`. None if nothing that it can write does."""
    if not (reading.map or reading.ranges):
        return value
    middles = {
        fold(str((low + high) // 2 if high - low > 1 else (low + high) / 2)): label
        for label, (low, high) in reading.ranges.items()
    }
    meanings = (reading.map or middles).items()
    return next((text for text, label in meanings if label_of(question, label) == value), None)
