"""Let people in and out of a study, and change what they may do."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from annotate.api.parts import StudyPart
from annotate.api.reading import many
from annotate.api.summary import Summary
from annotate.errors import UserError
from annotate.options import option
from annotate.wording import counted, listing

if TYPE_CHECKING:
    from annotate.studies.access import Role


class Payment(Summary):
    """`by_heading` has the same rows as a spreadsheet heads them."""

    def __init__(self, by_heading: list[dict[str, Any]]) -> None:
        rows = [{_key(name): cell for name, cell in row.items()} for row in by_heading]
        minutes = sum(row["active_minutes"] for row in rows)
        text = f"{counted(len(rows), 'person', 'people')}, active for {minutes / 60:,.1f} hours."
        super().__init__({"people": rows}, text, rows)
        self.by_heading = by_heading

    def bonuses(self, reward: float = 0) -> str:
        """Lines for Prolific's bulk bonus payment: each amount, less the `reward` that it pays."""
        from annotate.studies.people.payment import bonus_lines

        return "\n".join(bonus_lines(self.by_heading, reward))

    def save(self, out: str | Path | BinaryIO, name: str = "payment.csv") -> None:
        """In the format of the path's extension; for an open file, in that of `name`."""
        from annotate.formats.writing.atomic import atomic_file
        from annotate.studies.people.payment import write_payment

        if isinstance(out, str | Path):
            with atomic_file(Path(out)) as file:
                write_payment(self.by_heading, Path(out).name, file)
        else:
            write_payment(self.by_heading, name, out)


class People(StudyPart):
    def people(self, *, find: str = "") -> Summary:
        """The study's members, with their roles and progress.

        `find` is part of a name, a pseudonym, or a crowd platform's participant or session id.
        """
        from annotate.studies.progress import MemberRow, list_members

        members = [member for member in list_members(self.opened) if member.matches(find)]
        rows = [asdict(member) | {"status": member.status} for member in members]
        text = "\n".join(
            f"{m.name} ({m.role}): {counted(m.done, 'item')}, {m.status.lower()}"
            + (f"; participant id {m.participant}" if m.participant else "")
            for m in members
        )
        nobody = f"Nobody here matches {find!r}." if find else "Nobody is in this study yet."
        columns = [*(entry.name for entry in fields(MemberRow)), "status"]
        return Summary({"people": rows}, text or nobody, rows, columns)

    def invite(
        self,
        name: str,
        *,
        role: Role | None = None,
        days: float | None = None,
        email: str | None = None,
        same_as: str | None = None,
        base_url: str | None = None,
    ) -> str:
        """Add a person, or give a member another link, and return their sign-in link.

        Without `role`, a newcomer is an annotator, and anyone else has the role they last had.
        Someone of the same name in another study is another person, unless the owner names that
        study in `same_as`, or gives both the same `email`.
        """
        from annotate.studies.people import members, sign_in

        _check_role(role or "annotator")
        days = sign_in.LINK_DAYS if days is None else days
        token = members.invite(self.opened, name, role, days=days, email=email, same_as=same_as)
        self.feedback.tell(
            f"Send this link to {name} alone. It signs in as them, for {days:g} days."
        )
        is_owner = self.workspace.actor.owner
        if is_owner and (others := members.other_studies(self.opened, name).namesakes):
            self.feedback.tell(
                f"The {name} in {listing(others, 5)} counts as someone else. If they are one "
                f"person, invite them again with {option('same_as', others[0])}."
            )
        return sign_in.link_url(self.workspace.context.address(base_url), token)

    def invite_newcomers(
        self,
        names: Iterable[str],
        *,
        role: Role = "annotator",
        days: float | None = None,
        base_url: str | None = None,
    ) -> Summary:
        """All or none, with a `link` for each. A name that the study has already is refused."""
        from annotate.studies.people import members, sign_in

        _check_role(role)
        days = sign_in.LINK_DAYS if days is None else days
        address = self.workspace.context.address(base_url)
        rows = [
            {
                "name": each.name,
                "link": sign_in.link_url(address, each.token),
                "opens_other_studies": False,
            }
            for each in members.invite_newcomers(self.opened, many(names), role, days)
        ]
        return Summary({"people": rows}, "\n".join(f"{r['name']}\t{r['link']}" for r in rows), rows)

    def separate(self, name: str, *, reason: str = "") -> Summary:
        """Say, as the owner, that a member is not the person of that name in other studies."""
        from annotate.studies.people import members

        members.separate(self.opened, name, reason)
        text = (
            f"The {name} in {self.name} is now a person of their own. Each keeps the links that "
            "were made for their studies. An address for sign-in must be given again."
        )
        return Summary({"name": name}, text)

    def revoke(self, name: str, *, everywhere: bool = False, reason: str = "") -> None:
        """Close this study to a person's links and sign-ins at once. Their labels stay.

        Their other studies stay open to them, unless the owner asks for `everywhere`.
        """
        from annotate.studies.people import members

        others = members.revoke(self.opened, name, reason, everywhere=everywhere)
        if others and self.workspace.actor.owner:
            self.feedback.warn(
                f"{name} is still in {counted(others, 'other study', 'other studies')}. "
                f"If a link has leaked, revoke again with {option('everywhere', True)}."
            )

    def remove_person(self, name: str, *, reason: str = "") -> None:
        """End their access to the study. Their ratings stay."""
        from annotate.studies.people import members

        members.remove(self.opened, name, reason)

    def set_role(self, name: str, role: Role, *, reason: str = "") -> None:
        from annotate.studies.people import members

        _check_role(role)
        members.set_role(self.opened, name, role, reason)

    def set_paused(self, name: str, paused: bool = True, *, reason: str = "") -> None:
        """A paused person gets no new items. Their ratings still count."""
        from annotate.studies.people import members

        members.set_paused(self.opened, name, paused, reason)

    def set_excluded(self, name: str, excluded: bool = True, *, reason: str = "") -> None:
        """Leave any rater's ratings out of gold, statistics and exports. Nothing is deleted."""
        from annotate.studies.people import members

        members.set_excluded(self.opened, name, excluded, reason)

    def set_qualified(self, name: str, qualified: bool | None, *, reason: str = "") -> None:
        """Overrule the qualification round. None has it marked again."""
        from annotate.studies.people import members

        members.set_qualified(self.opened, name, qualified, reason)

    def erase(self, name: str, *, notes: bool = False) -> Summary:
        """Erase who a person is, in all their studies, for good. Their labels stay.

        Unless the result is `scrubbed`, the database's files may still hold traces.
        """
        from annotate.studies.people.erasure import erase

        erased = erase(
            self.opened, name, notes=notes, finished=self.workspace.context.finished_erasures
        )
        return Summary(asdict(erased), "\n".join(erased.report()))

    def payment(self, *, rate: float = 0, out: str | Path | None = None) -> Payment:
        """Each person's work and active time. `rate` is the pay for an active hour."""
        from annotate.studies.people.payment import payment_rows

        payment = Payment(payment_rows(self.opened, rate))
        if out:
            payment.save(out)
        return payment


def _check_role(role: str) -> None:
    from annotate.studies.access import ROLES

    if role not in ROLES:
        raise UserError(f"{option('role')} is one of {listing(ROLES)}, not {role!r}.")


def _key(heading: str) -> str:
    return heading.lower().partition(" (")[0].replace(" ", "_")
