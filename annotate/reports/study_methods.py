"""Sentences on who labelled a study, on what terms, and how its gold labels were decided."""

from collections import Counter
from collections.abc import Collection

import pandas as pd

from annotate.stats.audit.blind import PLACE, FairLabels
from annotate.stats.core.lookup import among
from annotate.stats.dataset import Dataset, Timing
from annotate.stats.gold import derive_gold
from annotate.stats.gold.votes import method_for
from annotate.tasks import SEPARATOR
from annotate.wording import counted, in_words

SIMULATED = "simulated-"
"""How the names of the demo's raters begin."""
VOTES = {
    "majority": "the label with the most votes",
    "dawid_skene": "the Dawid-Skene estimate from the votes",
    "median": "the median of the ratings",
    "mean": "the mean of the ratings",
}
NOT_BY_VOTES = {
    "single": "a single annotator's answer",
    "adjudicated": "decided by adjudication",
    "imported": "an imported label",
}
NOT_BLIND = {
    "decide": "set by a researcher who was not blind to a judge's answer",
    "refer": "adjudicated at the request of a researcher who was not blind to a judge's answer",
    "import_gold": "imported later by a researcher who was not blind to a judge's answer",
}


def sentence(text: str) -> str:
    """A researcher's own words, on one line and with a full stop."""
    text = " ".join(text.split())
    return text if not text or text.rstrip("\"')”").endswith((*".!?", "。")) else f"{text}."


def has_clusters(dataset: Dataset) -> bool:
    return not dataset.items["cluster"].is_unique


def collection_sentences(dataset: Dataset, questions: Collection[str]) -> list[str]:
    fieldwork = dataset.fieldwork
    sentences = [
        _who(dataset, questions),
        "The labelled items were chosen by hand, not at random." * dataset.hand_picked,
        fieldwork.recruitment.strip() and f"Recruitment: {sentence(fieldwork.recruitment)}",
        fieldwork.pay.strip() and f"Pay: {sentence(fieldwork.pay)}",
        _time(fieldwork.timing) if fieldwork.timing else "",
    ]
    if excluded := fieldwork.excluded_annotators:
        sentences.append(f"All ratings by {counted(excluded, 'excluded annotator')} were left out.")
    return list(filter(None, sentences))


def gold_sentences(dataset: Dataset, questions: Collection[str]) -> list[str]:
    gold = derive_gold(dataset, questions)
    not_blind, sent, seen = FairLabels(dataset).not_blind(), 0, Counter[str]()
    if not_blind or dataset.referred:
        places = pd.MultiIndex.from_frame(gold[PLACE])
        is_sent = places.isin(dataset.referred)
        is_seen = places.isin(not_blind) & ~is_sent & gold["value"].notna().to_numpy()
        sent, seen = int(is_sent.sum()), Counter(NOT_BLIND[not_blind[p]] for p in places[is_seen])
        gold = gold[~is_sent & ~is_seen]
    counts = gold["status"].value_counts().to_dict()
    others = {way: counts.get(status, 0) for status, way in NOT_BY_VOTES.items()}
    voted = gold.loc[~gold["status"].isin([*NOT_BY_VOTES, "unresolved"]), "question"]
    ways: Counter[str] = Counter()
    for name, count in voted.value_counts().items():
        ways[VOTES[method_for(dataset.task.by_name[str(name)], dataset.gold_method)]] += count
    ways.update(others)
    ways.update(seen)
    sets = gold["tied"].dropna()
    tied = counts.get("unresolved", 0) - len(sets)
    used = {way: count for way, count in ways.items() if count}
    sentences = []
    if len(used) > 1:
        listed = in_words([f"{way} ({count:,})" for way, count in used.items()], "or")
        sentences.append(f"Each of the {sum(used.values()):,} gold labels was {listed}.")
    elif others[NOT_BY_VOTES["imported"]]:
        sentences.append(
            f"The study rests on {counted(sum(used.values()), 'imported gold label')}."
        )
    elif used:
        sentences.append(f"Gold was {next(iter(used))} ({counted(sum(used.values()), 'label')}).")
    if tied:
        sentences.append(f"Tied votes left {counted(tied, 'answer')} without a gold label.")
    if sent:
        sentences.append(
            f"A researcher sent {counted(sent, 'answer')} to adjudication, where "
            f"{'it waits' if sent == 1 else 'they wait'} without a gold label."
        )
    if len(sets):
        entries = sum(len(names.split(SEPARATOR)) for names in sets)
        sentences.append(
            f"Sets of options were settled entry by entry. Of {counted(len(sets), 'set')} with a "
            f"tie, only the tied entries ({entries:,}) have no gold label."
        )
    return sentences


def licence(dataset: Dataset) -> str:
    text = sentence(dataset.fieldwork.licence)
    return text and f"Licence of the data: {text}"


def citation(dataset: Dataset) -> str:
    text = " ".join(dataset.fieldwork.citation.split())
    return text and f"Cite the data as: {text}"


def unrecorded(dataset: Dataset) -> str:
    """What a study's settings could add to the paragraph."""
    fieldwork = dataset.fieldwork
    has_people = (dataset.ratings["kind"] == "human").any()
    asked = ["recruitment", "pay"] * bool(has_people) + ["licence", "citation"]
    missing = [name for name in asked if not getattr(fieldwork, name).strip()]
    if not (missing and fieldwork.has_settings):
        return ""
    return f"Reviewers often ask for more. In the study's settings, fill in: {in_words(missing)}."


def _who(dataset: Dataset, questions: Collection[str]) -> str:
    ratings = dataset.ratings[dataset.ratings["question"].isin(list(questions))]
    human = ratings[ratings["kind"] == "human"]
    total = counted(len(dataset.items), "item")
    if human.empty:
        given = ratings.loc[ratings["kind"] == "gold", "item"].nunique()
        if not given:
            return f"The data has {total}, and no labels by people."
        return (
            f"Of {total}, {given:,} {'has' if given == 1 else 'have'} gold; the data holds no "
            "individual annotators' labels."
        )
    clusters = dataset.items["cluster"][among(dataset.items.index, human["item"])]
    labelled = f"{len(clusters):,} of {total}"
    if len(clusters) == len(dataset.items):
        labelled = f"all {total}" if len(clusters) > 1 else "the only item"
    if not clusters.is_unique:
        labelled += f" (in {counted(clusters.nunique(), 'cluster')} of related items)"
    names = human["rater"].unique()
    simulated = sum(name.startswith(SIMULATED) for name in names)
    who = counted(len(names), "simulated annotator" if simulated == len(names) else "annotator")
    who += f" ({simulated:,} simulated)" * (0 < simulated < len(names))
    each = human.groupby("item")["rater"].nunique()
    span = f"{each.min():,}" + f" to {each.max():,}" * int(each.max() > each.min())
    shared = f", with {span} for each item" * (len(names) > 1)
    return f"In all, {who} labelled {labelled}{shared}."


def _time(timing: Timing) -> str:
    if timing.answers == 1:
        return f"The study's one timed answer took {_seconds(timing.median)} seconds."
    return (
        f"Over the study's {timing.answers:,} timed answers, an item took a median of "
        f"{_seconds(timing.median)} seconds of active work (quartiles "
        f"{_seconds(timing.lower_quartile)} and {_seconds(timing.upper_quartile)})."
    )


def _seconds(seconds: float) -> str:
    return f"{seconds:.1f}" if seconds < 10 else f"{seconds:,.0f}"
