"""Write a judge as a file that gives the same judge again."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml
from sqlmodel import col, select

from annotate.errors import UserError
from annotate.judge_names import find_judge
from annotate.judges.audited import DIGEST, Audited, audits_in, digest_of, stored_details
from annotate.judges.files.building import Builder
from annotate.judges.files.keys import JudgeFile
from annotate.judges.model import model_keys
from annotate.judges.served import first_hash
from annotate.judges.spec import JudgeDetails, JudgeSpec
from annotate.judges.tuning import judge_details
from annotate.llm.models import BASELINE, LEARNED, Model
from annotate.runs.saved_models import saved_models
from annotate.store.tables.studies import Rater, Submission, TaskVersion
from annotate.studies.access import OpenStudy
from annotate.studies.exports.contents import plain_task
from annotate.tasks import Task


class _Dumper(yaml.SafeDumper):
    """Writes a prompt line by line, as its author did."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # YAML would read these other line ends back as a plain one, unless they are escaped.
        needs_escapes = any(mark in data for mark in "\x85\u2028\u2029")
        style = '"' if needs_escapes else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)


def file_text(keys: dict[str, Any]) -> str:
    return yaml.dump(keys, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


@dataclass(frozen=True)
class SavedJudge:
    definition: dict[str, Any]
    task: Task
    digest: str
    """Of the judge that answered. Empty where no file is known to give that very judge."""
    carried: Sequence[Audited] = ()
    """The audits that it came to this study with."""

    def text(self, audits: Sequence[Audited] = ()) -> str:
        """`audits` are this study's. The task is written whole: a shipped one may change."""
        if not self.definition:
            raise UserError("This judge cannot be written as a file.")
        by_place = {(a.study, a.version, a.digest): a.plain() for a in (*self.carried, *audits)}
        audited = {"audited": list(by_place.values())} if by_place else {}
        return file_text(self.definition | audited | {"task": plain_task(self.task)})


def saved_spec(study: OpenStudy, spec: JudgeSpec, carried: Sequence[Audited]) -> SavedJudge:
    """A judge that the study need not have yet."""
    own = {spec.name: spec.details().model_copy(update={"definition": spec.definition()})}
    definition = _definition(study, spec.name, judge_details(study) | own)
    return SavedJudge(definition, spec.task, "", carried)


def saved_judge(study: OpenStudy, judge: str) -> SavedJudge:
    """One of a study's judges, with the task as it was worded for that judge."""
    stored = judge_details(study)
    name = _own_judge(judge, stored)
    definition, task = _definition(study, name, stored), _task_of(study, name)
    details = stored_details(study)[name]
    digest = details.get(DIGEST, "")
    if not digest and definition != {"model": LEARNED}:
        with suppress(UserError):
            spec = spec_in(definition, task)
            hashes = {spec.hash, spec.released_hash or spec.hash}
            digest = digest_of(spec) if first_hash(stored[name].prompt_hash) in hashes else ""
    return SavedJudge(definition, task, digest, audits_in(details))


def spec_in(definition: dict[str, Any], task: Task) -> JudgeSpec:
    """The judge that a file's keys spell out, to compare and not to call."""

    def model(name: str, **settings: Any) -> Model:
        return Model(name=name, alias=name, **{k: v for k, v in settings.items() if v != ""})

    return Builder(task, resolve=model).build(JudgeFile.model_validate(definition))


def stored_judge(study: OpenStudy, judge: str) -> JudgeFile:
    """To run again. A panel of the study's judges stays one, and so stays free."""
    stored = judge_details(study)
    name = _own_judge(judge, stored)
    definition = stored[name].definition or _definition(study, name, stored)
    return JudgeFile.model_validate(
        definition | {"audited": audits_in(stored_details(study)[name])}
    )


def _own_judge(judge: str, stored: dict[str, JudgeDetails]) -> str:
    name = find_judge(judge, stored)
    if not stored[name].model:
        raise UserError(f"{name} was imported, so the study has its answers and not its prompt.")
    return name


def _definition(study: OpenStudy, name: str, stored: dict[str, JudgeDetails]) -> dict[str, Any]:
    details = stored[name]
    if details.model in (BASELINE, LEARNED):
        return {"model": details.model}
    if members := [one for one in details.definition.get("panel", ()) if isinstance(one, str)]:
        whole = [_definition(study, one, stored) if one in stored else {} for one in members]
        return details.definition | ({"panel": whole} if all(whole) else {})
    if details.definition or not details.instructions:
        return details.definition
    # Release 0.1.0 kept no address with a judge, but a saved model has one.
    saved = [m for m in saved_models(study.db, study.actor) if m.label == details.label]
    address = model_keys(saved[0]) if saved and saved[0].name == details.model else {}
    settings = {key: value for key, value in details.parameters.items() if value is not None}
    own = {"name": details.label, "model": details.model}
    return own | address | settings | {"instructions": details.instructions}


def _task_of(study: OpenStudy, judge: str) -> Task:
    latest = (
        select(TaskVersion.definition)
        .where(Rater.study_id == study.id, Rater.name == judge, Submission.rater_id == Rater.id)
        .where(TaskVersion.study_id == study.id, TaskVersion.version == Submission.task_version)
        .order_by(col(Submission.created_at).desc())
    )
    with study.read() as session:
        definition = session.exec(latest.limit(1)).first()
    return Task.model_validate(definition) if definition else study.task
