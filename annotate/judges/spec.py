"""All that defines a judge, as frozen data. A new kind is one subclass, and one line in `KINDS`."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from pkgutil import resolve_name
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, SerializeAsAny

from annotate.errors import UserError
from annotate.judges.examples import GoldExample
from annotate.judges.protocol import Judge, JudgedItem
from annotate.llm.models import BASELINE, LEARNED, Message, Model
from annotate.runs.job import Expected, Job, found_in
from annotate.studies.access import OpenStudy
from annotate.tasks import Form, Question, Task

KINDS = {
    "model": "annotate.judges.model:ModelSpec",
    "template": "annotate.judges.files.template:TemplateSpec",
    "repeated": "annotate.judges.votes:RepeatedSpec",
    "panel": "annotate.judges.votes:PanelSpec",
    "stored panel": "annotate.judges.votes:StoredPanelSpec",
    BASELINE: "annotate.judges.baseline:BaselineSpec",
    LEARNED: "annotate.judges.learned.spec:LearnedSpec",
}


class JudgeDetails(BaseModel):
    """What a study keeps beside a judge's ratings. An imported judge has none of it."""

    model: str = ""
    label: str = ""
    parameters: dict[str, Any] = {}
    instructions: str = ""
    prompt: str = ""
    prompt_hash: str = ""
    test_looks: int = 0
    tuned: bool = False
    """It was made with the dev split's labels in view, as its examples are."""
    definition: dict[str, Any] = {}
    """See `JudgeSpec.definition`."""

    @property
    def has_template(self) -> bool:
        return bool(self.definition.keys() & {"template", "messages"})


class JudgeSpec(BaseModel, ABC):
    """All that defines a judge. Equal specs are one judge, which answers each item once."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    method: ClassVar[str] = ""
    """Follows "judged 3 items" in a run's summary, as "by rule" does."""
    is_tunable: ClassVar[bool] = True
    """A researcher could adjust it to the test split, so each look at that split is counted."""
    is_derived: ClassVar[bool] = False
    """Its answers follow from others in the study, so each run works them all out anew."""

    kind: str
    """Its key in `KINDS`."""
    task: Task
    """As worded when the spec was made."""
    called: str = ""
    """The name that a judge file gives it."""

    @property
    def label(self) -> str:
        """What the versions of one judge have in common."""
        return self.called or self.kind

    @abstractmethod
    def identity(self) -> object:
        """As JSON, all that decides its answers. None for a judge that has only one version."""

    @abstractmethod
    def judge(self, study: OpenStudy | None = None) -> Judge:
        """Ready to answer. Raises UserError where it cannot judge this task.

        A judge that makes no calls is given the study, and may fit itself to the ratings there.
        One that calls models is not: any worker must be able to resume it from the spec alone.
        """

    def answer_whole_study(self, study: OpenStudy, progress: Callable[[int, int], object]) -> str:
        """For a judge whose answers stand or fall together: store them all, and sum that up."""
        return ""

    @property
    def hash(self) -> str:
        identity = self.identity()
        return "" if identity is None else short_hash(identity)

    @property
    def released_hash(self) -> str:
        """Its hash in release 0.1.0, which covered less. Empty where that had no such judge."""
        return ""

    @property
    def name(self) -> str:
        """Its name, unless a study knows it by an earlier one: see `naming.hash_in`."""
        return judge_name(self.label, self.hash)

    def models(self) -> list[Model]:
        return list(dict.fromkeys(found_in(self, Model)))

    def asks(self, question: Question) -> bool:
        """False for a question that it never answers, which a failed call then leaves alone."""
        return True

    def builds_on(self) -> tuple[str, ...]:
        """The study's judges that must have answered an item before this one can."""
        return ()

    def expected_calls(self, form: Form) -> list[Expected]:
        """List the calls that it will probably make about one item, for a run's estimate."""
        return []

    def first_call(self, item: JudgedItem) -> list[Message]:
        raise UserError(f"The judge {self.label} calls no model, so it has no prompt.")

    def details(self) -> JudgeDetails:
        return JudgeDetails(model=self.label)

    def definition(self) -> dict[str, Any]:
        """The keys of the judge file that gives this judge, but for `task`. Empty if none does."""
        return {}


class JudgingJob(Job, ABC):
    """A job with one spec or more among its parameters."""

    def examples(self) -> Collection[tuple[str, str]]:
        return {(each.key, each.cluster) for each in found_in(self, GoldExample)}


def load_spec(stored: Any) -> JudgeSpec:
    """Rebuild a spec from its `model_dump`."""
    if isinstance(stored, JudgeSpec):
        return stored
    spec_type: type[JudgeSpec] = resolve_name(KINDS[stored["kind"]])
    return spec_type.model_validate(stored)


AnySpec = Annotated[SerializeAsAny[JudgeSpec], BeforeValidator(load_spec)]
"""The type of a field that holds a spec of any kind."""


def judge_name(label: str, hash: str) -> str:
    return f"{label}@{hash}" if hash else label


def short_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:8]
