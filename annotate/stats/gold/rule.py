"""The one rule for gold and for disputes.

`derive_gold` applies it to each distinct pattern of answers, and a study's tallies to each item.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from annotate.stats.dataset import GoldMethod
from annotate.stats.gold.votes import Partly, by_entry, method_for, settle, split_entries
from annotate.tasks import Question, Task

Key = tuple[str, str]
"""A question's name, and a part."""
Asked = Literal["yes", "open", "no"]
"""Whether a question applies, by the gold of the question that it follows."""
NO_WORDING = ""
"""The decision that none of people's wordings of an optional answer stands."""


@dataclass(slots=True)
class Said:
    """All that bears on the gold of one question about one item or part."""

    people: list[str] = field(default_factory=list)
    imported: list[str] = field(default_factory=list)
    """One value from each source of gold."""
    adjudicated: str | None = None
    referred: bool = False
    """A researcher has sent it to adjudication, so nothing else settles it."""
    weighed: str | Partly | None = None
    """What Dawid-Skene makes of split votes, which takes the whole study to know."""

    @property
    def answers(self) -> Sequence[str]:
        return [*self.people, *self.imported]

    @property
    def is_split(self) -> bool:
        return len(set(self.people)) > 1


class GoldOutcome(NamedTuple):
    value: str | None
    status: str
    asked: Asked = "yes"
    partly: Partly | None = None
    """What is settled of a set that has no value yet."""


def decide(
    question: Question, said: Said, method: GoldMethod, asked: Asked = "yes", readers: int = 0
) -> GoldOutcome:
    """The first of these decides: an adjudicator, the sources of gold, people's votes.

    Of the `readers` of a text, whoever gave no rewrite of it is against every rewrite.
    """
    if said.adjudicated is not None:
        stands = said.adjudicated != NO_WORDING
        return GoldOutcome(said.adjudicated, "adjudicated", asked if stands else "no")
    value: str | Partly | None = None
    method, status = method_for(question, method), ""
    if said.referred:
        pass
    elif len(set(said.imported)) > 1:
        value = (
            split_entries(question, said.imported, outvote=False) if by_entry(question) else None
        )
    elif said.imported:
        value, status = said.imported[0], "imported"
    elif said.is_split:
        value = _of_split_votes(question, said, method)
        status = "majority" if method == "majority" else "estimated"
    elif not question.prefill or len(said.people) >= readers:
        value, status = said.people[0], "single" if len(said.people) == 1 else "unanimous"
    if isinstance(value, str):
        return GoldOutcome(value, status, asked)
    return GoldOutcome(None, "unresolved", asked, value)


def _of_split_votes(question: Question, said: Said, method: GoldMethod) -> str | Partly | None:
    if is_weighed(question, method):
        return said.weighed
    value = settle(question, said.people, method)
    if value is None and by_entry(question):
        return split_entries(question, said.people, outvote=True)
    return value


def is_weighed(question: Question, method: GoldMethod) -> bool:
    return method == "dawid_skene" and question.counts_votes


def asked_after(task: Task, question: Question, condition: GoldOutcome | None) -> Asked:
    """`condition` is None where nobody answered it: nothing then speaks against the answer."""
    if question.when is None or condition is None:
        return "yes"
    if condition.asked == "no":
        return "no"
    # A mean between two values settles a condition no better than a tie does.
    if condition.value not in task.by_name[question.when.question].values:
        return "open"
    return condition.asked if condition.value in question.when.values else "no"


def condition_of(task: Task, key: Key) -> Key | None:
    when = task.by_name[key[0]].when
    if when is None:
        return None
    return when.question, key[1] if task.by_name[when.question].per else ""


def decide_item(task: Task, item: Mapping[Key, Said], method: GoldMethod) -> dict[Key, GoldOutcome]:
    """For each question that has an answer, with a condition before the questions after it."""
    outcomes: dict[Key, GoldOutcome] = {}
    order = {name: place for place, name in enumerate(task.by_name)}
    for key in sorted(item, key=lambda key: (order[key[0]], key[1])):
        question, said, condition = task.by_name[key[0]], item[key], condition_of(task, key)
        if said.people or said.imported or said.adjudicated is not None:
            asked = asked_after(task, question, outcomes.get(condition) if condition else None)
            readers = _readers(item, condition) if question.prefill else 0
            outcomes[key] = decide(question, said, method, asked, readers)
    return outcomes


def _readers(item: Mapping[Key, Said], condition: Key | None) -> int:
    """Those who answered the question that asks for a rewrite, or else any question."""
    return max((len(s.people) for key, s in item.items() if condition in (None, key)), default=0)


def disputes(
    task: Task, item: Mapping[Key, Said], method: GoldMethod, *, every_disagreement: bool = False
) -> list[Key]:
    """What an adjudicator must answer for the item's gold to be whole."""
    outcomes, found = decide_item(task, item, method), set()
    for key, (value, status, asked, _) in outcomes.items():
        if asked == "no":
            continue
        contested = every_disagreement and status in ("majority", "estimated")
        if (value is None or contested) and task.by_name[key[0]].can_be_disputed:
            found.add(key)
        condition = condition_of(task, key) if asked == "open" else None
        if condition and outcomes[condition].value not in task.by_name[condition[0]].values:
            found.add(condition)
    return [key for key in outcomes if key in found]
