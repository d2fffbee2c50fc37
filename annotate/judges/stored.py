"""One of a study's judges as a spec again, so that it can be asked more."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.judges.run import JudgeJob
from annotate.judges.spec import JudgeSpec, load_spec
from annotate.runs.saved_models import saved_models, stored_models
from annotate.store.tables.runs import Run
from annotate.store.tables.studies import Rater
from annotate.studies.access import OpenStudy

_WHERE_AND_PRICE = {"api_base", "key_env", "input_price", "output_price"}


def judge_row(session: Session, study: OpenStudy, name: str) -> Rater:
    named = select(Rater).filter_by(study_id=study.id, kind="judge", name=name)
    if (rater := session.exec(named).first()) is None:
        raise UserError(f"The study {study.name!r} has no judge {name!r}.")
    return rater


def recorded_spec(study: OpenStudy, name: str) -> JudgeSpec | None:
    """As it was last run, with its saved models' present addresses and prices.

    None for a judge that no run of this study made.
    """
    with study.read() as session:
        stored = deepcopy(next(_specs(session, study, name), None))
    if stored is None:
        return None
    saved = {(model.alias, model.name): model for model in saved_models(study.db, study.actor)}
    for model in stored_models(stored):
        if now := saved.get((model.get("alias", ""), model["name"])):
            model.update(now.model_dump(include=_WHERE_AND_PRICE))
    return load_spec(stored)


def _specs(session: Session, study: OpenStudy, name: str) -> Iterator[dict[str, Any]]:
    details = judge_row(session, study, name).details
    runs = select(Run.parameters).filter_by(kind="judge", study=study.name)
    for parameters in session.exec(runs.order_by(col(Run.id).desc())).all():
        if parameters["prompt_hash"] == details.get("prompt_hash"):
            job = JudgeJob.model_validate(dict(parameters))
            if job.name == name:
                yield job.spec.model_dump(mode="json")
    if improved := details.get("improved"):
        yield load_spec(improved["spec"]).model_dump(mode="json")
