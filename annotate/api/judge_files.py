"""Make a judge from a file and options, for a study or as a function of its own."""

from __future__ import annotations

import re
from itertools import islice
from pathlib import Path
from typing import Any, Unpack

from annotate.api.context import StudyContext
from annotate.api.feedback import Feedback
from annotate.api.models import ModelChoice, ModelOptions, Models
from annotate.api.parts import StudyPart
from annotate.api.runs import limits_from
from annotate.errors import UserError
from annotate.judge_names import find_judge
from annotate.judges.audited import Audited, holding, stored_details
from annotate.judges.files.building import Builder
from annotate.judges.files.keys import (
    SHIPPED,
    JudgeFile,
    parse_judge_file,
    read_judge_file,
    shipped_names,
)
from annotate.judges.files.options import with_options
from annotate.judges.files.placeholders import names_in, offered
from annotate.judges.files.saving import SavedJudge, file_text, saved_judge
from annotate.judges.files.standalone import LoadedJudge, standalone_spec
from annotate.judges.naming import hash_in
from annotate.judges.prompt import DEFAULT_INSTRUCTIONS
from annotate.judges.spec import JudgeSpec, judge_name
from annotate.judges.stored import recorded_spec
from annotate.judges.tuning import judge_details
from annotate.judges.votes import PanelSpec
from annotate.llm.models import LOCAL_PREFIX, Model
from annotate.options import as_keyword, check_options, spelled
from annotate.stats.panels.coding import measurable
from annotate.stats.summaries.audit import audit
from annotate.studies.versions import versions_of
from annotate.tasks import Task
from annotate.tasks.loading import MAX_TASK_CHARACTERS

__all__ = [
    "JudgeEditor",
    "JudgeFile",
    "audited_file",
    "audits_for",
    "judge_again",
    "load_judge",
    "named_judge",
    "spec_for",
]

BLANK = "A new template"
_KEY = re.compile(r'[\s{]*"?(\w+)"?:')
"""The key that starts a line of YAML or JSON."""


def load_judge(
    file: str | Path,
    *,
    model: str | None = None,
    task: Task | str | Path | None = None,
    retries: int | None = None,
    timeout: float | None = None,
    per_minute: float | None = None,
    **options: Unpack[ModelOptions],
) -> LoadedJudge:
    """Load a judge file as a function of an item's fields: `judge(prompt=..., response=...)`.

    It needs no database, and calls its model in this process. The options replace the file's keys.

    Args:
        file: A judge file's path, or the name of a shipped one such as "llama-guard".
        model: Any LiteLLM model, or `local/NAME`.
        task: The task whose questions it answers: a name, a path or a `Task`.
        retries: Further tries of a call that fails.
        timeout: Seconds to wait for a call.
        per_minute: The most calls to start in a minute.
        **options: The model's address, key variable, temperature and longest reply.

    Example:
        >>> text = study.judge("lab", start=False).save("judge.yaml")
        >>> judge = annotate.load_judge("judge.yaml")
    """
    with spelled(as_keyword):
        check_options(options, ModelOptions)
        limits = limits_from({"retries": retries, "timeout": timeout, "per_minute": per_minute})
        described = with_options(read_judge_file(file), {"model": model, **options})
        spec = standalone_spec(described, task, Path(file).parent)
        audits, warnings = audits_for(described, spec)
        Feedback().warn_of(warnings)
        return LoadedJudge(spec, limits, audits)


def audits_for(file: JudgeFile, spec: JudgeSpec) -> tuple[tuple[Audited, ...], list[str]]:
    """Return the file's audits that hold for the judge built from it, and a warning if none do."""
    if (audits := holding(file.audited, spec)) or not file.audited:
        return audits, []
    return (), [
        f"The judge file records an audit in {file.audited[-1].place}, which does not hold for "
        "this judge: its model, settings, prompt or reading of replies, or the wording of the "
        "task, is not what was audited."
    ]


