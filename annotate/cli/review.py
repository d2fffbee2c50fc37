"""The commands that read disagreements and correct gold."""

from typing import Annotated, Literal

import typer

from annotate.api.results import Table
from annotate.cli.common.options import (
    DEFAULT_DB,
    Db,
    Json,
    Reason,
    StudyArgument,
    print_json,
    print_result,
    study_at,
)
from annotate.cli.common.printing import print_table
from annotate.errors import UserError

SHOWN = 30
Item = Annotated[str, typer.Argument(metavar="ITEM", help="The item's key.")]
Place = Annotated[str, typer.Argument(metavar="QUESTION[.PART]", help="Which of its answers.")]


def gold(
    study: StudyArgument,
    item: Item,
    answers: Annotated[
        list[str] | None,
        typer.Argument(metavar="[QUESTION[.PART]=VALUE]...", help="The right answers."),
    ] = None,
    reason: Reason = "",
    adjudicate: Annotated[
        bool,
        typer.Option(
            "--adjudicate", help="Send it to adjudication: all of it, or the questions named."
        ),
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back its latest decision.")] = False,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Set an item's gold, send it to adjudication, or undo either. By itself, show its gold."""
    opened, answers = study_at(db, study), answers or []
    if undo and (adjudicate or answers):
        raise UserError("--undo takes back the item's latest decision, and goes with no answers.")
    if undo:
        result = opened.undo_gold(item, reason=reason)
    elif adjudicate:
        result = opened.send_to_adjudication(item, answers, reason=reason)
    elif answers or reason:
        result = opened.set_gold(item, answers_by_place(answers), reason=reason)
    else:
        result = opened.item_gold(item)
    print_result(result, as_json)


def answers_by_place(answers: list[str]) -> dict[str, str]:
    """Parse arguments of the form QUESTION[.PART]=VALUE."""
    found: dict[str, str] = {}
    for text in answers:
        place, sign, value = text.partition("=")
        if not sign:
            raise UserError(f"Write {text!r} as QUESTION=VALUE, or QUESTION.PART=VALUE.")
        if found.setdefault(place, value) != value:
            raise UserError(f"{place!r} is given twice. Join several options with |.")
    return found


def review(
    study: StudyArgument,
    question: Annotated[str | None, typer.Option(help="Only this question.")] = None,
    between: Annotated[
        Literal["people", "judge"] | None,
        typer.Option(help="Only people against people, or a judge against gold."),
    ] = None,
    judge: Annotated[str | None, typer.Option(help="Only this judge against gold.")] = None,
    label: Annotated[
        list[str] | None, typer.Option(help="One side said this. Give two for a pair.")
    ] = None,
    cause: Annotated[str | None, typer.Option(help="Only this tag, or `none`.")] = None,
    order: Annotated[
        str,
        typer.Option(
            help="`worst` first, by `item`, or where a judge is `sure` that gold is wrong."
        ),
    ] = "worst",
    out: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write them all, with their text.")
    ] = None,
    real_names: Annotated[
        bool, typer.Option("--real-names", help="Name people, instead of giving their pseudonyms.")
    ] = False,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """List disagreements, worst first, and count their tags."""
    result = study_at(db, study).review(
        question=question,
        between=between,
        judge=judge,
        label=label,
        cause=cause,
        order=order,
        out=out,
        real_names=real_names,
    )
    if as_json:
        print_json(result)
        return
    rows = [
        [
            row["item"],
            ".".join(filter(None, (row["question"], row["part"]))),
            row["gold"] or "unresolved",
            ", ".join(row["people"].values()),
            ", ".join(value or "invalid" for value in row["judges"].values()),
            row["cause"],
        ]
        for row in result["disagreements"][:SHOWN]
    ]
    if rows and not out:
        more = f"The first {SHOWN}. --out writes them all." * (len(result["disagreements"]) > SHOWN)
        print_table(Table("", ["Item", "Question", "Gold", "People", "Judges", "Tag"], rows, more))
    print(result.text)


def remark(
    study: StudyArgument,
    item: Item,
    question: Place,
    cause: Annotated[
        str | None,
        typer.Option(help="slip, guidelines, ambiguous, broken, judge, gold, or your own word."),
    ] = None,
    comment: Annotated[str | None, typer.Option(help="It replaces your earlier one.")] = None,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Tag the cause of a disagreement, or comment on it. An empty value clears either."""
    print_result(study_at(db, study).remark(item, question, cause=cause, comment=comment), as_json)


def example(
    study: StudyArgument,
    item: Item,
    question: Place,
    explanation: Annotated[str, typer.Option(help="Why that is the answer.")] = "",
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Add an item and its gold to the guidelines, as a worked example."""
    print_result(study_at(db, study).example(item, question, explanation=explanation), as_json)
