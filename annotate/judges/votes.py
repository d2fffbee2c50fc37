"""Judges whose answer is a vote: one judge asked several times, and a panel of judges."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import fsum
from statistics import median
from typing import Any, Literal, Self

from sqlmodel import col, select

from annotate.errors import UserError
from annotate.judges.protocol import JudgeAnswer, JudgedItem
from annotate.judges.spec import AnySpec, JudgeDetails, JudgeSpec
from annotate.judges.storing import answer_of
from annotate.llm.calls import Calls
from annotate.llm.models import Message
from annotate.llm.replies import SERVER_CAUSES, UnitFailed
from annotate.runs.job import Expected
from annotate.store.tables.studies import Item, Rater, Submission
from annotate.studies.access import OpenStudy
from annotate.tasks import Form, Question, Slot
from annotate.tasks.options import fold
from annotate.tasks.questions.pair import ORDERS

MOST_VOTERS = 25
ORDER_NAMES = tuple(ORDERS.values())
Rule = Literal["majority", "highest", "lowest"]
"""The last two go by the order of a question's options, so one voter's `unsafe` can decide."""


class _Asking(JudgeSpec):
    """Asks its voters itself."""

    def voters(self) -> dict[str, JudgeSpec]:
        raise NotImplementedError

    def judge(self, study: OpenStudy | None = None) -> Self:
        for voter in self.voters().values():
            voter.judge()
        return self

    def answer(self, item: JudgedItem, calls: Calls) -> JudgeAnswer:
        answers = {
            name: voter.judge().answer(item, calls.under(name))
            for name, voter in self.voters().items()
        }
        # A vote among those who got through would be another judge's, and look complete.
        for failure in (failure for answer in answers.values() for failure in answer.failures):
            if failure.cause in SERVER_CAUSES:
                lost = dict.fromkeys(slot for each in answers.values() for slot in each.answers)
                return JudgeAnswer(lost, failures=[failure])
        return combine(item.form, answers, getattr(self, "rule", "majority"))

    def expected_calls(self, form: Form) -> list[Expected]:
        return [call for voter in self.voters().values() for call in voter.expected_calls(form)]

    def first_call(self, item: JudgedItem) -> list[Message]:
        voters = list(self.voters().values())
        return next((voter for voter in voters if voter.models()), voters[0]).first_call(item)

    def asks(self, question: Question) -> bool:
        return any(voter.asks(question) for voter in self.voters().values())


class RepeatedSpec(_Asking):
    kind: Literal["repeated"] = "repeated"
    member: AnySpec
    times: int

    @property
    def label(self) -> str:
        return self.member.label

    def identity(self) -> object:
        return [self.member.identity(), self.times]

    def voters(self) -> dict[str, JudgeSpec]:
        return {f"repeat {number}": self.member for number in range(1, self.times + 1)}

    def details(self) -> JudgeDetails:
        own = self.member.details()
        return own.model_copy(update={"parameters": own.parameters | {"repeats": self.times}})

    def definition(self) -> dict[str, Any]:
        return self.member.definition() | {"repeats": self.times}


class PanelSpec(_Asking):
    kind: Literal["panel"] = "panel"
    members: tuple[AnySpec, ...]
    rule: Rule = "majority"

    def identity(self) -> object:
        return [sorted(self.voters()), self.rule]

    def voters(self) -> dict[str, JudgeSpec]:
        return {member.name: member for member in self.members}

    def details(self) -> JudgeDetails:
        tuned = any(member.details().tuned for member in self.members)
        return _panel_details(self, list(self.voters()), self.rule, tuned)

    def definition(self) -> dict[str, Any]:
        members = [member.definition() for member in self.members]
        return {"name": self.label, "panel": members, "vote": self.rule}


class StoredPanelSpec(JudgeSpec):
    """Combines answers that a study has, and so is free. Its name is the `PanelSpec`'s."""

    method = "by its members' stored answers"
    is_derived = True

    kind: Literal["stored panel"] = "stored panel"
    members: tuple[str, ...]
    rule: Rule = "majority"
    tuned: bool = False

    @property
    def label(self) -> str:
        return self.called or "panel"

    def identity(self) -> object:
        return [sorted(self.members), self.rule]

    def builds_on(self) -> tuple[str, ...]:
        return self.members

    def judge(self, study: OpenStudy | None = None) -> "_StoredPanel":
        if study is None:
            raise UserError(
                f"The panel {self.label} names judges of a study, and works only there."
            )
        return _StoredPanel(study, self)

    def details(self) -> JudgeDetails:
        return _panel_details(self, self.members, self.rule, self.tuned)

    def definition(self) -> dict[str, Any]:
        return {"name": self.label, "panel": list(self.members), "vote": self.rule}


