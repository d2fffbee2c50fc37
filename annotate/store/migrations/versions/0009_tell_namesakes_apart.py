"""Tell namesakes apart, give no study's id twice, and record safety copies and erasures.

Until now an invitation joined whoever had its name, in any study. That stands where the owner
invited both, and it makes nobody else a researcher. Any other membership becomes a person of its
own, with the links that were made for it.
"""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

NEVER_REUSED = {"sqlite_autoincrement": True}
NEW_LINK = "New link"


@dataclass(frozen=True)
class Place:
    """A membership, and how it came about."""

    member: Any
    study: Any
    first_round: int
    by_owner: bool
    by_themselves: bool
    """They started the study."""
    has_owners_link: bool
    leads: bool


def upgrade() -> None:
    with op.batch_alter_table("person", table_kwargs=NEVER_REUSED) as person:
        person.drop_constraint("uq_person_name", type_="unique")
        person.create_index("ix_person_name", ["name"])
        person.add_column(sa.Column("key", sa.String(), nullable=True))
    op.add_column("member", sa.Column("desk", sa.String(), server_default="", nullable=False))
    found = sa.MetaData()
    found.reflect(op.get_bind())
    _tell_apart(found.tables)
    _ask_consent_again(found.tables)
    with op.batch_alter_table("person", table_kwargs=NEVER_REUSED) as person:
        person.alter_column("key", existing_type=sa.String(), nullable=False)
        person.create_unique_constraint("uq_person_key", ["key"])
    if op.get_bind().dialect.name == "sqlite":
        with op.batch_alter_table("study", recreate="always", table_kwargs=NEVER_REUSED):
            pass
    op.create_table(
        "safety_copy",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("path", sa.String(), nullable=False),
        sa.Column("study", sa.String(), nullable=False),
        sa.Column("deleted_by", sa.String(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_safety_copy")),
    )
    op.create_table(
        "erasure",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("person_key", sa.String(), nullable=False),
        sa.Column("marks", sa.JSON(), nullable=False),
        sa.Column("notes", sa.Boolean(), nullable=False),
        sa.Column("pseudonym", sa.String(), nullable=False),
        sa.Column("unfinished", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_erasure")),
    )


def _run(statement: Any) -> Any:
    return op.get_bind().execute(statement)


def _digest(*words: object) -> str:
    return hashlib.sha256("/".join(map(str, words)).encode()).hexdigest()


def _tell_apart(tables: Any) -> None:
    person = tables["person"]
    people = _run(sa.select(person).order_by(person.c.id)).all()
    places = _places(tables, {each.id for each in people if each.owner})
    for each in people:
        groups = [places[each.id]] if each.owner else _groups(places[each.id])
        first = groups[0] if groups else []
        key = _key(first) if first else _digest(each.id, each.created_at)[:32]
        _run(person.update().filter_by(id=each.id).values(key=key))
        if len(groups) > 1:
            _split(tables, each, groups)


def _key(group: list[Place]) -> str:
    """The same in every backup that is upgraded, so that a recovered study finds its people."""
    return _digest(group[0].study.secret, "rater", group[0].member.rater_id)[:32]


def _places(tables: Any, owners: set[int]) -> dict[int, list[Place]]:
    event, member = tables["event"], tables["member"]
    studies = {study.id: study for study in _run(sa.select(tables["study"]))}
    lines = defaultdict(list)
    about_people = sa.select(event).where(event.c.action.in_(["role", "access"]))
    for line in _run(about_people.order_by(event.c.id)):
        lines[line.rater_id].append(line)
    places = defaultdict(list)
    for row in _run(sa.select(member).order_by(member.c.id)):
        own = lines[row.rater_id]
        roles = [line for line in own if line.action == "role"]
        inviter = roles[0].person_id if roles else None
        links = {line.person_id for line in own if line.text.startswith(NEW_LINK)}
        places[row.person_id].append(
            Place(
                member=row,
                study=studies[row.study_id],
                first_round=_rounds(studies, row.study_id)[-1],
                by_owner=inviter is None or inviter in owners,
                by_themselves=inviter == row.person_id,
                has_owners_link=bool(links & {None, *owners}),
                leads=row.role == "researcher",
            )
        )
    return places


def _rounds(studies: dict[int, Any], study_id: int) -> list[int]:
    """The study, and the rounds before it. The last may have been deleted."""
    ids = [study_id]
    while ids[-1] in studies and 0 < (studies[ids[-1]].round.get("previous") or 0) < ids[-1]:
        ids.append(studies[ids[-1]].round["previous"])
    return ids


def _groups(places: list[Place]) -> list[list[Place]]:
    """The memberships that are known to be one person's, oldest first."""
    groups: dict[object, list[Place]] = {}
    of_round: dict[int, object] = {}
    for place in places:
        # Only a link from the owner lets a researcher start a study.
        founders = [
            name
            for name, group in groups.items()
            if any(each.leads and each.has_owners_link for each in group)
        ]
        name: object = place.member.id
        if place.first_round in of_round:
            name = of_round[place.first_round]
        elif place.member.crowd_id:
            sent = place.member.participant
            name = "platform" if sent.get("study") or sent.get("session") else name
        elif place.by_themselves:
            name = founders[0] if len(founders) == 1 else name
        elif place.by_owner:
            name = "researcher" if place.leads else "rater"
        groups.setdefault(name, []).append(place)
        if not place.member.crowd_id:
            of_round[place.first_round] = name
    return list(groups.values())


def _split(tables: Any, old: Any, groups: list[list[Place]]) -> None:
    person = tables["person"]
    ids = [old.id]
    for group in groups[1:]:
        new = person.insert().values(
            name=old.name, owner=False, key=_key(group), created_at=group[0].member.created_at
        )
        ids.append(_run(new.returning(person.c.id)).scalar_one())
        for place in group:
            _move(tables, place, ids[-1])
    by_id = dict(zip(ids, groups, strict=True))
    from_owner = [id_ for id_, group in by_id.items() if any(p.has_owners_link for p in group)]
    _share_credentials(tables["credential"], old.id, by_id, from_owner)
    if old.email and from_owner:
        # Which invitation gave the address was not recorded, so it goes where it opens least.
        holder = min(from_owner, key=lambda id_: any(place.leads for place in by_id[id_]))
        _run(person.update().filter_by(id=old.id).values(email=None))
        _run(person.update().filter_by(id=holder).values(email=old.email))


def _move(tables: Any, place: Place, person_id: int) -> None:
    study, old = place.study, place.member.person_id
    desk = _digest(study.secret, old)[:20]
    _run(tables["member"].update().filter_by(id=place.member.id).values(desk=desk))
    for name in ("member", "credential", "submission", "event", "remark"):
        theirs = tables[name].update().filter_by(study_id=study.id, person_id=old)
        _run(theirs.values(person_id=person_id))
    runs = tables["run"].update().filter_by(study=study.name, person_id=old)
    _run(runs.values(person_id=person_id))


def _share_credentials(
    credential: Any, old: int, groups: dict[int, list[Place]], from_owner: list[int]
) -> None:
    """Those for all of a person's studies. One whose holder cannot be told is ended."""
    holders = {place.study.name: id_ for id_, group in groups.items() for place in group}
    held = _run(sa.select(credential).filter_by(person_id=old, study_id=None)).all()
    # A sign-in has the time of its link.
    landings = {each.created_at: each.landing for each in held if each.landing}
    for each in held:
        holder = from_owner[0] if len(from_owner) == 1 else None
        if landing := landings.get(each.created_at):
            holder = holders.get(landing)
        if holder is None:
            _run(credential.delete().filter_by(digest=each.digest))
        else:
            _run(credential.update().filter_by(digest=each.digest).values(person_id=holder))


def _ask_consent_again(tables: Any) -> None:
    """Of those who accepted a text that has been reworded since, here or in an earlier round."""
    event, member = tables["event"], tables["member"]
    rewordings = (
        sa.select(event.c.study_id, event.c.created_at)
        .filter_by(action="settings")
        .where(event.c.text.startswith("Consent: "))
    )
    lines = _run(rewordings).all()
    studies = {study.id: study for study in _run(sa.select(tables["study"]))}
    for study_id in studies:
        times, until = [], float("inf")
        for each in _rounds(studies, study_id):
            times += [at for where, at in lines if where == each and at < until]
            until = studies[each].created_at if each in studies else until
        if times:
            stale = member.update().filter_by(study_id=study_id)
            _run(stale.where(member.c.consented_at < max(times)).values(consented_at=None))
