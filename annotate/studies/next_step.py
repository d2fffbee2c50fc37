"""The one thing that a study needs next."""

from dataclasses import dataclass

from annotate.registry import TaskKind, benchmarks
from annotate.studies.progress import StudyProgress
from annotate.wording import counted

SAMPLED_FROM = 50
"""Past this many items, people are better given a sample than all of them."""


@dataclass(frozen=True)
class NextStep:
    reason: str
    actions: dict[str, str]
    """Labels by the page that they lead to. The first is the step, and a second is for someone
    who is on that page already."""


def next_step(progress: StudyProgress) -> NextStep:
    if progress.items == 0:
        return NextStep("It has no items yet.", {"import_file": "Import items"})
    if not progress.has_labels:
        return _before_labelling(progress)
    # With nobody invited, the labels came from a file, and no more are on their way.
    if progress.open_items and progress.people:
        missing = counted(progress.labels_wanted - progress.labels, "label")
        reason = f"Labelling is under way, with {missing} to go."
        return NextStep(reason, {"quality": "See how people are doing"})
    if progress.judges and not progress.people:
        return _audit()
    if progress.disputed_items:
        waiting = counted(progress.disputed_items, "item waits", "items wait")
        return NextStep(f"{waiting} for an adjudicator.", {"adjudicate": "Settle the disputes"})
    if (kind := _kind(progress)) and kind.when_labelled and not progress.open_items:
        reason, page, label = kind.when_labelled
        return NextStep(reason, {page: label})
    if progress.judges:
        return _audit()
    actions = {"judges": "Run a judge", "agreement": "See agreement"}
    return NextStep("No judge has been compared with these labels yet.", actions)


def _audit() -> NextStep:
    reason = "People and judges have both answered."
    return NextStep(reason, {"audit": "See whether each judge can be trusted"})


def _before_labelling(progress: StudyProgress) -> NextStep:
    kind = _kind(progress)
    if progress.people:
        reason = "The people whom you invited have not started yet."
        return NextStep(reason, {"people": "See who has a link", "label": "Try the card yourself"})
    if kind and kind.rates_models and not (progress.judges or progress.is_sampled):
        actions = {"judges": "Run a judge", "sample": "Draw a sample for people"}
        return NextStep("Nothing is rated yet.", actions)
    reason = "No person has checked the judge yet." if progress.judges else "Nothing is rated yet."
    actions = {"people": "Invite annotators", "label": "Label it yourself"}
    if progress.items > SAMPLED_FROM and not progress.is_sampled:
        actions = {"sample": "Draw a sample for people", "people": "Invite annotators"}
    return NextStep(reason, actions)


def _kind(progress: StudyProgress) -> TaskKind | None:
    kinds = (kind for benchmark in benchmarks() for kind in benchmark.tasks)
    return next((kind for kind in kinds if kind.name == (progress.kind or progress.task)), None)
