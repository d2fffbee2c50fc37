"""Commands that let people in and out."""

from typing import Annotated, Literal

import typer

from annotate.cli.common.options import (
    DEFAULT_DB,
    BaseUrl,
    Db,
    Json,
    Reason,
    StudyArgument,
    StudyOption,
    print_json,
    print_result,
    study_at,
    tell,
    workspace_at,
)
from annotate.errors import UserError
from annotate.options import refuse

Name = Annotated[str, typer.Argument(help="What the person is called in the study.")]
Role = Literal["annotator", "adjudicator", "researcher"]


def invite(
    name: Name,
    study: StudyOption,
    role: Annotated[
        Role | None,
        typer.Option(
            help="A newcomer is an annotator, and anyone else has the role they last had."
        ),
    ] = None,
    base_url: BaseUrl = None,
    days: Annotated[float | None, typer.Option(help="How long the link works: 60 days.")] = None,
    email: Annotated[str | None, typer.Option(help="Their address, for OIDC sign-in.")] = None,
    same_as: Annotated[
        str | None,
        typer.Option(metavar="STUDY", help="They are the person of this name in that study."),
    ] = None,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Add a person to a study, and print their sign-in link."""
    link = study_at(db, study).invite(
        name, role=role, days=days, email=email, same_as=same_as, base_url=base_url
    )
    print_result({"name": name, "link": link} if as_json else link, as_json)


def people(
    study: StudyArgument,
    name: Annotated[
        str, typer.Argument(help="A name or a participant id. To search, part of one will do.")
    ] = "",
    role: Annotated[
        Role | None,
        typer.Option(help="Give them this role."),
    ] = None,
    paused: Annotated[
        bool | None, typer.Option("--paused/--resumed", help="Whether they get new items.")
    ] = None,
    excluded: Annotated[
        bool | None, typer.Option("--excluded/--included", help="Whether their ratings count.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="End their access.")] = False,
    separate: Annotated[
        bool, typer.Option("--separate", help="They are not their namesake in other studies.")
    ] = False,
    reason: Reason = "",
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """List a study's people, or pause, exclude, remove or change the role of one."""
    opened = study_at(db, study)
    changes = sum(change is not None for change in (role, paused, excluded)) + remove + separate
    if changes > 1 or (changes and not name):
        raise UserError("Name one person, and make one change at a time.")
    if not changes:
        refuse("a listing, which changes nothing", reason=reason)
    if role:
        opened.set_role(name, role, reason=reason)
    elif paused is not None:
        opened.set_paused(name, paused, reason=reason)
    elif excluded is not None:
        opened.set_excluded(name, excluded, reason=reason)
    elif remove:
        opened.remove_person(name, reason=reason)
    elif separate:
        tell(opened.separate(name, reason=reason).text)
    found = opened.people(find=name)
    if as_json:
        print_json(found)
    elif excluded is not None:
        print(f"The ratings of {name} {'are excluded' if excluded else 'count again'}.")
    else:
        print(found)


def revoke(
    name: Name,
    study: StudyOption,
    db: Db = DEFAULT_DB,
    everywhere: Annotated[
        bool, typer.Option("--everywhere", help="In all their studies, as after a leaked link.")
    ] = False,
    reason: Reason = "",
    as_json: Json = False,
) -> None:
    """Close a study to a person's links and sign-ins at once. Their labels stay."""
    study_at(db, study).revoke(name, everywhere=everywhere, reason=reason)
    if as_json:
        print_json({"name": name, "study": study, "everywhere": everywhere})
        return
    print(
        f"{name} is signed out of {'every study' if everywhere else study}. "
        "`annotate invite` gives them a new link."
    )


def erase(
    name: Annotated[str, typer.Argument(help="Their name in the study, or their participant id.")],
    study: StudyOption,
    notes: Annotated[bool, typer.Option("--notes", help="Erase their notes too.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Erase who a person is, in all their studies. Their labels stay, under a pseudonym."""
    opened = study_at(db, study)
    if not yes:
        typer.confirm(f"Erase {name!r}? This cannot be undone", abort=True, err=True)
    erased = opened.erase(name, notes=notes)
    print_result(erased, as_json)
    if not erased["scrubbed"]:
        raise typer.Exit(1)


def owner(
    revoke_others: Annotated[
        bool, typer.Option("--revoke-others", help="End the owner's other links and sign-ins.")
    ] = False,
    base_url: BaseUrl = None,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Print a link that signs in as the owner, a researcher in every study."""
    link = workspace_at(db).owner_link(revoke_others=revoke_others, base_url=base_url)
    print_result({"link": link} if as_json else link, as_json)
