"""The card's reads: what to do next, and what was done before."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import func
from sqlmodel import col, select

from annotate.stats.dataset import ADJUDICATION
from annotate.store import Database
from annotate.store.sql.bulk import storable
from annotate.store.tables.people import Member
from annotate.store.tables.studies import Item, Lease, Rater, Study, Submission
from annotate.studies.access import Actor, OpenStudy, open_study, roles_by_study
from annotate.studies.labelling.cards import Card, build_cards
from annotate.studies.labelling.desk import Desk, Mode, desk_id, open_desk
from annotate.studies.labelling.leases import deal, items_left
from annotate.studies.labelling.queue import COUNT_LIMIT, REVISION, Queue
from annotate.studies.labelling.stages import Stage, crowd_of, left_today
from annotate.studies.tallies import catch_up

HISTORY_PAGE = 20
_ALL = 2**31 - 1
_domains: dict[tuple[str, str], tuple[Any, list[str]]] = {}
"""Each study's, as of a revision. Finding them reads every item, and each newcomer asks."""


def claim(
    study: OpenStudy,
    mode: Mode = "label",
    tab: str = "",
    have: Collection[str] = (),
    showing: Collection[str] = (),
) -> dict[str, Any]:
    """`order` is all that the person now holds; `cards` leaves out those that they `have`.

    `withdrawn` names those that the card is `showing`, and must take away.
    """
    if mode == "adjudicate":
        catch_up(study)
    with open_desk(study, mode) as desk:
        hand = deal(desk, tab)
        code = _completion_code(desk, hand.stage)
        if code:  # for the table of payments
            desk.member.participant = desk.member.participant | {"code": code}
        order = [lease.token for lease in hand.leases]
        return {
            "stage": hand.stage,
            "order": order,
            "withdrawn": _withdrawn(desk, [token for token in showing if token not in order]),
            "cards": build_cards(desk, [lease for lease in hand.leases if lease.token not in have]),
            "done": desk.member.done if mode == "label" else None,
            "left": hand.left,
            "left_is_more": hand.left >= COUNT_LIMIT,
            "returning": desk.member.guidelines_seen > 0,
            "preferences": desk.preferences.model_dump(mode="json"),
            "completion_code": code,
            "skipped": skipped_disputes(desk) if hand.stage == "finished" else [],
        }


def _withdrawn(desk: Desk, tokens: list[str]) -> list[str]:
    if not tokens:
        return []
    gone = (
        select(Lease.token)
        .where(Lease.rater_id == desk.rater.id, col(Lease.token).in_([*map(storable, tokens)]))
        .where(Item.id == Lease.item_id, col(Item.withdrawn))
    )
    return [*desk.session.exec(gone)]


def has_adjudicated(study: OpenStudy) -> bool:
    """Whether this person has decided or skipped a dispute here."""
    theirs = (
        select(Submission.id)
        .where(Rater.study_id == study.id, Rater.name == ADJUDICATION)
        .where(Submission.rater_id == Rater.id, Submission.person_id == study.actor.person_id)
    )
    with study.read("adjudicator") as session:
        return session.exec(theirs.limit(1)).first() is not None


def skipped_disputes(desk: Desk) -> list[str]:
    """The tokens of the disputes that this adjudicator passed over, once no other is left."""
    if desk.mode != "adjudicate":
        return []
    skipped = (
        select(Lease.token)
        .where(Lease.rater_id == desk.rater.id, Lease.mode == desk.mode)
        .where(Item.id == Lease.item_id, col(Item.disputed))
        .where(col(Item.domain).not_in(desk.preferences.avoid))
        .order_by(col(Lease.claimed_at))
    )
    return [*desk.session.exec(skipped)]


def _completion_code(desk: Desk, stage: Stage) -> str:
    crowd = crowd_of(desk)
    if crowd and stage == "not_qualified":
        return crowd.screened_out_code
    # Someone paid by the hour is not kept waiting for other people's leases to end.
    return crowd.completion_code if crowd and stage in ("finished", "waiting") else ""


def earlier_cards(study: OpenStudy, mode: Mode = "label", have: Collection[str] = ()) -> list[Card]:
    """The latest items that the person answered or skipped, newest first, to go back to."""
    with open_desk(study, mode) as desk:
        if desk.member.paused or desk.rater.excluded:
            return []
        ids = Queue(desk).answered([*have], HISTORY_PAGE)
        leases = desk.session.exec(select(Lease).where(col(Lease.id).in_(ids)))
        in_order = sorted(leases, key=lambda lease: ids.index(lease.id))
        return build_cards(desk, in_order, answered=True)


