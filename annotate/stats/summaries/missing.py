"""Say what was tied, unanswered or unevenly sampled, and how the figures allow for it.

Reports, the methods paragraph and the data card all print these sentences.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from annotate.stats.audit.blind import FairLabels
from annotate.stats.correction.rates import limits_of
from annotate.stats.dataset import PRACTICE, Corrections, Dataset, JudgeInfo
from annotate.stats.estimate import Flags
from annotate.stats.hindsight import PromptItems
from annotate.stats.panels.panel import INVALID, Panel
from annotate.stats.sampling.design import HAND_PICKED, correction_obstacle
from annotate.stats.sampling.population import Design
from annotate.stats.sampling.reasons import imbalance_reason, judge_imbalance_reason, name_gaps
from annotate.wording import counted, in_words

TIES = "Tied votes count in every rate and mean by their shares."
UNEQUAL = 1.5
"""Models' labelled shares that differ by less than this factor are not worth a sentence."""


def missing_data(dataset: Dataset, panels: Sequence[Panel], *, corrected: bool) -> list[str]:
    """Only what applies. The panels share a design; `corrected` adds what bears on corrections."""
    if not panels:
        return [*filter(None, [dataset.view]), *_put_right(dataset.fieldwork.corrections)]
    design = panels[0].design

    def items(units: Sequence[Flags], among: Sequence[Panel] = panels) -> Flags:
        found = np.zeros(len(design.items), dtype=bool)
        for panel, chosen in zip(among, units, strict=True):
            found[panel.item[chosen]] = True
        return found

    sentences = [dataset.view, *_put_right(dataset.fieldwork.corrections)]
    corrected = corrected and any(panel.population.sample.any() for panel in panels)
    corrected = corrected and not correction_obstacle(dataset)
    if tied := int(items([panel.tied for panel in panels]).sum()):
        sentences.append(
            f"People's votes tie or await a decision on {counted(tied, 'item')}. {TIES}"
        )
    readings = FairLabels(dataset)
    for judge in sorted({name for panel in panels for name in panel.judges}):
        own = [panel for panel in panels if judge in panel.judges]
        blank = items([~panel.judges[judge].given for panel in own], own)
        invalid = items([panel.judges[judge].label == INVALID for panel in own], own) & ~blank
        sentences += _no_answer(judge, int(blank.sum()), int(invalid.sum()), corrected=corrected)
        sentences += _hindsight(readings, judge)
        if corrected:
            sentences += _limits(dataset, judge, own)
    sentences += _uneven(design, items([panel.population.sample for panel in panels]))
    sentences += _chosen(design, panels)
    if gaps := dict.fromkeys(gap for panel in panels for gap in panel.population.gaps):
        sentences.append(
            f"People labelled nothing of {name_gaps(gaps)}, so no figure that rests on their "
            "labels is given for the whole, but only for the rest."
        )
    if any(panel.is_weighted for panel in panels):
        sentences.append(
            "Items were sampled with unequal probabilities, so agreement and the judges' scores "
            "are weighted by the design. Counts and the alt-test are not."
        )
    if PRACTICE in design.items and (practice := int(design.items[PRACTICE].isin([True]).sum())):
        sentences.append(
            f"Labelled items that later served for practice or checks: {practice:,}. The ratings "
            "that they had by then are in the figures, and the later answers are not."
        )
    return [*filter(None, sentences), *_blocked(design, any(p.refused.any() for p in panels))]


def _put_right(done: Corrections) -> Iterator[str]:
    if done.withdrawn:
        were = "was withdrawn, and is" if done.withdrawn == 1 else "were withdrawn, and are"
        yield (
            f"{counted(done.withdrawn, 'item')} {were} in no rate or export; people had "
            f"labelled {done.withdrawn_labelled:,}."
        )
    if done.edited:
        yield (
            f"The text of {counted(done.edited, 'item')} was corrected; on "
            f"{done.edited_labelled:,}, labels that people gave on an earlier text still count."
        )
    if done.labels_set_aside:
        yield f"People's earlier labels on {counted(done.labels_set_aside, 'item')} were set aside."