class _StoredPanel:
    def __init__(self, study: OpenStudy, spec: StoredPanelSpec) -> None:
        self._rule = spec.rule
        self._stored: dict[str, dict[str, Any]] = defaultdict(dict)
        query = (
            select(Item.key, Rater.name, Submission.answers, Submission.probabilities)
            .where(Rater.study_id == study.id, col(Rater.name).in_(spec.members))
            .where(Submission.rater_id == Rater.id, Submission.item_id == Item.id)
            .where(col(Submission.current))
            .order_by(col(Rater.name), col(Submission.id))
        )
        with study.read() as session:
            for key, name, answers, probabilities in session.exec(query):
                self._stored[key][name] = (answers, probabilities)

    def answer(self, item: JudgedItem, calls: Calls) -> JudgeAnswer:
        stored = self._stored[item.key].items()
        return combine(
            item.form, {n: answer_of(item.form, *rows) for n, rows in stored}, self._rule
        )


def _panel_details(spec: JudgeSpec, names: Sequence[str], rule: Rule, tuned: bool) -> JudgeDetails:
    parameters = {"members": list(names), "vote": rule}
    return JudgeDetails(model="panel", label=spec.label, parameters=parameters, tuned=tuned)


def combine(form: Form, answers: Mapping[str, JudgeAnswer], rule: Rule) -> JudgeAnswer:
    """An invalid answer abstains. With no valid one, or a tie, the vote's answer is invalid."""
    voted = JudgeAnswer(votes={name: answer.answers for name, answer in answers.items()})
    for slot in form.slots:
        asked = [answer for answer in answers.values() if slot.id in answer.answers]
        is_left_out = not slot.question.required and 2 * len(asked) < len(answers)
        if not asked or is_left_out or not slot.is_asked(voted.valid):
            continue
        valid = [answer for answer in asked if slot.id in answer.valid]
        votes = [answer.valid[slot.id] for answer in valid]
        voted.answers[slot.id] = value = _decide(slot.question, votes, rule) if votes else None
        if value is None:
            voted.failures.append(_undecided(slot, asked, votes))
        elif rule == "majority" and (shares := _shares(slot, valid)):
            voted.probabilities[slot.id] = shares
    for name, answer in answers.items():
        # What each voter said in each order of a pair shows its position bias.
        orders = {voter: own for voter, own in answer.votes.items() if voter.endswith(ORDER_NAMES)}
        voted.votes |= {f"{name}, {voter}": own for voter, own in orders.items()}
        said = ", ".join(value or "invalid" for value in answer.answers.values())
        voted.rationales.append(" ".join([f"{name}: {said}.", *answer.rationales]))
    return voted


def _decide(question: Question, votes: list[str], rule: Rule) -> str | None:
    if not question.comparable:
        return votes[0]
    if not question.picks_one_option:
        return question.settle(votes)
    is_numeric = question.level != "nominal" and question.numbers is not None
    in_order = sorted(votes, key=float if is_numeric else question.values.index)
    if rule != "majority":
        return in_order[-1 if rule == "highest" else 0]
    if (value := question.settle(votes)) is not None or question.level == "nominal":
        return value
    if is_numeric:
        return question.parse(fold(str(median(map(float, votes)))), fractions=True)
    low, high = in_order[(len(votes) - 1) // 2], in_order[len(votes) // 2]
    return low if low == high else None


def _undecided(slot: Slot, asked: list[JudgeAnswer], votes: list[str]) -> UnitFailed:
    if votes:
        return UnitFailed(f"The vote on {slot.question.name} is tied: {', '.join(votes)}.", "tied")
    none = UnitFailed(f"No voter has a valid answer to {slot.question.name}.", "unparsable")
    return next((failure for answer in asked for failure in answer.failures), none)


def _shares(slot: Slot, valid: list[JudgeAnswer]) -> dict[str, float]:
    """The mean of the voters' probabilities; or, where none has any, their shares of the vote."""
    if len({bool(answer.probabilities.get(slot.id)) for answer in valid}) > 1:
        return {}
    each = [a.probabilities.get(slot.id) or {a.valid[slot.id]: 1.0} for a in valid]
    if not slot.question.picks_one_option or (len(valid) == 1 and not valid[0].probabilities):
        return {}
    values = dict.fromkeys(value for chances in each for value in chances)
    return {v: fsum(chances.get(v, 0.0) for chances in each) / len(each) for v in values}
