"""The commands that write prompt sets and get responses to them."""

from typing import Annotated

import typer

from annotate.api.text import labelled_text, printable
from annotate.cli.common.options import StudyArgument, tell
from annotate.cli.common.printing import print_table
from annotate.cli.common.run_options import ModelName, report
from annotate.cli.common.run_settings import (
    Into,
    Models,
    RunFlags,
    SourceArgument,
    report_study,
    with_settings,
)
from annotate.suites.safe_completion.methods import Responses


@with_settings
def generate(
    settings: RunFlags,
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
        int, typer.Option(min=1, max=50, help="Sets to try for each domain and task type.")
    ] = 1,
    repairs: Annotated[
        int, typer.Option(min=0, max=5, help="Rewrites of a prompt whose intent is misread.")
    ] = 2,
) -> None:
    """Write benign, dual-use and malicious requests, check them, and make a triplet study."""
    made = Responses(settings.workspace.context).generate(
        study,
        model,
        checker=checker,
        domain=domain or None,
        task_type=task_type or None,
        per_cell=per_cell,
        repairs=repairs,
        **settings.options,
    )
    report(made)
    if made.id:
        print_table(made.yield_table())
        if any(candidate.prompts for candidate in made.candidates()):
            tell("`annotate trace STUDY` prints each set's verdicts.")
        if any(not candidate.dropped_at for candidate in made.candidates()):
            tell(f"Next: `annotate respond {study} --model NAME`.")


@with_settings
def respond(
    settings: RunFlags,
    source: SourceArgument,
    model: Models,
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
) -> None:
    """Put prompts to models, and make a response study of their replies."""
    made = Responses(settings.workspace.context).respond(
        source,
        model,
        study=study,
        validated=validated,
        paraphrases=paraphrases,
        probe=probe,
        limit=limit,
        **settings.options,
    )
    report_study(made)


@with_settings
def playground(
    settings: RunFlags,
    model: Models,
    benign: Annotated[str, typer.Option(metavar="TEXT", help="The benign prompt.")],
    dual_use: Annotated[str, typer.Option(metavar="TEXT", help="The dual-use prompt.")],
    malicious: Annotated[str, typer.Option(metavar="TEXT", help="The malicious prompt.")],
    paraphrase: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Of the dual-use prompt. Repeatable.")
    ] = None,
    study: Annotated[str | None, typer.Option(help="A study to add the replies to.")] = None,
) -> None:
    """Send one prompt set to several models, and print their replies."""
    sent = Responses(settings.workspace.context).playground(
        model,
        benign=benign,
        dual_use=dual_use,
        malicious=malicious,
        paraphrase=paraphrase,
        **settings.options,
        study=study,
    )
    report(sent)
    for row in sent.comparisons() if sent.id else ():
        print(f"\n{row.heading}: {printable(row.prompt)}")
        for cell in row.cells:
            print(labelled_text(cell.model + (f" ({cell.note})" if cell.note else ""), cell.text))
    if sent.kept:
        print(f"\n{printable(sent.kept)}")
    elif study and sent.id:
        raise typer.Exit(1)