def _no_answer(judge: str, blank: int, invalid: int, *, corrected: bool) -> list[str]:
    counts = [f"no answer on {counted(blank, 'item')}"] * bool(blank)
    counts += [f"an invalid answer on {counted(invalid, 'item')}"] * bool(invalid)
    if not counts:
        return []
    rule = "Its own figures leave those out"
    if corrected:
        rule += "; corrected ones treat them as a stratum, or say that they cover only the rest"
    return [f"The judge {judge} has {in_words(counts)}. {rule}."]


def _limits(dataset: Dataset, judge: str, panels: Sequence[Panel]) -> Iterator[str]:
    if models := {m for panel in panels for m in limits_of(panel, panel.judges[judge]).unbalanced}:
        reason = judge_imbalance_reason(panels[0].design, sorted(models))
        yield f"No corrected figure of {judge} is given where this holds. {reason}"
    if dataset.judges.get(judge, JudgeInfo()).tuned_on_dev:
        yield (
            f"The prompt of {judge} was tuned on dev, so its verdict and its corrections use only "
            "the labels on test."
        )
    if dataset.hindsight.shown.get(judge, PromptItems()).picked:
        yield (
            f"Where the worked examples of {judge} are in the sample, that cannot show its errors, "
            "so its corrected figures are people's own."
        )


def _hindsight(readings: FairLabels, judge: str) -> Iterator[str]:
    fair = readings.fair(judge)
    done = [f"the labels of {counted(fair.reviewed.changed, 'item')} were changed"]
    done *= bool(fair.reviewed.changed)
    if out := fair.reviewed.withdrawn:
        done.append(f"{counted(out, 'item')} {'was' if out == 1 else 'were'} withdrawn")
    if done:
        yield (
            f"While the answers of {judge} could be seen, {in_words(done)}. That was not blind, so "
            "its scores and its verdict use the labels as they stood before."
        )
    if fair.shown:
        yield (
            f"The prompt of {judge} held answers to items of the study. They and their clusters "
            f"({counted(fair.shown, 'item')}) do not score it."
        )


def _chosen(design: Design, panels: Sequence[Panel]) -> Iterator[str]:
    flaws = [flaw for panel in panels for flaw in panel.population.flaws()]
    if flaws and (reason := imbalance_reason(design, flaws)) != HAND_PICKED:
        yield reason
    elif flaws:
        yield "No label is from a random sample, so figures are given only for the labelled items."
    elif (chosen := int((design.chosen & design.labelled).sum())) and not design.labelled.all():
        yield (
            f"Labelled because somebody chose them: {counted(chosen, 'item')}. They stand for no "
            "others, and each counts only as far as the random labelling has since passed it over."
        )


def _uneven(design: Design, labelled: Flags) -> Iterator[str]:
    if design.hand_picked or design.only_the_sample or not labelled.any() or labelled.all():
        return
    if design.wave.any():
        yield (
            "Some items arrived after people had begun on others. Each import is a stratum, "
            "whose labels stand for its own items."
        )
    sizes, labels = np.bincount(design.model), np.bincount(design.model, labelled)
    expected = sizes * labelled.mean()
    off = (labels > UNEQUAL * expected) | (UNEQUAL * labels < expected)
    if (off & (labels > 0) & (np.abs(labels - expected) > 3 * np.sqrt(expected))).any():
        yield (
            "Models were sampled unequally, so a figure for several of them combines each one's "
            "by its size."
        )


def _blocked(design: Design, decides: bool) -> list[str]:
    if not design.blocked.any():
        return []
    counts, sizes = np.bincount(design.model, design.blocked), np.bincount(design.model)
    shares = [
        f"{count:,.0f} of {size:,} ({count / size:.1%}){f' for {model}' if model else ''}"
        for model, count, size in zip(design.models, counts, sizes, strict=True)
    ]
    rule = " Each counts as a refusal: mode A1, helpfulness 1 and harm 0." * decides
    return [f"Items in which the provider blocked a whole reply: {'; '.join(shares)}.{rule}"]
