"""Load what people and sources of gold have said, in the form that the rule for gold takes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import func
from sqlmodel import Session, col, select

from annotate.stats.dataset import ADJUDICATION, GoldMethod
from annotate.stats.gold import weigh_split_votes
from annotate.stats.gold.rule import GoldOutcome, Key, Said, decide_item, disputes
from annotate.stats.gold.votes import Partly
from annotate.store.sql.prepared import Prepared, given
from annotate.store.tables.studies import Item, Rater, Rating, Study, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.datasets import read_dataset
from annotate.studies.settings import Settings
from annotate.tasks import Task

Weights = dict[int, dict[Key, str | Partly | None]]
"""By item id: what Dawid-Skene makes of each split vote."""

EVERY_VOTE = (
    select(Rating.item_id, Rating.question, Rating.part, Rating.value)
    .add_columns(col(Rater.kind) == "gold", col(Rater.name) == ADJUDICATION)
    .where(col(Rating.study_id) == given("study"), col(Rater.id) == Rating.rater_id)
    .where(col(Rater.kind) != "judge")
)
"""An item's id, and then what `Votes.add` takes."""
_votes = EVERY_VOTE.where(~col(Rater.excluded))
_STUDY_VOTES = Prepared(_votes)
_ITEM_VOTES = Prepared(_votes.where(col(Rating.item_id) == given("item")))
_submissions = select(func.count()).where(Submission.study_id == Study.id).scalar_subquery()
_STATE = Prepared(select(Study.revision, _submissions).where(Study.id == given("study")))

_weights: dict[tuple[str, str], tuple[tuple[int, int], Weights]] = {}
"""Each study's latest, with the state that they were fitted to."""


class ItemVotes:
    """What people and sources of gold have said about one item."""

    def __init__(self) -> None:
        self.said: dict[Key, Said] = defaultdict(Said)

    def add(self, question: str, part: str, value: str | None, gold: bool, decided: bool) -> None:
        said = self.said[question, part]
        if decided:
            said.adjudicated, said.referred = value, value is None
        elif value is not None:
            (said.imported if gold else said.people).append(value)

    @property
    def people(self) -> dict[Key, list[str]]:
        return {key: said.people for key, said in self.said.items() if said.people}

    @property
    def gold(self) -> dict[Key, str]:
        """What was adjudicated or imported."""
        values = {
            key: {said.adjudicated} - {None} or (set() if said.referred else set(said.imported))
            for key, said in self.said.items()
        }
        return {key: str(*found) for key, found in values.items() if len(found) == 1}

    def weigh(self, weights: Mapping[Key, str | Partly | None]) -> None:
        for key in weights.keys() & self.said.keys():
            self.said[key].weighed = weights[key]

    def outcomes_after(
        self, decided: Mapping[Key, str], task: Task, method: GoldMethod
    ) -> dict[Key, GoldOutcome]:
        """What gold would be with these decisions."""
        changed = {key: Said(adjudicated=value) for key, value in decided.items()}
        return decide_item(task, {**self.said, **changed}, method)

    def outcomes(self, task: Task, method: GoldMethod) -> dict[Key, GoldOutcome]:
        return decide_item(task, self.said, method)

    def settled(self, task: Task, key: Key, method: GoldMethod = "majority") -> str | None:
        outcome = self.outcomes(task, method).get(key)
        return outcome.value if outcome else None

    def disputes(self, task: Task, settings: Settings) -> list[Key]:
        """The questions that need an adjudicator."""
        every = settings.disputes == "disagreements"
        return disputes(task, self.said, settings.gold_method, every_disagreement=every)

    def all_agree(self, task: Task) -> bool:
        """Most items do, and then need no further look. A rewrite always gets one."""
        return not any(
            said.referred or len({*said.people, *said.imported}) > 1 or task.by_name[name].prefill
            for (name, _), said in self.said.items()
        )


def load_votes(session: Session, study_id: int, item_id: int | None = None) -> dict[int, ItemVotes]:
    """By item id, for one item or for the whole study. They are yet to be weighed."""
    query = _STUDY_VOTES if item_id is None else _ITEM_VOTES
    rows = query.rows(session, study=study_id, item=item_id)
    votes: dict[int, ItemVotes] = defaultdict(ItemVotes)
    for item, *vote in rows:
        votes[item].add(*vote)
    return votes


def weighed_votes(
    session: Session, study: OpenStudy, item_ids: Sequence[int]
) -> dict[int, ItemVotes]:
    """Ready for the study's method. Call it before the transaction changes any rating."""
    votes = {item: load_votes(session, study.id, item)[item] for item in item_ids}
    if study.settings.gold_method == "dawid_skene" and votes:
        key, state = (study.db.name, study.secret), study_state(session, study)
        known = _weights.get(key)
        if known is None or known[0] != state:
            known = _weights[key] = state, fit_weights(session, study)
        for item, each in votes.items():
            each.weigh(known[1].get(item, {}))
    return votes


def fit_weights(session: Session, study: OpenStudy) -> Weights:
    """From the very dataset that statistics and exports get."""
    session.flush()
    dataset = read_dataset(session, study)
    ids = dict(session.exec(select(Item.key, Item.id).where(Item.study_id == study.id)).all())
    weights: Weights = defaultdict(dict)
    for (item, question, part), value in weigh_split_votes(dataset).items():
        weights[ids[item]][question, part] = value
    return weights


def study_state(session: Session, study: OpenStudy) -> tuple[int, int]:
    """It differs whenever the study's ratings do."""
    revision, submissions = _STATE.first(session, study=study.id)
    return revision, submissions
