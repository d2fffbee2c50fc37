"""How many labels an item wants, and whether it is open or disputed."""

from typing import NamedTuple

from annotate.studies.settings import Settings
from annotate.studies.tallies.votes import ItemVotes
from annotate.tasks import Task

TALLY_SETTINGS = frozenset({"wanted", "extra_rater", "disputes", "gold_method"})
"""The only settings that bear on a tally."""


class Tally(NamedTuple):
    answers: int
    wanted: int
    open: bool
    disputed: bool

    def wanting(self, at_least: int) -> "Tally":
        """A reopened item's dispute does not wait for a label that may never come."""
        if at_least <= self.wanted:
            return self
        return self._replace(wanted=at_least, open=self.answers < at_least)


class ItemNeeds(NamedTuple):
    in_study: bool
    queued: bool
    at_least: int


def tally_of(
    task: Task, settings: Settings, needs: ItemNeeds, answers: int, votes: ItemVotes | None
) -> Tally:
    if not needs.in_study:
        return Tally(answers, 0, False, False)
    return _state(task, settings, needs.queued, answers, votes).wanting(needs.at_least)


def weigh_for_now(votes: ItemVotes) -> None:
    """Dawid-Skene settles nearly every split. `catch_up` finds the ties, off a save's path."""
    votes.weigh({key: said[0] for key, said in votes.people.items()})


def _state(
    task: Task, settings: Settings, queued: bool, answers: int, votes: ItemVotes | None
) -> Tally:
    wanted = settings.wanted if queued else 0
    if votes is None or votes.all_agree(task):
        return Tally(answers, wanted, answers < wanted, False)
    extra = bool(queued and settings.extra_rater and _one_more_could_settle(task, settings, votes))
    enough = wanted + extra
    wanted += extra and answers >= wanted
    # An imported person who answered only some questions is none of the item's answers, so each
    # question's own votes are counted too.
    disputed = any(
        answers >= wanted or len(said.people) >= enough or said.referred or len(said.imported) > 1
        for said in map(votes.said.__getitem__, votes.disputes(task, settings))
    )
    return Tally(answers, wanted, answers < wanted, disputed)


def _one_more_could_settle(task: Task, settings: Settings, votes: ItemVotes) -> bool:
    """Split votes are counted and not weighed here, so that other items' votes reopen no item."""
    if settings.gold_method == "dawid_skene":
        settings = settings.model_copy(update={"gold_method": "majority"})
    return any(
        task.by_name[key[0]].comparable and not (said.imported or said.referred)
        for key in votes.disputes(task, settings)
        for said in [votes.said[key]]
    )
