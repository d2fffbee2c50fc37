"""Raw against corrected rates."""

from dataclasses import replace

from annotate.reports import repeats
from annotate.reports.layout.document import Block
from annotate.reports.layout.numbers import from_to, words
from annotate.reports.layout.tables import Cell, Percent, Table
from annotate.reports.plots.figures import forest_figure
from annotate.reports.sampling import describe_intervals
from annotate.stats.audit.evidence import MAX_LEVELS
from annotate.stats.correction.rates import Rate
from annotate.stats.panels.panel import Panel
from annotate.stats.summaries import missing
from annotate.stats.summaries.audit import Audit, JudgeAudit
from annotate.wording import counted

MAX_PLOTTED = 40
COLUMNS = ["Judge says", "People alone", "Corrected", "Judge's n", "People's n", "Labels saved"]
IF_ADJUDICATED = "If adjudicated"
TIES = f" {missing.TIES} Adjudicating the ties could bring anything in the last column."
SAVED = "Labels saved: how many more people alone would need for as narrow an interval."


def rate_blocks(audit: Audit, panel: Panel, name: str, judge: JudgeAudit) -> list[Block]:
    # On a long scale, such as a slider, the mean says more than the rate of each single value.
    listed = judge.rates if len(judge.rates) <= MAX_LEVELS or not judge.mean else {}
    overall = {panel.name(label): rate for label, rate in listed.items()}
    grouped = {
        (group, panel.name(label)): rate
        for group, rates in judge.rates_by.items()
        for label, rate in rates.items()
        if label in listed
    }
    by, about = words(audit.by), describe_intervals(audit.dataset)
    if len(judge.rates_by) < 2:
        grouped = {}
    plotted = {f"{group}: {label}": rate for (group, label), rate in grouped.items()}
    plotted = plotted if 0 < len(plotted) <= MAX_PLOTTED else overall
    ties = any(rate.if_adjudicated for rate in judge.rates.values())
    columns, tie_note = [*COLUMNS, *[IF_ADJUDICATED] * ties], TIES * ties
    shown = [
        *overall.values(),
        *grouped.values(),
        *judge.mean_by.values(),
        *filter(None, [judge.mean]),
    ]
    repeated = any(rate.people.value is not None for rate in shown) and all(
        repeats.is_repeat(rate.corrected, rate.people) for rate in shown
    )
    blocks: list[Block] = [
        " ".join([*_saved(overall), *audit.sampling]) or "People have labelled nothing yet.",
        Table(
            f"Rates from {name}, on all items",
            ["Label", *columns],
            [[label, *_cells(rate, ties)] for label, rate in overall.items()],
            f"{SAVED} {about}{tie_note}",
        ),
        *forest_figure(
            "rates",
            f"Raw against corrected rates from {name}",
            "Lines are 95% intervals. A raw rate's interval leaves out the judge's errors. "
            + about,
            "Share of items",
            {
                "People alone" if repeated else "Corrected": {
                    label: rate.corrected for label, rate in plotted.items()
                },
                "Judge says": {label: rate.judge for label, rate in plotted.items()},
            },
            percent=True,
        ),
    ]
    if not overall:
        del blocks[1:]
    if grouped:
        rows = [[*key, *_cells(rate, ties)] for key, rate in grouped.items()]
        title, note = f"Rates from {name}, by {by.lower()}", "Each is corrected on its own sample."
        blocks.append(Table(title, [by, "Label", *columns], rows, f"{note} {about}{tie_note}"))
    if judge.mean:
        means = {"All items": judge.mean} | (judge.mean_by if len(judge.mean_by) > 1 else {})
        rows = [[group, *_cells(rate, ties, percent=False)] for group, rate in means.items()]
        blocks.append(Table(f"Mean score from {name}", [by, *columns], rows, about + tie_note))
    return [_without_corrected(block, about) for block in blocks] if repeated else blocks


def _without_corrected(block: Block, about: str) -> Block:
    if not isinstance(block, Table):
        return block
    # From the right: the first column may be named after one of the user's own.
    saved = len(block.columns) - 1 - (ties := block.columns[-1] == IF_ADJUDICATED)
    corrected = saved - COLUMNS[::-1].index("Corrected")
    kept = [at for at in range(len(block.columns)) if at not in (corrected, saved)]
    return replace(
        block,
        columns=[block.columns[at] for at in kept],
        rows=[[row[at] for at in kept] for row in block.rows],
        note=f"{repeats.NOTE} {about}{TIES * ties}",
    )


def _cells(rate: Rate, ties: bool, percent: bool = True) -> list[Cell]:
    estimates = (rate.judge, rate.people, rate.corrected)
    figures = [Percent(estimate) if percent else estimate for estimate in estimates]
    found = rate.if_adjudicated.get("corrected") or rate.if_adjudicated.get("people") or {}
    ends = from_to(list(found.values()), percent)
    return [*figures, rate.judge.n, rate.people.n, rate.labels_saved, *[ends] * ties]


def _saved(rates: dict[str, Rate]) -> list[str]:
    saved = [rate.labels_saved for rate in rates.values() if rate.labels_saved is not None]
    if not saved or all(rate.people.n >= rate.judge.n for rate in rates.values()):
        return []
    if max(saved) == 0:
        return ["The judge saved no human labels: people's sample alone is as precise."]
    if min(saved) == max(saved):
        return [f"The judge saved about {counted(saved[0], 'human label')}."]
    return [
        f"The judge saved {min(saved):,} to {max(saved):,} human labels, depending on the rate."
    ]
