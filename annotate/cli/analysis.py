"""Agreement and the judge audit, for a study or straight from a file."""

from typing import Annotated, Literal, Unpack

import typer

from annotate.api import Study
from annotate.api.analysis import EPSILON, NO_JUDGE, VerdictError
from annotate.api.reading import ColumnOptions
from annotate.cli.common.columns import reading
from annotate.cli.common.declared import with_options
from annotate.cli.common.options import DEFAULT_DB, Db, study_at, tell, workspace_at
from annotate.cli.common.outputs import OutputOptions, Outputs
from annotate.cli.common.views import At, Population, Where, conditions

Source = Annotated[
    str, typer.Argument(metavar="STUDY|FILE", help="A study, or a long or wide table of labels.")
]
TaskOption = Annotated[
    str | None, typer.Option("--task", help="For a file: the task that its labels answer.")
]


@with_options
def agreement(
    source: Source,
    output: OutputOptions,
    task: TaskOption = None,
    where: Where = None,
    at: At = None,
    db: Db = DEFAULT_DB,
    **flags: Unpack[ColumnOptions],
) -> None:
    """Show how far people agree, with each judge's accuracy and kappa beside them."""
    outputs = Outputs(source, output)
    with reading(flags) as options:
        labels = workspace_at(db).labels(_at(db, source, at), task, **options)
    result = labels.agreement(
        question=options.get("question"), by=options.get("by"), where=conditions(where)
    )
    outputs.deliver_result(result)


@with_options
def audit(
    source: Source,
    output: OutputOptions,
    task: TaskOption = None,
    where: Where = None,
    epsilon: Annotated[
        float,
        typer.Option(
            help="How far a judge may trail a person in the alt-test: 0.1 for crowd workers, "
            "0.15 for skilled annotators, 0.2 for experts."
        ),
    ] = EPSILON,
    hand_picked: Annotated[
        bool,
        typer.Option("--hand-picked", help="People's items are no random sample: correct nothing."),
    ] = False,
    split: Annotated[
        Literal["dev", "test"] | None, typer.Option(help="Audit one half of the clusters only.")
    ] = None,
    require: Annotated[
        str | None,
        typer.Option(
            metavar="VERDICT",
            help="Exit with an error unless every judge gets this verdict or a better one: "
            "use_with_correction or replaces_annotator. 'JUDGE>=VERDICT' asks it of one judge, "
            "and 'JUDGE>=OTHER' that it is not clearly worse than another.",
        ),
    ] = None,
    population: Population = "process",
    at: At = None,
    db: Db = DEFAULT_DB,
    **flags: Unpack[ColumnOptions],
) -> None:
    """Say whether each judge can be trusted, and correct the rates that it reports."""
    outputs = Outputs(source, output)
    with reading(flags) as options:
        labels = workspace_at(db).labels(_at(db, source, at), task, **options)
    try:
        result = labels.audit(
            question=options.get("question"),
            by=options.get("by"),
            where=conditions(where),
            split=split,
            epsilon=epsilon,
            hand_picked=hand_picked,
            require=require,
            population=population,
        )
    except VerdictError as error:
        outputs.deliver_result(error.result)
        raise
    if outputs.as_json and not any(own["judges"] for own in result["questions"].values()):
        tell(f"Warning: {NO_JUDGE}")
    outputs.deliver_result(result)


def _at(db: str, source: str, version: str | None) -> Study | str:
    """Only a study has versions, so with one the source is no file."""
    return source if version is None else study_at(db, source).at(version)
