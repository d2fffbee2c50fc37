"""Make a judge from a file and options, for a study or as a function of its own."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from annotate.api.models import ModelChoice, ModelOptions, Models
from annotate.api.reading import check_options
from annotate.api.runs import limits_from
from annotate.options import as_keyword, spelled

if TYPE_CHECKING:
    from annotate.api.parts import StudyPart
    from annotate.judges.files.keys import JudgeFile
    from annotate.judges.files.standalone import LoadedJudge
    from annotate.judges.spec import JudgeSpec
    from annotate.llm.models import Model
    from annotate.tasks import Task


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
    """A judge file as a function of an item's fields: `judge(prompt=..., response=...)`.

    It needs no database, and calls its model in this process. The options replace the file's keys.
    """
    from annotate.judges.files.keys import read_judge_file
    from annotate.judges.files.options import with_options
    from annotate.judges.files.standalone import LoadedJudge, standalone_spec

    with spelled(as_keyword):
        check_options(options, ModelOptions)
        limits = limits_from({"retries": retries, "timeout": timeout, "per_minute": per_minute})
        described = with_options(read_judge_file(file), {"model": model, **options})
        return LoadedJudge(standalone_spec(described, task, Path(file).parent), limits)


def spec_for(
    study: StudyPart, file: JudgeFile, model: ModelChoice | None, options: dict[str, Any]
) -> tuple[JudgeSpec, list[str]]:
    """The judge, and what its user should know. `options` replace the file's keys."""
    from annotate.judges.files.building import Builder
    from annotate.judges.files.options import with_options
    from annotate.llm.models import LOCAL_PREFIX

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
    """A file spells its model out. The saved one has the prices, and any researcher may use it."""
    place = (name, settings.get("api_base", ""), settings.get("key_env", ""))
    alike = [model for model in saved if (model.name, model.api_base, model.key_env) == place]
    is_alias = any(model.alias == name for model in saved)
    return alike[0] if alike and not is_alias else None
