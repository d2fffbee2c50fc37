"""Let people in and out of a study, and change what they may do."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, BinaryIO

from annotate.api.parts import StudyPart
from annotate.api.reading import many
from annotate.api.summary import Summary
from annotate.errors import UserError
from annotate.formats.writing.atomic import atomic_file
from annotate.options import option
from annotate.studies.access import ROLES, Role
from annotate.studies.crowds.payment import (
    LONGEST_ANSWER_MINUTES,
    bonus_lines,
    payment_rows,
    write_payment,
)
from annotate.studies.erasure.erasing import erase
from annotate.studies.people import members
from annotate.studies.people.identity import Elsewhere
from annotate.studies.people.members import MAX_LINK_DAYS
from annotate.studies.people.sign_in import LINK_DAYS, link_url
from annotate.studies.progress import MemberRow, OtherRater, list_members, list_other_raters
from annotate.studies.pseudonyms import pseudonyms
from annotate.wording import counted, listing

__all__ = [
    "LINK_DAYS",
    "LONGEST_ANSWER_MINUTES",
    "MAX_LINK_DAYS",
    "MemberRow",
    "OtherRater",
    "Payment",
    "People",
    "PeoplePages",
]


class Payment(Summary):
    """Each person's work, active time and pay, under `people`.

    Args:
        by_heading: The rows, keyed by a spreadsheet's column headings. They stay available
            as the attribute of this name.
    """

    def __init__(self, by_heading: list[dict[str, Any]]) -> None:
        rows = [{_key(name): cell for name, cell in row.items()} for row in by_heading]
        minutes = sum(row["active_minutes"] for row in rows)
        text = f"{counted(len(rows), 'person', 'people')}, active for {minutes / 60:,.1f} hours."
        super().__init__({"people": rows}, text, rows)
        self.by_heading = by_heading

    def bonuses(self, reward: float = 0) -> str:
        """Write the lines for Prolific's bulk bonus payment, as `participant_id,amount`.

        Args:
            reward: What Prolific pays each participant, which is taken off their amount.
        """
        return "\n".join(bonus_lines(self.by_heading, reward))

    def save(self, out: str | Path | BinaryIO, name: str = "payment.csv") -> None:
        """Write the table to a file. It holds names, so keep it apart from what you publish.

        Args:
            out: A `.csv` or `.xlsx` path, or an open binary file.
            name: For an open file, a file name whose extension chooses the format.
        """
        if isinstance(out, str | Path):
            with atomic_file(Path(out)) as file:
                write_payment(self.by_heading, Path(out).name, file)
        else:
            write_payment(self.by_heading, name, out)


class People(StudyPart):
    """Invite people to a study, change what they may do, and work out their pay."""

    def people(self, *, find: str = "") -> Summary:
        """List the study's members, with their roles, status and progress.

        Args:
            find: Part of a name, a pseudonym, or a crowd platform's participant or session id.

        Example:
            >>> link = study.invite("rater-1")
            >>> study.people(find="rater-1")
            rater-1 (annotator): 0 items, not started
        """
        found = [member for member in list_members(self.opened) if member.matches(find)]
        rows = [asdict(member) | {"status": member.status} for member in found]
        text = "\n".join(
            f"{m.name} ({m.role}): {counted(m.done, 'item')}, {m.status.lower()}"
            + (f"; participant id {m.participant}" if m.participant else "")
            for m in found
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
        """Add a person, or give a member another link.

        Someone of the same name in another study is another person, unless the owner gives
        `same_as`, or the same `email` for both.

        Args:
            name: What the person is called in the study. Exports use a pseudonym.
            role: `annotator`, `adjudicator` or `researcher`. By default a newcomer is an
                annotator, and anyone else has the role that they last had.
            days: How long the link works. The default is 60.
            email: Their address, for OIDC sign-in. Only the owner can give it.
            same_as: Another study in which this person has the same name. Only the owner can
                give it.
            base_url: The address at which people reach the app. The default is
                `ANNOTATE_BASE_URL`, then the app that `serve` started, then this computer.

        Returns:
            Their sign-in link, which cannot be shown again.

        Example:
            >>> link = study.invite("rater-1", base_url="https://label.example.org")
            >>> link.startswith("https://label.example.org/signin?token=")
            True
        """
        _check_role(role or "annotator")
        days = LINK_DAYS if days is None else days
        token = members.invite(self.opened, name, role, days=days, email=email, same_as=same_as)
        self.feedback.tell(
            f"Send this link to {name} alone. It signs in as them, for {days:g} days."
        )
        if others := PeoplePages(self.context).other_studies(name).namesakes:
            self.feedback.tell(
                f"The {name} in {listing(others, 5)} counts as someone else. If they are one "
                f"person, invite them again with {option('same_as', others[0])}."
            )
        return link_url(self.workspace.context.address(base_url), token)

    def invite_newcomers(
        self,
        names: Iterable[str],
        *,
        role: Role = "annotator",
        days: float | None = None,
        base_url: str | None = None,
    ) -> Summary:
        """Invite several new people. If the study has one of the names already, nobody is added.

        Args:
            names: What they are called in the study.
            role: The role that all of them get.
            days: How long the links work. The default is 60.
            base_url: The address at which people reach the app. The default is
                `ANNOTATE_BASE_URL`, then the app that `serve` started, then this computer.

        Returns:
            Each one's `name` and sign-in `link`, under `people`.

        Example:
            >>> made = study.invite_newcomers(["rater-1", "rater-2"])
            >>> [person["name"] for person in made["people"]]
            ['rater-1', 'rater-2']
        """
        _check_role(role)
        days = LINK_DAYS if days is None else days
        address = self.workspace.context.address(base_url)
        rows = [
            {"name": each.name, "link": link_url(address, each.token)}
            for each in members.invite_newcomers(self.opened, many(names), role, days)
        ]
        return Summary({"people": rows}, "\n".join(f"{r['name']}\t{r['link']}" for r in rows), rows)

    def separate(self, name: str, *, reason: str = "") -> Summary:
        """Mark a member as a different person from their namesake in other studies.

        Only the owner can do this.

        Args:
            name: Their name in the study, or their participant id.
            reason: Why, for the study's history.
        """
        members.separate(self.opened, name, reason)
        text = (
            f"The {name} in {self.name} is now a person of their own. Each keeps the links that "
            "were made for their studies. An address for sign-in must be given again."
        )
        return Summary({"name": name}, text)

    def revoke(self, name: str, *, everywhere: bool = False, reason: str = "") -> None:
        """Close this study to a person's links and sign-ins at once. Their labels stay.

        Args:
            name: Their name in the study, or their participant id.
            everywhere: Close all their studies, as after a leaked link. Only the owner can.
            reason: Why, for the study's history.
        """
        others = members.revoke(self.opened, name, reason, everywhere=everywhere)
        if others and self.workspace.actor.owner:
            self.feedback.warn(
                f"{name} is still in {counted(others, 'other study', 'other studies')}. "
                f"If a link has leaked, revoke again with {option('everywhere', True)}."
            )

    def remove_person(self, name: str, *, reason: str = "") -> None:
        """End a person's access to the study. Their ratings stay.

        Args:
            name: Their name in the study, or their participant id.
            reason: Why, for the study's history.
        """
        members.remove(self.opened, name, reason)

    def set_role(self, name: str, role: Role, *, reason: str = "") -> None:
        """Change a member's role.

        Args:
            name: Their name in the study, or their participant id.
            role: An `annotator` labels, an `adjudicator` also settles disputes, and a
                `researcher` also sees and changes everything in the study.
            reason: Why, for the study's history.
        """
        _check_role(role)
        members.set_role(self.opened, name, role, reason)

    def set_paused(self, name: str, paused: bool = True, *, reason: str = "") -> None:
        """Stop giving a person new items, or start again. Their ratings still count.

        Args:
            name: Their name in the study, or their participant id.
            paused: False lets them go on.
            reason: Why, for the study's history.
        """
        members.set_paused(self.opened, name, paused, reason)

    def set_excluded(self, name: str, excluded: bool = True, *, reason: str = "") -> None:
        """Leave a rater's ratings out of gold, statistics and exports. Nothing is deleted.

        Args:
            name: A member, a participant id, an imported rater or a judge.
            excluded: False makes their ratings count again.
            reason: Why, for the study's history.

        Example:
            >>> study.set_excluded("second", reason="Did not read the guidelines")
            >>> study.set_excluded("second", False)
        """
        members.set_excluded(self.opened, name, excluded, reason)

    def set_qualified(self, name: str, qualified: bool | None, *, reason: str = "") -> None:
        """Overrule a person's result in the qualification round.

        Args:
            name: Their name in the study, or their participant id.
            qualified: True counts them as passed, and False as not passed. None marks their
                answers again, by today's pass mark.
            reason: Why, for the study's history.
        """
        members.set_qualified(self.opened, name, qualified, reason)

    def erase(self, name: str, *, notes: bool = False) -> Summary:
        """Erase who a person is, in all their studies. This cannot be undone.

        Their labels stay, under a pseudonym.

        Args:
            name: Their name in the study, or their participant id.
            notes: Erase their notes too.

        Returns:
            What was erased. If `scrubbed` is false, the database's files may still hold traces.
        """
        erased = erase(
            self.opened, name, notes=notes, finished=self.workspace.context.finished_erasures
        )
        return Summary(asdict(erased), "\n".join(erased.report()))

    def payment(self, *, rate: float = 0, out: str | Path | None = None) -> Payment:
        """Work out each person's items, active time and pay.

        Args:
            rate: The pay for an active hour. Without it, there are no amounts.
            out: A `.csv` or `.xlsx` file to write the table to.

        Example:
            >>> link = study.invite("rater-1")
            >>> study.payment(rate=12)
            1 person, active for 0.0 hours.
        """
        payment = Payment(payment_rows(self.opened, rate))
        if out:
            payment.save(out)
        return payment


class PeoplePages(StudyPart):
    """What the pages show about people, beyond the public methods."""

    def members(self) -> dict[str, MemberRow]:
        """Return everyone who was invited or has joined, by name."""
        return {member.name: member for member in list_members(self.opened)}

    def other_raters(self) -> dict[str, OtherRater]:
        """Return the judges and imported raters, by name."""
        return {rater.name: rater for rater in list_other_raters(self.opened)}

    def pseudonyms(self) -> Mapping[str, str]:
        """Return the name that exports give each person."""
        return pseudonyms(self.opened)

    def last_change(self, name: str) -> int:
        """Return a number that changes with each line of the history about a rater."""
        return members.latest_event(self.opened, name)

    def other_studies(self, name: str) -> Elsewhere:
        """Return a member's other studies and their namesakes'. Only the owner is told of any."""
        study = self.opened
        return members.other_studies(study, name) if study.actor.owner else Elsewhere([], [])


def _check_role(role: str) -> None:
    if role not in ROLES:
        raise UserError(f"{option('role')} is one of {listing(ROLES)}, not {role!r}.")


def _key(heading: str) -> str:
    return heading.lower().partition(" (")[0].replace(" ", "_")
