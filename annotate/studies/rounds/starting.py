"""Start a round, in one transaction, or say what starting it would do."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

from sqlmodel import Session, col, func, select

from annotate.errors import UserError
from annotate.options import option, refuse
from annotate.store.tables.people import Member
from annotate.store.tables.studies import Study
from annotate.studies.access import REMOVED, OpenStudy
from annotate.studies.events import record
from annotate.studies.manage import check_new_study, create_study
from annotate.studies.people.members import Invitation, enrol
from annotate.studies.rounds import items as round_items
from annotate.studies.rounds import people, ratings
from annotate.studies.rounds.changes import TaskChange, change_task, kept_questions
from annotate.studies.series import ITEMS, Items, Link, links
from annotate.studies.tallies import retally_study
from annotate.tasks import Task
from annotate.tasks.places import check_places
from annotate.wording import counted, in_words, listing


@dataclass(frozen=True)
class RoundRequest:
    task: Task | None = None
    relabel: Mapping[str, str] = field(default_factory=dict)
    items: Items = "same"
    limit: int | None = None
    keep_ratings: bool = False
    ask_again: Sequence[str] = ()


@dataclass(frozen=True)
class NewRound:
    study: str
    number: int
    items: int
    people: int
    changes: list[str]
    kept_ratings: int
    to_finish: int
    """People's kept answers that lack something new, for which they are asked."""
    warnings: list[str]
    invitations: list[Invitation] = field(default_factory=list)

    def describe(self, *, made: bool) -> str:
        has, keeps, are = (
            ("has", "keeps", "are") if made else ("would have", "would keep", "would be")
        )
        said = [
            f"Round {self.number}, {self.study!r}, {has} {counted(self.items, 'item')} and "
            f"{counted(self.people, 'person', 'people')}: {'; '.join(self.changes)}."
        ]
        if self.kept_ratings:
            said.append(f"It {keeps} {counted(self.kept_ratings, 'rating')}.")
        if self.to_finish:
            cards = counted(self.to_finish, "card")
            said.append(f"People {are} asked only what is new, on {cards}.")
        return " ".join(said)


@dataclass(frozen=True)
class _Plan:
    link: Link
    change: TaskChange
    items: list[round_items.ItemCopy]
    kept: ratings.Kept
    outcome: NewRound


def next_name(study: OpenStudy) -> str:
    with study.read() as session:
        number = links(session)[study.id].number
    stem = study.name.removesuffix(f"-round-{number}")
    return f"{stem}-round-{number + 1}"


def plan_round(study: OpenStudy, name: str, request: RoundRequest) -> NewRound:
    with study.read() as session:
        return _plan(session, study, name, request).outcome


def start_round(study: OpenStudy, name: str, request: RoundRequest, reason: str = "") -> NewRound:
    """The earlier round is left as it is, but for a line in its history."""
    with study.write() as session:
        plan = _plan(session, study, name, request)
        link, settings = plan.link, dict(session.get_one(Study, study.id).settings)
        if link.items != "same":
            settings["hand_picked"] = link.items == "disputed"
        task = plan.change.new
        check_places(task)
        new = create_study(session, study.db, study.actor, name, task, joins=False, **settings)
        session.get_one(Study, new.id).round = asdict(link)
        items = round_items.copy_items(session, new, plan.items)
        if link.items == "same":
            round_items.copy_samples(session, study, new, items)
        raters = people.copy_raters(session, study, new, {a.rater for a in plan.kept.answers})
        invitations = people.copy_members(session, study, new, raters)
        if study.actor.person_id is not None:
            enrol(session, new, study.actor.person_id, "researcher")
        if request.keep_ratings:
            ratings.copy_ratings(session, new, plan.kept, items, raters)
            round_items.copy_looks(session, study, new, items, raters, plan.change, link.kept)
            ratings.hold_places(session, study, plan.kept, items, raters)
        retally_study(session, new)
        what = f"the {link.items} items, and {counted(plan.kept.ratings, 'rating')} kept"
        told = f"with {what}: {'; '.join(plan.outcome.changes)}"
        for where, text in (
            (study, f"Round {link.number} started as {name!r}, {told}"),
            (new, f"Round {link.number}, after {study.name!r}, {told}"),
        ):
            record(session, where, "study", text, reason=reason)
        return replace(plan.outcome, invitations=invitations)


def _plan(session: Session, study: OpenStudy, name: str, request: RoundRequest) -> _Plan:
    _check(request)
    check_new_study(session, study.actor, name)
    change = change_task(study.task, request.task, request.relabel)
    chosen = round_items.choose_items(session, study, request.items, request.limit)
    items = round_items.fit_to_task(chosen, change)
    questions = kept_questions(change, request.ask_again) if request.keep_ratings else []
    kept = ratings.Kept()
    if request.keep_ratings:
        kept = ratings.keep_ratings(session, study, items, change, questions)
    else:
        for item in items:
            item.columns.update(set_aside_at=None, origin="", origin_at=None)
    number = links(session)[study.id].number + 1
    link = Link(study.id, number, request.items, change.relabel, questions)
    working = ratings.at_work(session, study)
    unfinished = [answer.rater in working for answer in kept.answers if answer.unfinished]
    warnings = [*_of_ratings(change, questions, kept, unfinished.count(False))]
    if dropped := len(chosen) - len(items):
        warnings.append(
            f"Left out {counted(dropped, 'practice item')} with no expected answer in the new task."
        )
    crowd = select(func.count()).where(Member.study_id == study.id, col(Member.crowd_id) > 0)
    if participants := session.exec(crowd).one():
        warnings.append(
            f"The crowd's {counted(participants, 'participant')} and its link stay in "
            f"{study.name!r}. Open a new link for this round."
        )
    outcome = NewRound(
        study=name,
        number=number,
        items=sum(not item.is_practice for item in items),
        people=sum(member.role != REMOVED for member in people.coming_along(session, study)),
        changes=change.describe(),
        kept_ratings=kept.ratings,
        to_finish=unfinished.count(True),
        warnings=warnings,
    )
    return _Plan(link, change, items, kept, outcome)


def _check(request: RoundRequest) -> None:
    if request.items not in ITEMS:
        raise UserError(f"{option('items')} is {in_words(ITEMS, 'or')}, not {request.items!r}.")
    if request.limit is not None and request.limit < 1:
        raise UserError(f"{option('limit')} is 1 or more.")
    if request.items == "same":
        refuse("a round on the same items", limit=request.limit)
    if not request.keep_ratings:
        refuse("a round that keeps no ratings", ask_again=request.ask_again)


def _of_ratings(
    change: TaskChange, questions: Sequence[str], kept: ratings.Kept, by_absent: int
) -> Iterator[str]:
    for name in questions:
        if lost := {value: n for (own, value), n in kept.lost.items() if own == name}:
            yield (
                f"Not kept: {counted(sum(lost.values()), 'rating')} of {name!r} with a label that "
                f"the new task lacks ({listing(lost, 5)}). People are asked those again. To keep "
                f"them, say what each label becomes with {option('relabel')}."
            )
        if kept.answers and (added := change.added_options(name)):
            yield (
                f"The kept ratings of {name!r} were given without {listing(added)} to choose. "
                f"To have people answer it anew, use {option('ask_again', name)}."
            )
    if by_absent:
        yield (
            f"The new task asks more than {counted(by_absent, 'kept answer')} by people who are "
            "not at work here, such as imported annotators. Invite them under the same name, and "
            "they are asked only what is new. Otherwise others label those items in full."
        )
