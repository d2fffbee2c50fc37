"""Try a judge on one item. A worker makes the calls, and the study keeps nothing of them."""

import secrets
from typing import ClassVar

from pydantic import Field
from sqlmodel import Session, select

from annotate.errors import UserError
from annotate.judges.items import judge_form, one_item
from annotate.judges.protocol import JudgedItem
from annotate.judges.spec import AnySpec, JudgingJob
from annotate.llm.calls import Calls
from annotate.llm.limits import Limits
from annotate.runs.job import Json, Outcome, Unit
from annotate.store import Database
from annotate.store.tables.studies import Item, Study
from annotate.studies.access import Actor, open_study
from annotate.tasks import Slot

TRIAL_LIMITS = Limits(retries=1)


class TrialJob(JudgingJob):
    listed: ClassVar[bool] = False

    spec: AnySpec
    item: str = ""
    """Its key. The default is the item that a prompt's preview shows."""
    nonce: str = Field(default_factory=lambda: secrets.token_hex(4))
    """Each try is a run of its own."""

    def title(self) -> str:
        return f"Try {self.spec.label} on one item"

    def plan(self, db: Database, actor: Actor) -> list[Unit]:
        item = one_item(open_study(db, actor, self.study), self.spec.task, self.item)
        payload = {"key": item.key, "cluster": item.cluster, "content": item.content}
        return [Unit(item.key, payload, self.spec.expected_calls(item.form))]

    def load(self, session: Session, payload: Json) -> Json:
        named = select(Item.withdrawn).where(Item.study_id == Study.id, Study.name == self.study)
        if session.exec(named.where(Item.key == payload["key"])).first():
            raise UserError(f"The item {payload['key']} is withdrawn. Try the judge on another.")
        return payload

    def work(self, calls: Calls, payload: Json) -> Json:
        key, content = payload["key"], payload["content"]
        item = JudgedItem(
            content, judge_form(self.spec.task, key, content), key, payload["cluster"]
        )
        answer = self.spec.judge().answer(item, calls)
        answers = [
            _described(slot, answer.answers[slot.id], answer.probabilities.get(slot.id, {}))
            for slot in item.form.slots
            if slot.id in answer.answers
        ]
        said = [*answer.rationales, *(failure.raw for failure in answer.failures)]
        return {
            "answers": answers,
            "failures": list(dict.fromkeys(map(str, answer.failures))),
            "said": "\n".join(dict.fromkeys(filter(None, said))),
        }

    def finish(self, db: Database, actor: Actor, outcomes: list[Outcome]) -> str:
        (outcome,) = outcomes
        if (result := outcome.result) is None:
            return f"{self.spec.label} failed on {outcome.key}. {outcome.message}"
        said = [f"It wrote: {result['said']}"] if result["said"] else []
        return "\n".join([f"On {outcome.key}:", *result["answers"], *result["failures"], *said])


def _described(slot: Slot, value: str | None, chances: dict[str, float]) -> str:
    subject = slot.question.name + (f" ({slot.block.heading})" if slot.block else "")
    likely = sorted(chances.items(), key=lambda pair: -pair[1])
    shares = ", ".join(f"{label}: {chance:.0%}" for label, chance in likely)
    answer = "invalid" if value is None else slot.question.describe(value)
    return f"{subject}: {answer}" + (f" ({shares})" if shares else "")
