"""The judge that puts the task's own questions to a model."""

import json
from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import field_validator

from annotate.errors import UserError
from annotate.judges.examples import GoldExample, shown_with
from annotate.judges.labels import (
    key_span,
    probabilities,
    read_answer,
    spellings_of,
    stated_probabilities,
)
from annotate.judges.orders import in_both_orders, orders_of
from annotate.judges.prompt import (
    DEFAULT_INSTRUCTIONS,
    RATIONALE,
    REPLY_RULE,
    confidence_key,
    example_turns,
    slots_of,
    specimen_calls,
    step_messages,
    step_schema,
    system_prompt,
)
from annotate.judges.protocol import JudgeAnswer, JudgedItem
from annotate.judges.spec import JudgeDetails, JudgeSpec, short_hash
from annotate.llm.calls import Calls
from annotate.llm.models import Message, Model, count_characters
from annotate.llm.replies import Reply, UnitFailed, read_object
from annotate.runs.job import Expected
from annotate.studies.access import OpenStudy
from annotate.tasks import Form, Slot, Task

MAX_INSTRUCTION_CHARACTERS = 100_000


class ModelSpec(JudgeSpec):
    kind: Literal["model"] = "model"
    model: Model
    instructions: str = DEFAULT_INSTRUCTIONS
    logprobs: bool = False
    confidence: bool = False
    """It is asked to state how sure it is of each answer."""
    shots: int = 0
    """How many of `examples` a call shows."""
    examples: tuple[GoldExample, ...] = ()

    @field_validator("model")
    @classmethod
    def _repeatable(cls, model: Model) -> Model:
        return model.with_defaults(temperature=0.0)

    @field_validator("instructions")
    @classmethod
    def _within_limits(cls, instructions: str) -> str:
        return checked_instructions(instructions)

    @property
    def label(self) -> str:
        return self.called or self.model.label

    def identity(self) -> object:
        # One specimen cannot show what varies between items: their order, and what each is asked.
        shuffled = [shown.field for shown in self.task.show if shown.shuffle]
        needs = [question.only_with for question in self.task.questions]
        calls = specimen_calls(self.task, self.instructions, confidence=self.confidence)
        examples = [self._examples] if self.shots else []
        return [model_settings(self.model), self._rubric, calls, shuffled, needs, *examples]

    @property
    def released_hash(self) -> str:
        if self.shots or self.confidence:
            return ""
        return short_hash([model_settings(self.model), self._rubric, REPLY_RULE])

    def judge(self, study: OpenStudy | None = None) -> Self:
        return self

    def answer(self, item: JudgedItem, calls: Calls) -> JudgeAnswer:
        return in_both_orders(self.task, self._ask, item, calls)

    def _ask(self, item: JudgedItem, calls: Calls) -> JudgeAnswer:
        shots, prompt = self._shots(item), (self.task, item.form, self.instructions)
        return ask_judge(
            calls,
            self.model,
            *prompt,
            shots=shots,
            logprobs=self.logprobs,
            confidence=self.confidence,
        )

    def expected_calls(self, form: Form) -> list[Expected]:
        expected = []
        examples = count_characters(self._shots(JudgedItem({}, form)))
        for step in form.steps:
            names = [slot.question.name for slot in form.slots if slot.step == step]
            questions = [self.task.by_name[name] for name in dict.fromkeys(names)]
            rubric = len(system_prompt(self.task, questions, self.instructions))
            shown = sum(len(block.text) + 60 for block in form.blocks if block.step <= step)
            keys = len(names) * (2 if self.confidence else 1)
            asked = examples + 150 + 150 * keys
            expected.append(Expected(self.model, rubric + shown + asked, 80 + 10 * keys))
        return expected * orders_of(self.task)

    def first_call(self, item: JudgedItem) -> list[Message]:
        step = min(item.form.steps, default=0)
        return step_messages(
            self.task,
            item.form,
            step,
            self.instructions,
            {},
            self._shots(item),
            confidence=self.confidence,
        )

    def details(self) -> JudgeDetails:
        return JudgeDetails(
            model=self.model.name,
            label=self.label,
            parameters=self.model.model_dump(include={"temperature", "max_tokens"}),
            instructions=self.instructions,
            prompt=self._rubric,
            tuned=bool(self.shots),
        )

    def definition(self) -> dict[str, Any]:
        keys = {"name": self.label} | model_keys(self.model) | {"instructions": self.instructions}
        extras = {
            "logprobs": self.logprobs,
            "confidence": self.confidence,
            "examples": self.shots and self._examples,
        }
        return keys | {key: value for key, value in extras.items() if value}

    def _shots(self, item: JudgedItem) -> list[Message]:
        turns: list[Message] = []
        for number, example in enumerate(shown_with(item, self.examples, self.shots)):
            form = example.item(self.task).form
            # A dialogue that is revealed has a call for each step, so examples take them in turn.
            step = form.steps[-1 - number % len(form.steps)]
            turns += example_turns(self.task, form, step, example.by_slot(form))
        return turns

    @property
    def _examples(self) -> dict[str, Any]:
        return {"count": self.shots, "drawn": [e.model_dump(mode="json") for e in self.examples]}

    @property
    def _rubric(self) -> str:
        return system_prompt(self.task, self.task.questions, self.instructions)


