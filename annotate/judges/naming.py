"""The name that a judge has in a study."""

from collections.abc import Iterator
from copy import deepcopy

from sqlmodel import Session, col, select

from annotate.judges.served import first_hash, latest_hash
from annotate.judges.spec import JudgeSpec, judge_name, load_spec
from annotate.llm.models import Model
from annotate.runs.saved_models import stored_models
from annotate.store.tables.runs import Run
from annotate.store.tables.studies import Rater, Submission, TaskVersion
from annotate.studies.access import OpenStudy
from annotate.tasks import Task


def hash_in(study: OpenStudy, spec: JudgeSpec) -> str:
    """The spec's own hash, unless the study has this very judge under another."""
    hash = _own_or_released(study, spec)
    if not spec.models():
        return hash
    with study.read() as session:
        named = select(Rater.id).filter_by(study_id=study.id, name=judge_name(spec.label, hash))
        if session.exec(named).first() is None:
            hash = _at_an_earlier_address(session, study, spec) or hash
        return latest_hash(session, study.id, spec.label, hash)


def _at_an_earlier_address(session: Session, study: OpenStudy, spec: JudgeSpec) -> str:
    """Correcting a saved model's address makes no new judge, who would be paid for again."""
    addresses = {(m.alias, m.name): m.api_base for m in spec.models() if m.alias}
    if not addresses:
        return ""
    runs = select(Run.parameters).filter_by(kind="judge", study=study.name).order_by(col(Run.id))
    for hash, job in {first_hash(job["prompt_hash"]): job for job in session.exec(runs)}.items():
        # Release 0.1.0 had a model judge's settings as fields of the job.
        stored = deepcopy(job.get("spec")) or {
            "kind": "model",
            **{name: deepcopy(job[name]) for name in ("model", "instructions", "task")},
        }
        saved = [m for m in stored_models(stored) if (m.get("alias"), m["name"]) in addresses]
        for model in saved:
            model["api_base"] = addresses[model["alias"], model["name"]]
        if saved and load_spec(stored).name == spec.name:
            return hash
    return ""


def _own_or_released(study: OpenStudy, spec: JudgeSpec) -> str:
    """Its hash of 0.1.0, where the study has it under that.

    That hash left out part of the task, so the wording that the judge last had is compared too.
    """
    own, released = spec.hash, spec.released_hash
    if not released:
        return own
    with study.read() as session:
        tasks = list(_last_given(session, study, spec.label, released))
    is_same = any(spec.model_copy(update={"task": task}).hash == own for task in tasks)
    return released if is_same else own


def _last_given(session: Session, study: OpenStudy, label: str, hash: str) -> Iterator[Task]:
    """The task of a judge's latest answer, and of each run of 0.1.0 that it has yet to finish."""
    named = select(Rater.id).filter_by(study_id=study.id, name=judge_name(label, hash))
    if (rater := session.exec(named).first()) is not None:
        answered = select(Submission.task_version).filter_by(rater_id=rater)
        latest = answered.order_by(col(Submission.created_at).desc()).limit(1)
        if (version := session.exec(latest).first()) is not None:
            yield Task.model_validate(session.get_one(TaskVersion, (study.id, version)).definition)
    runs = select(Run.parameters).filter_by(kind="judge", study=study.name)
    for job in session.exec(runs.where(Run.state != "done")):
        is_released = "spec" not in job and job["prompt_hash"] == hash
        if is_released and Model.model_validate(job["model"]).label == label:
            yield Task.model_validate(job["task"])
