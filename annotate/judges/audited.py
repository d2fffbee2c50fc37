"""Where a judge was audited, as its file records it and as another study keeps it."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath, PureWindowsPath
from typing import Any, Self

from pydantic import Field, FiniteFloat
from sqlmodel import select

from annotate.judges.spec import JudgeSpec, load_spec
from annotate.judges.tuning import scores_on
from annotate.llm.models import LOCAL_PREFIX
from annotate.runs.saved_models import stored_models
from annotate.stats.audit.verdict import KINDS, Kind
from annotate.stats.dataset import Dataset, JudgeInfo
from annotate.stats.estimate import to_json
from annotate.stats.hindsight import PromptItems
from annotate.stats.split import restrict
from annotate.store.tables.studies import IS_MEASURED, Item, Rater
from annotate.studies.access import OpenStudy
from annotate.tasks.keys import Keys
from annotate.wording import counted, in_words, listing

DIGEST, AUDITED = "judge_digest", "audited"
"""Keys of a judge's stored details."""


class Figure(Keys):
    """With its 95% interval. What is undefined is left out."""

    value: FiniteFloat | None = None
    low: FiniteFloat | None = None
    high: FiniteFloat | None = None

    def __str__(self) -> str:
        if self.value is None:
            return "undefined"
        known = self.low is not None and self.high is not None
        return f"{self.value:.2f}" + (f" [{self.low:.2f}, {self.high:.2f}]" if known else "")


class Finding(Keys):
    """What the audit found on one question."""

    verdict: Kind
    n: int
    """Valid answers that have a gold label."""
    invalid: int = 0
    accuracy: Figure = Figure()
    kappa: Figure = Figure()
    weighted_kappa: Figure | None = None
    reasons: tuple[str, ...] = ()


class Audited(Keys):
    """One audit of one judge."""

    study: str
    version: str = ""
    """Empty where the study was audited as it then stood, and not at a frozen version."""
    digest: str = ""
    """The version's."""
    judge_digest: str
    """See `digest_of`. The audit says nothing about a judge that has another."""
    provenance: str = ""
    models: dict[str, int] = Field(default_factory=dict)
    """Whose responses it was checked on, each with its number of labelled items."""
    answered_as: tuple[str, ...] = ()
    """What its server called the model."""
    on_test: bool = False
    """It was tuned on the dev split, so all of this is about the test split alone."""
    questions: dict[str, Finding]

    @classmethod
    def of(cls, judge: str, digest: str, dataset: Dataset, audit: Mapping[str, Any]) -> Self | None:
        """From the JSON of the dataset's audit. None where no label could score the judge."""
        audits = {
            name: question["judges"][judge]
            for name, question in audit["questions"].items()
            if judge in question["judges"]
        }
        info = dataset.judges.get(judge, JudgeInfo())
        if info.tuned_on_dev:
            # Its agreement with the labels that it was tuned on would flatter it.
            scores = scores_on(dataset, "test", [judge]).get(judge, {})
            audits = {q: own | to_json(scores[q]) for q, own in audits.items() if q in scores}
            dataset = restrict(dataset, "test")
        found = {name: _finding(own) for name, own in audits.items()}
        if not any(finding.n for finding in found.values()):
            return None
        ratings = dataset.ratings.dropna(subset="value")
        is_judge = ratings["kind"] == "judge"
        answered = ratings["item"][is_judge & (ratings["rater"] == judge)].unique()
        labelled = ratings["item"][~is_judge].unique()
        keys = dataset.items.index
        shown = dataset.hindsight.shown.get(judge, PromptItems())
        clusters = dataset.items["cluster"]
        in_prompt = clusters.isin(clusters[keys.isin([*shown.drawn, *shown.picked])])
        models = dataset.items["model"][keys.isin(answered) & keys.isin(labelled) & ~in_prompt]
        version = dataset.version
        return cls(
            study=dataset.name,
            version=version.name if version else "",
            digest=version.digest if version else "",
            judge_digest=digest,
            provenance=dataset.provenance.removesuffix(version.caption if version else "").strip(),
            models={str(m): int(n) for m, n in sorted(models.value_counts().items()) if m},
            answered_as=tuple(map(without_folder, info.served)),
            on_test=info.tuned_on_dev,
            questions=found,
        )

    @property
    def place(self) -> str:
        if not self.version:
            return f"{self.study}, at no frozen version"
        return f"{self.study}, version {self.version} ({self.digest[:12]})"

    def findings(self) -> str:
        said = [
            f"On {name}: {one.verdict.replace('_', ' ')}, with kappa {one.kappa} on "
            f"{counted(one.n, 'answer')}."
            for name, one in self.questions.items()
        ]
        covered = f"That covers responses by {listing(list(self.models))}."
        return " ".join([*said, covered] if self.models else said)

    @property
    def rank(self) -> tuple[int, float]:
        """Its worst verdict, and then its lowest kappa."""
        return min((KINDS.index(f.verdict), f.kappa.value or 0.0) for f in self.questions.values())

    def sentences(self, models: Iterable[str] = (), served: Sequence[str] = ()) -> str:
        """`models` wrote the items that it is used on now, and `served` answers for it now."""
        said = [f"Audited in {self.place}.", self.findings()]
        if others := sorted(set(models) - set(self.models) - {""}):
            said.append(f"It does not cover {listing(others)}.")
        now = set(map(without_folder, served))
        if self.answered_as and now - set(self.answered_as):
            said.append(
                f"That was of {in_words(self.answered_as)}, and the server here answers as "
                f"{in_words(sorted(now))}: it holds only if they are the same model."
            )
        if self.provenance:
            said.append(f"Its data: {self.provenance}")
        return " ".join(said)

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


