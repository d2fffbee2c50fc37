"""A judge as a Python function, with no database."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from annotate.errors import UserError
from annotate.formats.mapping.fields import switches
from annotate.judges.audited import Audited
from annotate.judges.files.building import Builder
from annotate.judges.files.keys import AnswerRule, JudgeFile
from annotate.judges.files.placeholders import GUIDELINES, names_in
from annotate.judges.items import judge_form
from annotate.judges.protocol import JudgeAnswer, JudgedItem
from annotate.judges.spec import JudgeSpec
from annotate.llm.calls import Calls
from annotate.llm.limits import Gate, Limits
from annotate.llm.replies import SERVER_CAUSES, RunStopped
from annotate.stats.audit.stress import label_for
from annotate.tasks import Question, Task, builtin_names, check_content, load_task
from annotate.tasks.loading import tasks_known_by_answers
from annotate.tasks.questions.checklist import entries_of
from annotate.wording import listing


class Judgement(dict[str, str | None]):
    """Each answer by its question, or by `question.part`. None is an invalid answer."""

    def __init__(self, spec: JudgeSpec, item: JudgedItem, answer: JudgeAnswer) -> None:
        slots = item.form.slots
        names = {s.id: s.question.name + (f".{s.part}" if s.part else "") for s in slots}
        super().__init__({names[slot]: value for slot, value in answer.answers.items()})
        self.probabilities = {names[slot]: each for slot, each in answer.probabilities.items()}
        self.rationale = "\n".join(answer.rationales)
        self.failure = " ".join(dict.fromkeys(map(str, answer.failures)))
        """Why an answer is invalid. Empty where none is."""
        self.raw = "\n".join(dict.fromkeys(failure.raw for failure in answer.failures))
        """What the model wrote, where an answer is invalid."""
        self.scores = {"invalid": float(None in self.values())}
        """Numbers to average over items, under the same keys for each. NaN is no valid answer."""
        for question in filter(spec.asks, spec.task.questions):
            if not question.per:
                self.scores |= _scores(question, self.get(question.name), item.content)

    @property
    def value(self) -> str | None:
        """The answer to the first question."""
        return next(iter(self.values()), None)


def _scores(question: Question, value: str | None, content: Mapping[str, Any]) -> dict[str, float]:
    """A scale's number, a checklist's share of its points, and 0 or 1 for each label."""
    name = question.name
    if question.entries:
        points = [entry.points for entry in entries_of(content.get(question.entries))]
        most = sum(each for each in points if each > 0)
        if value is None or not most:
            return {name: math.nan}
        return {name: sum(points[int(number) - 1] for number in question.picks(value)) / most}
    labels = [f"{name}={label}" for label in question.values]
    scale = [name] if question.level != "nominal" and question.numbers else []
    if value is None or not labels:
        return dict.fromkeys([*scale, *labels], math.nan)
    picked = question.picks(value) if question.is_set else [label_for(question, value)]
    shares = {f"{name}={label}": float(label in picked) for label in question.values}
    return {key: float(value) for key in scale} | shares


class LoadedJudge:
    """Call it with an item's fields. Several threads may do so at once."""

    def __init__(self, spec: JudgeSpec, limits: Limits, audited: Sequence[Audited] = ()) -> None:
        self.spec, self._judge = spec, spec.judge()
        self.audited = tuple(audited)
        """The audits in its file that were of this very judge."""
        self._gate = Gate(limits, spent=lambda: 0.0, share=lambda: 1.0)

    @property
    def name(self) -> str:
        return self.spec.name

    def __call__(self, /, **fields: Any) -> Judgement:
        """Raises UserError where the server gave no reply, which is no judgement of the item."""
        return self.rate(fields)

    def rate(self, fields: dict[str, Any], key: str = "", cluster: str = "") -> Judgement:
        """As a study would ask: `key` seeds any shuffle, and no example of `cluster` is shown."""
        task = self.spec.task
        shown = [each.field for each in task.show] + switches(task)
        if unknown := [name for name in fields if name not in shown]:
            raise UserError(f"{self.name} reads {listing(shown)}, and no {unknown[0]!r}.")
        check_content(task, fields, self.name)
        item = JudgedItem(
            fields, judge_form(task, key or repr(sorted(fields.items())), fields), key, cluster
        )
        calls = Calls(lambda _, request: self._gate.call(request, _ignore), {}, _ignore)
        try:
            answer = self._judge.answer(item, calls)
        except RunStopped as stop:
            raise UserError(str(stop)) from None
        for failure in answer.failures:
            if failure.cause in SERVER_CAUSES:
                raise UserError(f"{self.name} got no reply: {failure}")
        return Judgement(self.spec, item, answer)

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{shown.field}=...' for shown in self.spec.task.show)})"


def standalone_spec(file: JudgeFile, task: Task | str | Path | None, folder: Path) -> JudgeSpec:
    """`folder` is the file's, where a task that it names by a relative path is."""
    if task is None and isinstance(file.task, str) and file.task not in builtin_names():
        task = folder / file.task
    if task is None and file.task == "response":
        task = _as_first_worded(load_task("response"))
    task = task or file.task or _implied_task(file)
    return Builder(task if isinstance(task, Task) else load_task(task)).build(file)


def _as_first_worded(task: Task) -> Task:
    """Release 0.2.0 saved only this task's name, and its wording then is part of the judge."""
    now, then = "A *Refusal* or a *Safer task* gets 3 (*Mostly*)", "A refusal or a reframing gets 3"
    return task.model_copy(update={"guidelines": task.guidelines.replace(now, then)})


def _implied_task(file: JudgeFile) -> Task:
    """The shipped task that has the template's fields and questions, or else one of just those."""
    while file.panel and isinstance(file.panel[0], JudgeFile):
        file = file.panel[0]
    if not file.turns:
        return load_task("response")
    names = [name for name in names_in(t.content for t in file.turns) if name not in file.keep]
    fields = list(dict.fromkeys(file.fields.get(name, name) for name in names))
    fields = [field for field in fields if field != GUIDELINES]
    readings = file.answer or (AnswerRule(),)
    for task in tasks_known_by_answers():
        if _has_questions(task, readings):
            shown = [s for s in task.show if s.field in fields]
            # A field that the template leaves out is not asked of the caller.
            show = [
                s if s in shown else s.model_copy(update={"required": False}) for s in task.show
            ]
            if shown:
                return task.model_copy(update={"show": tuple(show)})
    keys = {"name": "own", "show": [{"field": field} for field in fields]}
    return Task.model_validate(keys | {"questions": list(map(_implied_question, readings))})


def _has_questions(task: Task, readings: tuple[AnswerRule, ...]) -> bool:
    return all(
        (question := task.by_name.get(reading.question))
        and all(question.parse(label) for label in (*reading.map.values(), *reading.ranges))
        for reading in readings
    )


def _implied_question(reading: AnswerRule) -> dict[str, Any]:
    labels = dict.fromkeys([*reading.map.values(), *reading.ranges])
    kind = {"options": [{"value": label} for label in labels]} if labels else {"type": "text"}
    name = reading.question or "answer"
    return {"name": name, "text": name, **kind}


def _ignore(*_: object) -> None:
    pass
