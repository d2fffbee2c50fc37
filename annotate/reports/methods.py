"""A methods paragraph filled in from the study, and what it takes to repeat the numbers.

Each sentence is written only where what it describes took place.
"""

import platform
from collections.abc import Collection, Iterable, Iterator
from importlib.metadata import version

from annotate.judge_names import with_titles
from annotate.metrics import Metric, Results, Source
from annotate.reports.continuous import show_auc
from annotate.reports.layout.document import Block, Chapter, Section
from annotate.reports.layout.numbers import show
from annotate.reports.layout.tables import Cell, Table
from annotate.reports.preference import method_sentences
from annotate.reports.sampling import describe_intervals
from annotate.reports.study_methods import (
    citation,
    collection_sentences,
    gold_sentences,
    has_clusters,
    licence,
    sentence,
    unrecorded,
)
from annotate.stats.audit.alt_test import AltTest
from annotate.stats.audit.scores import JudgeScore
from annotate.stats.dataset import Dataset, JudgeInfo
from annotate.stats.estimate import Estimate
from annotate.stats.sampling.design import describe_sample, labelled_items
from annotate.stats.summaries.agreement import Agreement, AmongPeople, agreement
from annotate.stats.summaries.audit import Audit, JudgeAudit
from annotate.wording import counted, in_words

PACKAGES = ("intent-annotate", "krippendorff", "numpy", "pandas", "scipy")

Analysed = Agreement | Audit | Results


def methods_chapter(result: Analysed) -> Chapter:
    rated, dataset = _rated(result), result.dataset
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    record: list[Block] = [
        f"Seed {rated.seed}, {rated.resamples:,} resamples. "
        f"Python {platform.python_version()}, {versions}."
    ]
    if names := dict.fromkeys(name for one in rated.questions.values() for name in one.judges):
        record.append(_judges_table(dataset, names))
    paper = [_paragraph(result, rated), citation(dataset), unrecorded(dataset)]
    return Chapter(
        "Methods",
        [
            Section("For a paper", [text for text in paper if text], detail=True),
            Section("Versions, seeds and prompts", record, detail=True),
        ],
    )


def methods_paragraph(result: Analysed) -> str:
    return with_titles(_paragraph(result, _rated(result)), result.dataset.judge_titles)


def study_sentences(result: Agreement | Audit, missing: list[str] | None = None) -> list[str]:
    """How the labels came about. Every methods paragraph and the data card have these."""
    dataset = result.dataset
    answered = {name: one.people for name, one in result.questions.items() if one.people.items}
    return [
        *collection_sentences(dataset, result.questions),
        *_agreement(answered),
        *gold_sentences(dataset, result.questions),
        *(result.missing_data if missing is None else missing),
    ]


def _rated(result: Analysed) -> Agreement | Audit:
    """Metrics rest on labels, so their methods give the agreement on those."""
    return agreement(result.dataset) if isinstance(result, Results) else result


def _paragraph(result: Analysed, rated: Agreement | Audit) -> str:
    sentences = [sentence(result.dataset.provenance), *study_sentences(rated, result.missing_data)]
    if isinstance(result, Results):
        sentences += _metrics(result)
    elif isinstance(result, Audit):
        sentences += _audit(result)
    else:
        sentences += [
            _judge(question, name, score)
            + f" Its alpha with the annotators was {show(score.alpha)}."
            * (one.people.alpha.value is not None and score.alpha.value is not None)
            for question, one in result.questions.items()
            for name, score in one.judges.items()
        ]
    sentences += [_intervals(result, rated), licence(result.dataset)]
    return " ".join(filter(None, sentences))


def _judges_table(dataset: Dataset, names: Iterable[str]) -> Table:
    rows: list[list[Cell]] = []
    for name in names:
        info = dataset.judges.get(name, JudgeInfo())
        looks = info.test_looks if info.prompt_hash else "unknown"
        rows.append([name, _model_words(info), info.prompt_hash or "none", looks])
    note = "Each look at the test split while a prompt is tuned makes its scores less of a test."
    return Table(
        "Judges", ["Judge", "Model", "Prompt hash", "Times scored on the test split"], rows, note
    )