def own_answers(study: OpenStudy, mode: Mode, tokens: Collection[str] = ()) -> dict[str, Any]:
    """`order` is all that the person can go back to, and `cards` those of it that `tokens` name.

    It goes by the first answer to each item, so that a correction moves nothing.
    """
    with open_desk(study, mode) as desk:
        if desk.member.paused or desk.rater.excluded:
            return {"order": [], "cards": []}
        changeable = set(Queue(desk).answered([], _ALL))
        rows = desk.session.exec(
            select(Lease.id, Lease.token)
            .where(Lease.rater_id == desk.rater.id, Lease.mode == mode)
            .where(Submission.item_id == Lease.item_id, Submission.rater_id == desk.author().id)
            .where(Submission.person_id == desk.member.person_id)
            .group_by(col(Lease.id), col(Lease.token))
            .order_by(func.min(Submission.id))
        )
        ids = {token: id_ for id_, token in rows if id_ in changeable}
        leases = [desk.session.get_one(Lease, ids[token]) for token in tokens if token in ids]
        return {"order": [*ids], "cards": build_cards(desk, leases, answered=True)}


def harm_domains(study: OpenStudy) -> list[str]:
    """What a person can opt out of."""
    key, state = (study.db.name, study.secret), study.db.look_up(REVISION, study=study.id)
    known = _domains.get(key)
    if known is None or known[0] != state:
        with study.read("annotator") as session:
            found = session.exec(select(Item.domain).where(Item.study_id == study.id).distinct())
            known = _domains[key] = state, sorted(domain for domain in found if domain)
    return [*known[1]]


@dataclass(frozen=True)
class WorkLeft:
    """One person's labelling, or adjudication, in one study."""

    study: str
    title: str
    mode: Mode
    desk: str
    archived: bool
    done: int | None
    """None for adjudication, which is not counted by person."""
    left: int
    """Up to COUNT_LIMIT."""
    obstacle: str = ""
    """Why they cannot go on now: `paused`, `not_qualified`, `resting` or `waiting`."""
    skipped: int = 0
    """Where nothing is left: the disputes that they passed over."""

    @property
    def is_ready(self) -> bool:
        return self.left > 0 and not self.obstacle


def workload(db: Database, actor: Actor) -> list[WorkLeft]:
    """Oldest study first. It leases nothing, and enrols the owner nowhere."""
    theirs = select(Study.name).join(Member).where(col(Member.person_id) == actor.person_id)
    with db.read() as session:
        joined = set(session.exec(theirs))
    found = []
    for name, role in roles_by_study(db, actor).items():
        if name in joined:
            study = open_study(db, actor, name, "annotator")
            if role != "annotator":
                found.append(_work(study, "adjudicate"))
            found.append(_work(study, "label"))
    return found


def next_work(db: Database, actor: Actor, study: str | None = None) -> WorkLeft | None:
    """In `study` if any is ready there. Disputes come first, since fewer people can settle them."""
    ready = [work for work in workload(db, actor) if work.is_ready]
    return min(ready, key=lambda work: work.study != study, default=None)


def _work(study: OpenStudy, mode: Mode) -> WorkLeft:
    if mode == "adjudicate" and not study.archived:
        catch_up(study)
    with open_desk(study, mode) as desk:
        member, queue = desk.member, Queue(desk)
        left, obstacle = 0, ""
        if study.archived or member.paused or desk.rater.excluded:
            obstacle = "paused"
        elif member.role == "annotator" and member.qualified is False:
            obstacle = "not_qualified"
        else:
            left, _, assigned = items_left(desk, queue)
            if left and left_today(desk) == 0:
                obstacle = "resting"
            elif left and not (assigned or queue.held(until=desk.now) or queue.take([], 1)):
                obstacle = "waiting"
        done = member.done if mode == "label" else None
        skipped = 0 if left or obstacle else len(skipped_disputes(desk))
    title = study.task.title or study.task.name
    progress = (done, left, obstacle, skipped)
    return WorkLeft(study.name, title, mode, desk_id(study), study.archived, *progress)