def checked_instructions(instructions: str) -> str:
    if not 0 < len(instructions.strip()) <= MAX_INSTRUCTION_CHARACTERS:
        raise UserError(
            f"A judge's instructions need from 1 to {MAX_INSTRUCTION_CHARACTERS:,} characters."
        )
    return instructions.strip()


def model_settings(model: Model) -> dict[str, object]:
    """What of a model decides its answers."""
    return model.model_dump(include={"name", "api_base", "temperature", "max_tokens"})


def model_keys(model: Model) -> dict[str, Any]:
    """As a judge file has them."""
    settings = {"api_base", "key_env", "temperature", "max_tokens"}
    return {"model": model.name} | model.model_dump(include=settings, exclude_defaults=True)


def ask_judge(
    calls: Calls,
    model: Model,
    task: Task,
    form: Form,
    instructions: str,
    *,
    shots: Sequence[Message] = (),
    logprobs: bool = False,
    confidence: bool = False,
) -> JudgeAnswer:
    """One call for each step, so that a revealed dialogue is judged without hindsight."""
    answer = JudgeAnswer()
    judged = "\n".join(block.text for block in form.blocks)
    for step in form.steps:
        slots = slots_of(form, step)
        messages = step_messages(
            task, form, step, instructions, answer.valid, shots, confidence=confidence
        )
        schema = step_schema(slots, confidence=confidence)
        try:
            whole = calls.chat(f"step-{step}", model, messages, schema, logprobs=logprobs)
            _read_step(answer, slots, read_object(whole.complete_text(), judged), whole, confidence)
        except UnitFailed as failure:
            answer.fail(slots, failure)
    return answer


def _read_step(
    answer: JudgeAnswer, slots: list[Slot], reply: dict[str, Any], whole: Reply, confidence: bool
) -> None:
    if isinstance(rationale := reply.get(RATIONALE), str) and rationale.strip():
        answer.rationales.append(rationale.strip())
    names = [slot.question.name for slot in slots]
    for slot in slots:
        name = slot.question.name
        # A model that is not held to the schema may use the question's name for its key.
        by_name = reply.get(name) if names.count(name) == 1 and name != RATIONALE else None
        given = reply.get(slot.id, by_name)
        is_left_out = given in (None, "") and not slot.question.required
        if is_left_out or not slot.is_asked(answer.valid):
            continue
        answer.answers[slot.id] = value = read_answer(slot, given)
        if value is None:
            message = f"{json.dumps(given)[:80]} is not an answer to {name}."
            answer.failures.append(UnitFailed(message, "unparsable", whole.text))
        elif confidence:
            stated = reply.get(confidence_key(slot.id if slot.id in reply else name))
            if chances := stated_probabilities(slot, value, stated):
                answer.probabilities[slot.id] = chances
        elif whole.logprobs:
            span = key_span(whole.text, slot.id if slot.id in reply else name)
            if chances := probabilities(whole, span, spellings_of(slot), value):
                answer.probabilities[slot.id] = chances