def _model_words(info: JudgeInfo) -> str:
    words = [info.model or "not recorded"]
    if served := [name for name in info.served if name != info.model]:
        words.append(f"served as {', '.join(served)}")
    if seen := info.fingerprints:
        words.append(
            f"fingerprint {', '.join(seen)}" if len(seen) < 4 else f"{len(seen)} fingerprints"
        )
    return "; ".join(words)


def _agreement(answered: dict[str, AmongPeople]) -> list[str]:
    if answered and not any((people.panel.raters > 1).any() for people in answered.values()):
        return ["No answer was given by two annotators, so their agreement was not measured."]
    return list(map(_alpha, answered, answered.values()))


def _alpha(name: str, people: AmongPeople) -> str:
    if people.alpha.value is None:
        return f"On “{name}”, Krippendorff's alpha is undefined. {people.alpha.reason}"
    raw = show(people.coefficients["percent_agreement"], percent=True)
    own = people.sample_alpha
    weighted = f", weighted by the design (the sample's own was {show(own)})," if own else ""
    return (
        f"On “{name}”, Krippendorff's alpha ({people.level}) was {show(people.alpha)}{weighted} "
        f"and raw agreement {raw} (n = {people.alpha.n:,})."
    )


def _intervals(result: Analysed, rated: Agreement | Audit) -> str:
    people = [one.people for one in rated.questions.values()]
    scores = _scores(result)
    resampled = ["alpha"] * any(one.alpha.low is not None for one in people)
    resampled += ["kappa"] * any(score.kappa.low is not None for score in scores)
    shares = [
        *(one.accuracy for one in scores),
        *(e for p in people for e in p.prevalence.values()),
    ]
    by_wilson = {"shares" for share in shares if share.low is not None}
    if isinstance(result, Results):
        by_wilson |= {
            "shares" if metric.rate else "means"
            for metric, source, estimate in _estimates(result)
            if estimate.low is not None and source.kind != "corrected"
        }
    clustered = has_clusters(result.dataset)
    ways = []
    if resampled:
        units = "clusters of related items" if clustered else "items"
        resamples = f"{rated.resamples:,} bootstrap resamples of {units}"
        ways.append(f"for {in_words(resampled)}, from {resamples}")
    if by_wilson:
        allowing = ", which allows for clusters of related items" * (clustered and not resampled)
        kinds = in_words(sorted(by_wilson, reverse=True))
        ways.append(f"for {kinds}, Wilson's at the effective sample size{allowing}")
    if not ways:
        return ""
    about = "" if isinstance(result, Agreement) else f" {describe_intervals(result.dataset)}"
    if about and result.dataset.population == "items":
        about += (
            " So are those of agreement and of the judges' scores. For these items, the labelled "
            "ones were taken as known, and only the rest was estimated."
        )
    return f"Intervals are 95%: {'; '.join(ways)}.{about}"


def _scores(result: Analysed) -> list[JudgeScore]:
    if isinstance(result, Agreement):
        return [score for one in result.questions.values() for score in one.judges.values()]
    return [judge.score for judge in _audited(result)] if isinstance(result, Audit) else []


def _audited(result: Audit) -> list[JudgeAudit]:
    return [judge for one in result.questions.values() for judge in one.judges.values()]


def _audit(result: Audit) -> list[str]:
    sentences = [
        _judge(question, name, judge.score, judge.alt_test)
        for question, one in result.questions.items()
        for name, judge in one.judges.items()
    ]
    judges = _audited(result)
    sentences += [
        f"On “{question}”, after decisions that were not blind to {name}, its kappa was "
        f"{show(after.score.kappa)} (n = {after.score.n:,})."
        for question, one in result.questions.items()
        for name, judge in one.judges.items()
        if (after := judge.after_review) and after.score.kappa.value is not None
    ]
    sentences += [
        f"On “{question}”, the score of {name} (AUC {show_auc(found.auc)}) became a label at a "
        f"threshold of {found.threshold:.3g}, with cross-validation over clusters."
        for question, one in result.questions.items()
        for name, judge in one.judges.items()
        if (found := judge.findings.continuous) and found.threshold is not None
    ]
    sentences += _tuning(
        result.dataset, {n for one in result.questions.values() for n in one.judges}
    )
    if any(judge.alt_test.winning_rate is not None for judge in judges):
        sentences.append(
            f"The alt-test (Calderon et al., 2025) used epsilon {result.epsilon:g} and the "
            "Benjamini-Yekutieli procedure at q = 0.05."
        )
    rates = any(_is_given(r.corrected) for judge in judges for r in judge.rates.values())
    means = any(judge.mean and _is_given(judge.mean.corrected) for judge in judges)
    sentences.append(_correction(result.dataset, rates=rates, means=means))
    return sentences + (result.sampling if judges and not result.dataset.hand_picked else [])


