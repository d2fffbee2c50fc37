"""Make the judge that a file describes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from annotate.errors import UserError
from annotate.judge_names import find_judge
from annotate.judges.baseline import BaselineSpec
from annotate.judges.examples import GoldExample, draw_examples
from annotate.judges.files.keys import AnswerRule, Examples, JudgeFile
from annotate.judges.files.template import TemplateSpec, writing_of
from annotate.judges.learned.spec import LearnedSpec
from annotate.judges.model import ModelSpec
from annotate.judges.spec import JudgeSpec
from annotate.judges.tuning import judge_details
from annotate.judges.votes import PanelSpec, RepeatedSpec, StoredPanelSpec
from annotate.llm.models import BASELINE, LEARNED, Model
from annotate.options import option
from annotate.runs.saved_models import make_model, saved_models
from annotate.studies.access import OpenStudy
from annotate.tasks import Task, check_content

MODEL_KEYS = ("api_base", "key_env", "temperature", "max_tokens")
_OF_ANY_JUDGE = {"name", "model", "task", "audited"}


@dataclass
class Builder:
    task: Task
    study: OpenStudy | None = None
    """Where examples are drawn, and where a panel's members are found by name."""
    resolve: Callable[..., Model] = make_model
    """From a model's name and `MODEL_KEYS`."""
    warnings: list[str] = field(default_factory=list)

    def build(self, file: JudgeFile) -> JudgeSpec:
        if file.panel:
            return self._panel(file)
        if file.model == BASELINE:
            if file.model_fields_set - _OF_ANY_JUDGE:
                raise UserError(
                    "The baseline is a set of rules: it has no prompt and no address, "
                    "and takes no examples or repeats."
                )
            return BaselineSpec(task=self.task)
        if file.model == LEARNED and not self._is_saved(LEARNED):
            if file.model_fields_set - _OF_ANY_JUDGE:
                raise UserError(
                    "The learned judge is fitted to the study's labels: it has no prompt and no "
                    "address, and takes no examples or repeats."
                )
            return LearnedSpec(task=self.task)
        if not file.model:
            raise UserError(f"The judge names no model. Give one with {option('model')}.")
        model = self.resolve(file.model, **{key: getattr(file, key) for key in MODEL_KEYS})
        if file.needs_address and not (model.api_base or model.alias):
            how = f"{option('api_base')}, or name the model with " * (not model.is_local)
            raise UserError(
                f"The judge file leaves out where {file.model} ran, since that was its authors' "
                f"own {'folder' if model.is_local else 'server'}. Give yours with "
                f"{how}{option('model')}."
            )
        spec = self._template(file, model) if file.turns else self._own_prompt(file, model)
        if file.repeats == 1:
            return spec
        if not model.temperature:
            self.warnings.append(
                "At temperature 0 a model mostly repeats itself. Set a temperature, such as 1, "
                "for the repeats to show where it is unsure."
            )
        return RepeatedSpec(task=self.task, member=spec, times=file.repeats)

    def _is_saved(self, label: str) -> bool:
        """Whether a saved model has this reserved name, as release 0.1.0 allowed."""
        saved = saved_models(self.study.db, self.study.actor) if self.study else []
        return any(model.label == label for model in saved)

    def _own_prompt(self, file: JudgeFile, model: Model) -> JudgeSpec:
        own: dict[str, Any] = {"instructions": file.instructions} if file.instructions else {}
        if file.confidence and not any(each.picks_one_option for each in self.task.questions):
            raise UserError(
                "No question of this task takes one label from a scale, so a confidence has no "
                f"meaning for it. Leave out {option('confidence')}."
            )
        return ModelSpec(
            task=self.task,
            called="" if file.name == model.label else file.name,
            model=model,
            logprobs=bool(file.logprobs),
            confidence=file.confidence,
            per_criterion=file.per_criterion,
            shots=file.examples.count,
            examples=self._drawn(file.examples, list(self.task.by_name)),
            **own,
        )

    def _template(self, file: JudgeFile, model: Model) -> JudgeSpec:
        first, *others = self.task.questions
        given = file.answer or (AnswerRule(),)
        if others and not all(reading.question for reading in given):
            self.warnings.append(
                f"The reply is read as the answer to {first.name!r}, the task's first question. "
                f"{option('question')} names another."
            )
        readings = [r.model_copy(update={"question": r.question or first.name}) for r in given]
        keys: dict[str, Any] = {
            "task": self.task,
            "called": "" if file.name == model.label else file.name,
            "model": model,
            "turns": file.turns,
            "fields": file.fields,
            "keep": file.keep,
            "readings": readings,
            "logprobs": file.logprobs is not False,
        }
        plain = TemplateSpec(**keys)
        if not file.examples.count:
            return plain
        by_name = {reading.question: reading for reading in readings}

        def can_write(question: str, value: str) -> bool:
            return writing_of(by_name[question], self.task.by_name[question], value) is not None

        drawn = self._drawn(file.examples, list(by_name), can_write)
        return TemplateSpec(**keys, examples=file.examples.model_copy(update={"drawn": drawn}))

    def _drawn(
        self,
        examples: Examples,
        questions: Sequence[str],
        can_write: Callable[[str, str], bool] = lambda question, value: True,
    ) -> tuple[GoldExample, ...]:
        if not examples.count:
            return ()
        if not examples.drawn:
            if self.study is None:
                raise UserError(
                    "Examples are drawn from a study. Run the judge there, and save it with "
                    f"{option('save')}: the saved file carries its examples."
                )
            return draw_examples(self.study, questions, examples.count, can_write)
        if len(examples.drawn) < examples.count:
            raise UserError(
                f"The judge carries {len(examples.drawn)} examples, and {examples.count} are asked "
                "for. Remove `drawn` from its file to draw them anew."
            )
        for number, example in enumerate(examples.drawn, 1):
            check_content(self.task, example.content, f"Example {number}")
            for name, by_part in example.answers.items():
                question = self.task.by_name.get(name)
                if not question or any(
                    question.parse(v, fractions=True) != v for v in by_part.values()
                ):
                    raise UserError(
                        f"Example {number} has an answer to {name!r} that the task lacks."
                    )
        return examples.drawn

    def _panel(self, file: JudgeFile) -> JudgeSpec:
        specs = [self.build(member) for member in file.panel if isinstance(member, JudgeFile)]
        stored = judge_details(self.study) if self.study else {}
        names = [spec.name for spec in specs] or [find_judge(str(m), stored) for m in file.panel]
        if len(set(names)) < len(names):
            raise UserError(f"A judge is on the panel twice. {option('repeats')} repeats one.")
        keys: dict[str, Any] = {"task": self.task, "called": file.name, "rule": file.vote}
        if specs:
            return PanelSpec(members=tuple(specs), **keys)
        tuned = any(stored[name].tuned for name in names)
        return StoredPanelSpec(members=tuple(names), tuned=tuned, **keys)
