"""The judge that puts the task's own questions to a model."""

import json
from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from annotate.errors import UserError
from annotate.judges import criteria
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
from annotate.options import option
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
    # Left out where it is off, so that a stopped run still has the parameters that it stored.
    per_criterion: bool = Field(default=False, exclude_if=lambda on: not on)
    """Each entry of a checklist gets a call of its own."""

    @field_validator("model")
    @classmethod
    def _repeatable(cls, model: Model) -> Model:
        return model.with_defaults(temperature=0.0)

    @field_validator("instructions")
    @classmethod
    def _within_limits(cls, instructions: str) -> str:
        return checked_instructions(instructions)

    @model_validator(mode="after")
    def _has_criteria(self) -> Self:
        if self.per_criterion and not any(question.entries for question in self.task.questions):
            raise UserError(
                f"The task {self.task.name!r} has no checklist, so there are no criteria to ask "
                f"about one at a time. Leave out {option('per_criterion')}."
            )
        return self

    @property
    def label(self) -> str:
        return self.called or self.model.label

    def identity(self) -> object:
        # One specimen cannot show what varies between items: their order, and what each is asked.
        shuffled = [shown.field for shown in self.task.show if shown.shuffle]
        needs = [question.only_with for question in self.task.questions]
        calls = specimen_calls(self.task, self.instructions, confidence=self.confidence)
        examples = [self._examples] if self.shots else []
        singly = [self._specimen_entries()] if self.per_criterion else []
        return [
            model_settings(self.model),
            self._rubric,
            calls,
            shuffled,
            needs,
            *examples,
            *singly,
        ]

    @property
    def released_hash(self) -> str:
        if self.shots or self.confidence or self.per_criterion:
            return ""
        return short_hash([model_settings(self.model), self._rubric, REPLY_RULE])

    def judge(self, study: OpenStudy | None = None) -> Self:
        return self

    def answer(self, item: JudgedItem, calls: Calls) -> JudgeAnswer:
        return in_both_orders(self.task, self._ask, item, calls)

    def _ask(self, item: JudgedItem, calls: Calls) -> JudgeAnswer:
        answer = ask_judge(
            calls,
            self.model,
            self.task,
            self._together(item.form),
            self.instructions,
            shots=self._shots(item),
            logprobs=self.logprobs,
            confidence=self.confidence,
        )
        for slot in self._singly(item.form):
            if slot.is_asked(answer.valid):
                self._ask_each_entry(item, slot, calls, answer)
        return answer

    def _ask_each_entry(
        self, item: JudgedItem, slot: Slot, calls: Calls, answer: JudgeAnswer
    ) -> None:
        """An entry without an answer is not unmet: it makes the whole checklist invalid."""
        said: dict[str, str] = {}
        shots = self._entry_shots(item)
        for number, form in criteria.entry_forms(item.form, slot).items():
            own_calls = calls.under(f"{slot.id} entry {number}")
            own = ask_judge(own_calls, self.model, self.task, form, self.instructions, shots=shots)
            answer.rationales += [f"{number}. {rationale}" for rationale in own.rationales]
            if slot.id not in own.valid:
                answer.answers[slot.id] = None
                answer.failures += own.failures
                return
            said[number] = own.valid[slot.id]
        answer.answers[slot.id] = criteria.ticked(said)

    def _together(self, form: Form) -> Form:
        return criteria.without_checklists(form) if self.per_criterion else form

    def _singly(self, form: Form) -> list[Slot]:
        return criteria.checklists(form) if self.per_criterion else []

    def _entry_forms(self, form: Form) -> list[Form]:
        return [f for slot in self._singly(form) for f in criteria.entry_forms(form, slot).values()]

    def _specimen_entries(self) -> list[list[Message]]:
        """What is said around one entry, which `specimen_calls` does not cover."""
        lists = {
            question.entries: ["entry"] for question in self.task.questions if question.entries
        }
        slots = [
            Slot("q0", question, question.options_for(lists, (), None), None)
            for question in self.task.questions
            if question.entries
        ]
        forms = self._entry_forms(Form((), tuple(slots)))
        return [step_messages(self.task, form, 0, self.instructions, {}) for form in forms]

    def expected_calls(self, form: Form) -> list[Expected]:
        item = JudgedItem({}, form)
        expected = self._expected(self._together(form), self._shots(item), self.confidence)
        shots = self._entry_shots(item)
        for single in self._entry_forms(form):
            expected += self._expected(single, shots, confidence=False)
        return expected * orders_of(self.task)

    def _expected(self, form: Form, shots: list[Message], confidence: bool) -> list[Expected]:
        expected = []
        examples = count_characters(shots)
        for step in form.steps:
            slots = slots_of(form, step)
            questions = list({slot.question.name: slot.question for slot in slots}.values())
            rubric = len(system_prompt(self.task, questions, self.instructions))
            shown = sum(len(block.text) + 60 for block in form.blocks if block.step <= step)
            keys = len(slots) * (2 if confidence else 1)
            asked = examples + 150 + 150 * keys
            expected.append(Expected(self.model, rubric + shown + asked, 80 + 10 * keys))
        return expected

    def first_call(self, item: JudgedItem) -> list[Message]:
        form, shots = self._together(item.form), self._shots(item)
        if not form.slots and (singles := self._entry_forms(item.form)):
            form, shots = singles[0], self._entry_shots(item)
        step = min(form.steps, default=0)
        return step_messages(
            self.task, form, step, self.instructions, {}, shots, confidence=self.confidence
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
            "per_criterion": self.per_criterion,
            "examples": self.shots and self._examples,
        }
        return keys | {key: value for key, value in extras.items() if value}

    def _shots(self, item: JudgedItem) -> list[Message]:
        turns: list[Message] = []
        for number, example in enumerate(shown_with(item, self.examples, self.shots)):
            form = self._together(example.item(self.task).form)
            if not form.slots:
                continue
            # A dialogue that is revealed has a call for each step, so examples take them in turn.
            step = form.steps[-1 - number % len(form.steps)]
            turns += example_turns(self.task, form, step, example.by_slot(form))
        return turns

    def _entry_shots(self, item: JudgedItem) -> list[Message]:
        turns: list[Message] = []
        shown = shown_with(item, self.examples, self.shots) if self.per_criterion else ()
        for number, example in enumerate(shown):
            whole = example.item(self.task).form
            form, gold = criteria.example_entry(whole, example.by_slot(whole), number)
            turns += example_turns(self.task, form, form.steps[0], gold) if gold else []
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
    too_long: UnitFailed | None = None
    for step in form.steps:
        slots = slots_of(form, step)
        if too_long:  # Each later prompt holds that one's text.
            answer.fail(slots, too_long)
            continue
        messages = step_messages(
            task, form, step, instructions, answer.valid, shots, confidence=confidence
        )
        schema = step_schema(slots, confidence=confidence)
        try:
            whole = calls.chat(f"step-{step}", model, messages, schema, logprobs=logprobs)
            _read_step(answer, slots, read_object(whole.complete_text(), judged), whole, confidence)
        except UnitFailed as failure:
            answer.fail(slots, failure)
            too_long = failure if failure.cause == "too_long" else None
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