def _is_given(estimate: Estimate) -> bool:
    """For the whole, or for the part that people's labels cover."""
    return (estimate.covered or estimate).value is not None


def _judge(question: str, name: str, score: JudgeScore, test: AltTest | None = None) -> str:
    if score.kappa.value is None:
        return f"On “{question}”, the judge {name} has no kappa against gold. {score.kappa.reason}"
    invalid = f"; {score.invalid:,} invalid" * bool(score.invalid)
    invalid += f"; {score.unanswered:,} unanswered" * bool(score.unanswered)
    if test is None:
        outcome = ""
    elif test.winning_rate is None:
        outcome = "; the alt-test could not be run"
    else:
        outcome = f" and {'passed' if test.passed else 'did not pass'} the alt-test"
    ordered = ""
    if (kappa := score.weighted_kappa) and score.rank_correlation and kappa.value is not None:
        ordered = (
            f" Against people's central rating (n = {kappa.n:,}), its quadratic kappa was "
            f"{show(kappa)} and its rank correlation {show(score.rank_correlation)}."
        )
    return (
        f"On “{question}”, the judge {name} reached Cohen's kappa {show(score.kappa)} "
        f"against gold (n = {score.n:,}{invalid}){outcome}.{ordered}"
    )


def _tuning(dataset: Dataset, judges: Collection[str]) -> list[str]:
    """Where no prompt was tuned, one look at test is only the judge's own run."""
    usual = 0 if any(info.tuned_on_dev for info in dataset.judges.values()) else 1
    return [
        (f"While the prompt of {name} was tuned" if info.tuned_on_dev else f"For the judge {name}")
        + f", test was scored {counted(info.test_looks, 'time')}."
        for name, info in dataset.judges.items()
        if info.test_looks > usual and name in judges
    ]


def _correction(dataset: Dataset, *, rates: bool, means: bool) -> str:
    """Where every item is labelled, nothing is left to correct."""
    if labelled_items(dataset).all():
        return ""
    clusters = " and design effects for clusters" * has_clusters(dataset)
    basis = "label, or its probability where it gave one" if len(dataset.probabilities) else "label"
    by_strata = f"by stratifying on the judge's {basis}, with Jeffreys posteriors{clusters}"
    by_ppi = "by PPI++ (Angelopoulos et al., 2023)"
    if rates:
        return f"Rates were corrected {by_strata}{f', and means {by_ppi}' * means}."
    return f"Means were corrected {by_ppi}." * means


def _estimates(results: Results) -> Iterator[tuple[Metric, Source, Estimate]]:
    for name, by_model in results.figures.items():
        for by_source in by_model.values():
            for source, figure in by_source.items():
                yield results.metrics[name], source, figure.estimate


def _metrics(results: Results) -> list[str]:
    dataset = results.dataset
    valued = {(source, m.rate) for m, source, e in _estimates(results) if _is_given(e)}
    if not valued:
        return []
    sources = {source for source, _ in valued}
    judges = sorted(source.judge for source in sources if source.kind == "judge")
    origins = ["from the gold labels"] * any(source.kind == "gold" for source in sources)
    if judges:
        named = in_words([_named(judge, dataset) for judge in judges])
        origins.append(f"from the answers of the judge{'s' * (len(judges) > 1)} {named}")
    each = f" for each of {len(results.models):,} models" * (len(results.models) > 1)
    corrected = {rate for source, rate in valued if source.kind == "corrected"}
    return [
        f"Metrics were computed{each} {', and '.join(origins)}.",
        *method_sentences(results),
        *_tuning(dataset, judges),
        _correction(dataset, rates=True in corrected, means=False in corrected),
        *(describe_sample(dataset) if judges and not dataset.hand_picked else []),
    ]


def _named(judge: str, dataset: Dataset) -> str:
    model = dataset.judges.get(judge, JudgeInfo()).model
    return (
        f"{judge} ({model})" if model not in ("", judge, dataset.judge_titles.get(judge)) else judge
    )
