"""Who really answered. Where a server puts another model behind a name, that is a new judge.

The first model that is seen keeps the judge's name, and each later one adds a suffix to its hash.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlmodel import Session, col, select

from annotate.judges.spec import judge_name, short_hash
from annotate.runs.job import Outcome
from annotate.store.tables.studies import Rater, Submission
from annotate.studies.submissions import ensure_rater
from annotate.wording import counted

Served = Sequence[dict[str, Any]]
"""`Reply.served`, of each call about one item."""
_SUFFIX = "-"


def of(outcome: Outcome) -> Served:
    served: Served = (outcome.result or outcome.salvaged or {}).get("served", ())
    return served


def first_hash(hash: str) -> str:
    """That of the judge's first served model."""
    return hash.partition(_SUFFIX)[0]


def latest_hash(session: Session, study_id: int, label: str, hash: str) -> str:
    """That of the served model which answered last, and so is likely to answer next."""
    family = {rater.id: rater for rater in _family(session, study_id, label, hash)}
    if len(family) < 2:
        return hash
    answers = select(Submission.rater_id).where(col(Submission.rater_id).in_(family))
    latest = session.exec(answers.order_by(col(Submission.id).desc()).limit(1)).first()
    return hash if latest is None else family[latest].name.rpartition("@")[2]


def answering_rater(session: Session, asked: Rater, served: Served) -> Rater:
    """`asked`, unless another model answered for it. What was served is noted in its details."""
    models, rater = _models(served), asked
    if not _is_same(asked, models):
        label, _, hash = asked.name.rpartition("@")
        family = _family(session, asked.study_id, label, hash)
        rater = next((one for one in family if _is_same(one, models)), None) or _successor(
            session, asked, models
        )
    details = dict(rater.details)
    if models:
        details["served"] = details.get("served", {}) | models
    if fingerprints := [call["fingerprint"] for call in served if call["fingerprint"]]:
        details["fingerprints"] = list(
            dict.fromkeys([*details.get("fingerprints", ()), *fingerprints])
        )
    if served and "temperature" in details.get("parameters", {}):
        details["parameters"] = details["parameters"] | {"temperature": served[-1]["temperature"]}
    if details != rater.details:
        rater.details = details
    return rater


def _raters(session: Session, asked: Rater, outcomes: list[Outcome]) -> list[tuple[Rater, int]]:
    """The judges that a run's answers went to, each with its number of items."""
    seen = Counter(tuple(sorted(_models(of(outcome)).items())) for outcome in outcomes)
    label, _, hash = asked.name.rpartition("@")
    family = [asked, *_family(session, asked.study_id, label, hash)]
    items: Counter[int] = Counter()
    for models, number in seen.items():
        items[next((r for r in family if _is_same(r, dict(models))), asked).id] += number
    return [(session.get_one(Rater, id_), number) for id_, number in items.items()]


def conclude(session: Session, asked: Rater, outcomes: list[Outcome]) -> str:
    """What changed, for a run's summary. Each sentence has a space before it."""
    said = ""
    for rater, items in _raters(session, asked, outcomes):
        if rater.id != asked.id:
            # The prompt is the same, so a look at test with one is a look with the other.
            if looks := asked.details.get("test_looks"):
                rater.details["test_looks"] = max(looks, rater.details.get("test_looks", 0))
            was, now = (", ".join(one.details["served"].values()) for one in (asked, rater))
            said += (
                f" The server answered with {now} in place of {was}, so the answers to "
                f"{counted(items, 'item')} are those of another judge, {rater.name}."
            )
        seen = rater.details.get("fingerprints", ())
        if len(seen) > max(1, len(rater.details.get("served", ()))):  # A panel has one a model.
            said += f" The server's fingerprint for {rater.name} has varied: {', '.join(seen[:5])}"
            said += f" and {len(seen) - 5:,} more." if len(seen) > 5 else "."
    return said


def _models(served: Served) -> dict[str, str]:
    """By label. Should the model change amid one item's calls, the item counts as the new one's."""
    return {call["label"]: call["model"] for call in served if call["model"]}


def _is_same(rater: Rater, models: dict[str, str]) -> bool:
    known = rater.details.get("served", {})
    return all(known.get(label, model) == model for label, model in models.items())


def _family(session: Session, study_id: int, label: str, hash: str) -> Sequence[Rater]:
    first, name = judge_name(label, first_hash(hash)), col(Rater.name)
    related = (name == first) | name.startswith(first + _SUFFIX, autoescape=True)
    judges = select(Rater).filter_by(study_id=study_id, kind="judge").where(related)
    return session.exec(judges.order_by(col(Rater.id))).all()


def _successor(session: Session, asked: Rater, models: dict[str, str]) -> Rater:
    label, _, hash = asked.name.rpartition("@")
    hash = f"{first_hash(hash)}{_SUFFIX}{short_hash(sorted(models.items()))[:6]}"
    details = {**asked.details, "prompt_hash": hash, "served": models, "fingerprints": []}
    return ensure_rater(session, asked.study_id, judge_name(label, hash), "judge", details)