def audited_file(context: StudyContext, saved: SavedJudge, name: str) -> str:
    """Write a judge's file, with its audit at the latest frozen version that can score it.

    Where the study as it is now gives other figures, those follow, so that none is hidden.
    """
    study = context.open()
    is_ours = stored_details(study).get(name, {}).get("model")
    if not is_ours or not (digest := saved_judge(study, name).digest):
        return saved.text()
    versions = [] if study.version else reversed(versions_of(study))
    earlier = (_audit(context.at(version.name), name, digest) for version in versions)
    audits = [*islice(filter(None, earlier), 1)]
    now = _audit(context, name, digest)
    if now and not any((a.questions, a.models) == (now.questions, now.models) for a in audits):
        audits.append(now)
    return saved.text(audits)


def _audit(context: StudyContext, name: str, digest: str) -> Audited | None:
    if name not in stored_details(context.open()):
        return None
    dataset = context.disguise().dataset(context.dataset())
    is_judge = dataset.ratings["kind"] == "judge"
    own = dataset.ratings["question"][is_judge & (dataset.ratings["rater"] == name)].unique()
    questions = [question.name for question in measurable(dataset) if question.name in own]
    if is_judge.all() or not questions:
        return None
    return Audited.of(name, digest, dataset, audit(dataset, questions).to_json())


def spec_for(
    study: StudyPart, file: JudgeFile, model: ModelChoice | None, options: dict[str, Any]
) -> tuple[JudgeSpec, list[str]]:
    """Build a judge from a file whose keys `options` replace. Return it with any warnings."""
    models = Models(study.context.workspace)
    opened, saved = study.opened, models.saved_models()
    whole = None if isinstance(model, str) else model
    name = model if isinstance(model, str) else model and model.label
    if whole or (name and (name.startswith(LOCAL_PREFIX) or name in (m.alias for m in saved))):
        # It has an address of its own.
        file = file.model_copy(update={"api_base": "", "key_env": ""} if file.api_base else {})

    def resolve(named: str, **settings: Any) -> Model:
        given = {key: value for key, value in settings.items() if value not in (None, "")}
        if whole and named == name:
            return whole.model_copy(update=given)
        if named != name and (same := _saved_as(saved, named, given)):
            named, given = same.alias, given | {"api_base": None, "key_env": None}
        made = models.model(named, **given)
        if made.key_env and given.get("api_base") not in (None, options.get("api_base")):
            builder.warnings.append(f"The judge file sends {made.key_env} to {made.api_base}.")
        return made

    builder = Builder(opened.task, opened, resolve)
    return builder.build(with_options(file, options | {"model": name})), builder.warnings


def _saved_as(saved: list[Model], name: str, settings: dict[str, Any]) -> Model | None:
    """Find the saved model that a file spells out. It has prices, and any researcher may use it."""
    place = (name, settings.get("api_base", ""), settings.get("key_env", ""))
    alike = [model for model in saved if (model.name, model.api_base, model.key_env) == place]
    is_alias = any(model.alias == name for model in saved)
    return alike[0] if alike and not is_alias else None


def named_judge(study: StudyPart, judge: str) -> str:
    """Return the full name of the study's judge that `judge` abbreviates."""
    return find_judge(judge, judge_details(study.opened))


def judge_again(study: StudyPart, judge: str) -> tuple[str, JudgeSpec]:
    """Return a stored judge's full name, and a spec that answers as it did."""
    name, opened = named_judge(study, judge), study.opened
    if spec := recorded_spec(opened, name):
        return name, spec
    details = judge_details(opened)[name]
    if not details.model:
        raise UserError(
            f"{name} was imported, so the study has its answers and cannot ask it more."
        )
    keys = dict(details.definition) or {"model": details.model}
    if members := [one for one in keys.get("panel", ()) if isinstance(one, str)]:
        # Its members' stored answers are about the unchanged text, so they are asked themselves.
        specs = tuple(judge_again(study, member)[1] for member in members)
        return name, PanelSpec(task=opened.task, members=specs, rule=keys["vote"])
    spec, _ = spec_for(study, JudgeFile.model_validate(keys), None, {})
    if spec.models() and judge_name(spec.label, hash_in(opened, spec)) != name:
        raise UserError(
            f"The task or the model has changed since {name} answered, so it cannot be asked "
            "again as it was. Run the judge once more, and use that version."
        )
    return name, spec


