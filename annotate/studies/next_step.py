"""What a study needs next."""

from dataclasses import dataclass

from annotate.registry import TaskKind, benchmarks
from annotate.studies.progress import StudyProgress


@dataclass(frozen=True)
class NextStep:
    reason: str
    actions: dict[str, str]
    """Labels by the page that they lead to."""


def next_step(progress: StudyProgress) -> NextStep:
    if progress.items == 0:
        return NextStep("It has no items yet.", {"import_file": "Import items"})
    if progress.disputed_items:
        count = progress.disputed_items
        waiting = "1 item waits" if count == 1 else f"{count:,} items wait"
        actions = {"adjudicate": "Adjudicate", "agreement": "See agreement"}
        more = {"label": "Label"} if progress.open_items else {}
        return NextStep(f"{waiting} for an adjudicator.", actions | more)
    if progress.open_items:
        return _while_labelling(progress)
    if (kind := _kind(progress)) and kind.when_labelled:
        reason, page, label = kind.when_labelled
        return NextStep(reason, {"agreement": "See agreement", page: label, "export": "Export"})
    if not progress.judges:
        actions = {"agreement": "See agreement", "judges": "Run a judge", "export": "Export gold"}
        return NextStep("People have finished. No judge has been compared with them.", actions)
    results = {"results": "See results"} if _rates_models(progress) else {}
    actions = {"audit": "Audit the judges", **results, "export": "Export gold"}
    return NextStep("People and judges have both answered.", actions)


def _while_labelling(progress: StudyProgress) -> NextStep:
    missing = progress.labels_wanted - progress.labels
    if progress.labelled_items:
        actions = {"label": "Label", "people": "People", "agreement": "See agreement so far"}
        return NextStep(f"Labelling is under way, with {missing:,} to go.", actions)
    actions = {"people": "Invite annotators", "label": "Label it yourself"}
    if progress.labels_wanted and progress.open_items == progress.items:
        actions["sample"] = "Draw a sample for people"
    if _rates_models(progress) and not progress.judges:
        return NextStep("Nothing is rated yet.", {"judges": "Run a judge", **actions})
    reason = "Nobody has started yet." if progress.people else "It needs people to label it."
    return NextStep(reason, actions)


def _kind(progress: StudyProgress) -> TaskKind | None:
    kinds = (kind for benchmark in benchmarks() for kind in benchmark.tasks)
    return next((kind for kind in kinds if kind.name == (progress.kind or progress.task)), None)


def _rates_models(progress: StudyProgress) -> bool:
    return (kind := _kind(progress)) is not None and kind.rates_models