def _finding(own: Mapping[str, Any]) -> Finding:
    figures = {
        name: {end: own[name].get(end) for end in Figure.model_fields}
        for name in ("accuracy", "kappa", "weighted_kappa")
        if own.get(name)
    }
    counts = {name: own[name] for name in ("verdict", "n", "invalid", "reasons")}
    return Finding.model_validate(counts | figures)


def without_folder(model: str) -> str:
    """A model's name, without the part of it that is a path on somebody's machine."""
    prefix = LOCAL_PREFIX if model.startswith(LOCAL_PREFIX) else ""
    path = model.removeprefix(prefix)
    is_path = PurePath(path).is_absolute() or PureWindowsPath(path).is_absolute()
    return prefix + PureWindowsPath(path).name if is_path else model


def digest_of(spec: JudgeSpec) -> str:
    """Of all that decides a judge's answers, but for where its model runs."""
    stored = spec.model_dump(mode="json")
    for model in stored_models(stored):
        model.update(api_base="", name=without_folder(model["name"]))
    identity = json.dumps([spec.kind, load_spec(stored).identity()])
    return hashlib.sha256(identity.encode()).hexdigest()[:16]


def holding(audits: Sequence[Audited], spec: JudgeSpec) -> tuple[Audited, ...]:
    """Those that were of this very judge."""
    digest = digest_of(spec) if audits else ""
    return tuple(audit for audit in audits if audit.judge_digest == digest)


def kept_details(spec: JudgeSpec, audits: Sequence[Audited]) -> dict[str, Any]:
    """What a study stores of this beside a judge's ratings."""
    kept: dict[str, Any] = {DIGEST: digest_of(spec)} if spec.models() else {}
    return kept | ({AUDITED: [audit.plain() for audit in audits]} if audits else {})


def stored_details(study: OpenStudy) -> dict[str, dict[str, Any]]:
    judges = select(Rater.name, Rater.details).filter_by(study_id=study.id, kind="judge")
    with study.read() as session:
        return {name: dict(details) for name, details in session.exec(judges)}


def item_models(study: OpenStudy) -> list[str]:
    """The models whose responses the study holds."""
    models = select(Item.model).where(Item.study_id == study.id, IS_MEASURED).distinct()
    with study.read() as session:
        return list(session.exec(models))


def audits_in(details: Mapping[str, Any]) -> list[Audited]:
    """The audits that a judge came with."""
    return [Audited.model_validate(audit) for audit in details.get(AUDITED, ())]
