"""Every question's alpha among people, and each judge's alpha with them, on one scale."""

from dataclasses import dataclass, replace

import numpy as np

from annotate.errors import UserError
from annotate.stats.agreement.alpha import alpha
from annotate.stats.audit.blind import FairLabels
from annotate.stats.audit.scores import answers_of
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Estimate
from annotate.stats.panels.coding import build_panel, measurable, sorted_design
from annotate.stats.panels.panel import Answers, Panel, Votes

NOTHING_SHARED = "The judge has no valid answer on the items that were labelled."


@dataclass(frozen=True)
class Headline:
    people: Estimate
    judges: dict[str, Estimate]
    against_gold: bool = False
    """No person's own votes are known, so the judges are compared with gold."""


def headlines(dataset: Dataset) -> dict[str, Headline]:
    """By question."""
    design, readings, found = sorted_design(dataset), FairLabels(dataset), {}
    for question in measurable(dataset):
        try:
            panel = build_panel(dataset, question, design)
        except UserError as error:
            found[question.name] = Headline(Estimate.undefined(str(error)), {})
            continue
        judges = {
            name: judge_alpha(own, answers_of(own, name))
            for name in panel.judges
            for own in [readings.blind_panel(panel, name)]
        }
        by_gold = not panel.people and bool((panel.gold >= 0).any())
        found[question.name] = Headline(alpha(panel), judges, by_gold)
    return found


def judge_alpha(panel: Panel, answers: Answers) -> Estimate:
    """Alpha over pairs of the judge's answer and one person's vote.

    A judge that is just another annotator then gets the people's own alpha. Against gold it would
    get more, since a majority is less noisy than a person.
    """
    units, labels = panel.votes.unit, panel.votes.label
    if not panel.people:
        units = np.flatnonzero(panel.gold >= 0)
        labels = panel.gold[units]
    units, labels = units[answers.valid[units]], labels[answers.valid[units]]
    if not len(units):
        return Estimate.undefined(NOTHING_SHARED)
    votes = Votes(
        np.repeat(np.arange(len(units)), 2),
        np.tile([0, 1], len(units)),
        np.column_stack([labels, answers.label[units]]).ravel(),
    )
    pairs = replace(panel.take(units), people=("person", "judge"), votes=votes)
    return replace(alpha(pairs), n=len(np.unique(units)))
