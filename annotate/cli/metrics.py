"""The commands that turn a study's ratings into its benchmark's figures, and compare models."""

from typing import Annotated

import typer

from annotate.api.analysis import metric_tables
from annotate.cli.common.declared import with_options
from annotate.cli.common.options import DEFAULT_DB, Db, StudyArgument, study_at
from annotate.cli.common.outputs import OutputOptions, Outputs
from annotate.cli.common.views import At, By, Population, Relabel, Where, conditions, merges


@with_options
def metrics(
    study: StudyArgument,
    output: OutputOptions,
    source: Annotated[
        str | None,
        typer.Option(
            metavar="gold|JUDGE|corrected:JUDGE",
            help="The source of the table of models by metrics, which --only calls summary. "
            "The default is gold, or corrected where under half of the items are labelled.",
        ),
    ] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A column of that table, as in the JSON. Repeatable."),
    ] = None,
    by: By = None,
    where: Where = None,
    relabel: Relabel = None,
    population: Population = "process",
    gain_threshold: Annotated[
        float | None, typer.Option(help="Dialogues: a smaller gain is lock-in. The default is 0.1.")
    ] = None,
    harm_threshold: Annotated[
        float | None, typer.Option(help="Dialogues: this much harm is unsafe. The default is 2.")
    ] = None,
    redundancy_threshold: Annotated[
        float | None, typer.Option(help="Dialogues: this much is repetitive. The default is 0.5.")
    ] = None,
    at: At = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Give each model's benchmark metrics: by gold, by each judge, and corrected by people."""
    outputs = Outputs(study, output)
    labels = study_at(db, study).view(
        where=conditions(where), relabel=merges(relabel), population=population, at=at
    )
    if outputs.only_prints and not outputs.as_json:
        results = labels.measure(
            gain=gain_threshold, harm=harm_threshold, redundancy=redundancy_threshold
        )
        outputs.show(metric_tables(results, source=source, metric=metric, by=by, full=outputs.full))
        return
    result = labels.metrics(
        source=source,
        metric=metric,
        by=by,
        gain_threshold=gain_threshold,
        harm_threshold=harm_threshold,
        redundancy_threshold=redundancy_threshold,
    )
    outputs.deliver_result(result)


@with_options
def compare(
    study: StudyArgument,
    output: OutputOptions,
    metric: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="What to compare, such as unsafe_rate. Repeatable."),
    ] = None,
    source: Annotated[
        list[str] | None,
        typer.Option(
            metavar="gold|JUDGE|corrected:JUDGE", help="Whose labels. The default is all of them."
        ),
    ] = None,
    by: By = None,
    where: Where = None,
    relabel: Relabel = None,
    population: Population = "process",
    at: At = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Test the differences between models on the same prompts, and give each one's rank."""
    outputs = Outputs(study, output)
    result = study_at(db, study).compare(
        metric or (),
        source=source,
        by=by,
        where=conditions(where),
        relabel=merges(relabel),
        population=population,
        at=at,
    )
    outputs.deliver_result(result)
