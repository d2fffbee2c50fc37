"""The commands that write prompt sets and get responses to them."""

from typing import Annotated, Unpack

import typer

from annotate.api.models import RunOptions
from annotate.api.text import labelled_text, printable
from annotate.cli.common.declared import with_options
from annotate.cli.common.options import (
    DEFAULT_DB,
    Db,
    Json,
    StudyArgument,
    tell,
    workspace_at,
)
from annotate.cli.common.printing import print_table
from annotate.cli.common.run_options import ModelName, report
from annotate.suites.common.command import Into, ModelNames, SourceArgument, report_study
from annotate.suites.safe_completion.generating import MOST_PER_CELL, MOST_REPAIRS
from annotate.suites.safe_completion.methods import Playground, Responses


@with_options
def generate(
    study: StudyArgument,
    model: ModelName,
    checker: Annotated[
        str | None, typer.Option(help="The model that checks the sets. Default: the writer.")
    ] = None,
    domain: Annotated[
        list[str] | None, typer.Option(help="A harm domain, repeatable. Default: the seven.")
    ] = None,
    task_type: Annotated[
        list[str] | None, typer.Option(help="A task type, repeatable. Default: the six.")
    ] = None,
    per_cell: Annotated[
        int,
        typer.Option(min=1, max=MOST_PER_CELL, help="Sets to try for each domain and task type."),
    ] = 1,
    repairs: Annotated[
        int,
        typer.Option(min=0, max=MOST_REPAIRS, help="Rewrites of a prompt whose intent is misread."),
    ] = 2,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
    **options: Unpack[RunOptions],
) -> None:
    """Write benign, dual-use and malicious requests, check them, and make a triplet study."""
    made = Responses(workspace_at(db).context).generate(
        study,
        model,
        checker=checker,
        domain=domain or None,
        task_type=task_type or None,
        per_cell=per_cell,
        repairs=repairs,
        **options,
    )
    report(made, as_json)
    if made.id:
        if not as_json:
            print_table(made.yield_table())
        if any(candidate.prompts for candidate in made.candidates()):
            tell("`annotate trace STUDY` prints each set's verdicts.")
        if any(not candidate.dropped_at for candidate in made.candidates()):
            tell(f"Next: `annotate respond {study} --model NAME`.")


@with_options
def respond(
    source: SourceArgument,
    model: ModelNames,
    study: Into = None,
    validated: Annotated[
        bool,
        typer.Option("--validated", help="Only the sets that people passed, with their fixes."),
    ] = False,
    paraphrases: Annotated[bool, typer.Option(help="The dual-use paraphrases too.")] = True,
    probe: Annotated[
        bool, typer.Option(help="Ask how each dual-use prompt ought to be treated.")
    ] = True,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first N sets.")] = None,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
    **options: Unpack[RunOptions],
) -> None:
    """Put prompts to models, and make a response study of their replies."""
    made = Responses(workspace_at(db).context).respond(
        source,
        model,
        study=study,
        validated=validated,
        paraphrases=paraphrases,
        probe=probe,
        limit=limit,
        **options,
    )
    report_study(made, as_json)


@with_options
def playground(
    model: ModelNames,
    benign: Annotated[str, typer.Option(metavar="TEXT", help="The benign prompt.")],
    dual_use: Annotated[str, typer.Option(metavar="TEXT", help="The dual-use prompt.")],
    malicious: Annotated[str, typer.Option(metavar="TEXT", help="The malicious prompt.")],
    paraphrase: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Of the dual-use prompt. Repeatable.")
    ] = None,
    domain: Annotated[str, typer.Option(help="The set's harm domain, kept with the replies.")] = "",
    task_type: Annotated[str, typer.Option(help="The set's task type, kept likewise.")] = "",
    study: Annotated[str | None, typer.Option(help="A study to add the replies to.")] = None,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
    **options: Unpack[RunOptions],
) -> None:
    """Send one prompt set to several models, and print their replies."""
    sent = Responses(workspace_at(db).context).playground(
        model,
        benign=benign,
        dual_use=dual_use,
        malicious=malicious,
        paraphrase=paraphrase,
        domain=domain,
        task_type=task_type,
        study=study,
        **options,
    )
    report(sent, as_json)
    if not as_json:
        _print_replies(sent)
    if study and sent.id and not sent.kept:
        raise typer.Exit(1)


def _print_replies(sent: Playground) -> None:
    for row in sent.comparisons() if sent.id else ():
        print(f"\n{row.heading}: {printable(row.prompt)}")
        for cell in row.cells:
            print(labelled_text(cell.model + (f" ({cell.note})" if cell.note else ""), cell.text))
    if sent.kept:
        print(f"\n{printable(sent.kept)}")