class JudgeEditor(StudyPart):
    """What the Judges page needs to edit a judge's instructions or its file."""

    def instructions_for(self, model: Model) -> str:
        """Return the instructions of the model's latest judge, or else the default ones."""
        versions = [
            each.instructions
            for each in judge_details(self.opened).values()
            if each.label == model.label and each.instructions and not each.has_template
        ]
        return versions[-1] if versions else DEFAULT_INSTRUCTIONS

    def starting_points(self) -> list[str]:
        """List what a judge file can start from: a blank, the shipped files, the study's judges."""
        own = [name for name, each in judge_details(self.opened).items() if each.instructions]
        return [BLANK, *shipped_names(), *reversed(own)]

    def starting_text(self, name: str = BLANK) -> str:
        """Return the judge file of one of `starting_points`."""
        if name == BLANK:
            return _blank_file(self.opened.task)
        if name in shipped_names():
            return (SHIPPED / f"{name}.yaml").read_text(encoding="utf-8")
        return file_text(saved_judge(self.opened, name).definition)

    def uploaded_text(self, name: str, data: bytes) -> str:
        """Return the text of an uploaded judge file."""
        if len(data) > MAX_TASK_CHARACTERS:
            raise UserError(f"{name} is too large to be a judge file.")
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise UserError(f"{name} cannot be read. Save it as UTF-8 text.") from None

    def checked(self, text: str) -> JudgeFile:
        """Read the editor's text as a judge file. A mistake raises UserError, naming its place."""
        return parse_judge_file(text)

    def is_plain_prompt(self, text: str) -> bool:
        """Say whether the editor holds a prompt alone, as from a paper, and no judge file."""
        lines = [line for line in text.splitlines() if line.strip() and line[0] != "#"]
        keys = [found and found[1] for found in map(_KEY.match, lines)]
        opens_with_key = not lines or keys[0] in JudgeFile.model_fields
        return not (opens_with_key or {"template", "messages", "panel", "model"} & set(keys))

    def has_placeholders(self, prompt: str) -> bool:
        """Say whether a prompt has any `{name}` to fill in."""
        return bool(names_in([prompt], offered(self.opened.task)))

    def unknown_placeholders(self, prompt: str) -> list[str]:
        """List a prompt's placeholders that name nothing of the study's task."""
        known = offered(self.opened.task)
        return [name for name in names_in([prompt], known) if name not in known]

    def template_file(self, prompt: str, fields: dict[str, str], question: str) -> JudgeFile:
        """Make a judge file of a prompt. A placeholder whose field is "" stays as it is."""
        filled = {name: field for name, field in fields.items() if field}
        keys = {"fields": filled, "keep": [name for name in fields if name not in filled]}
        given = {key: value for key, value in keys.items() if value}
        return with_options(JudgeFile(), {"template": prompt, "question": question, **given})


def _blank_file(task: Task) -> str:
    question = task.questions[0]
    shown = [f"{shown.heading}: {{{shown.field}}}" for shown in task.show]
    part = ["The part to rate: {part}"] if question.per else []
    labels = ", ".join(map(question.describe, question.values))
    request = f"Reply with one of these, and nothing else: {labels}." if labels else ""
    template = "\n".join([*shown, *part, "", question.text, request]).strip()
    return file_text({"name": "mine", "template": template, "answer": {"question": question.name}})
