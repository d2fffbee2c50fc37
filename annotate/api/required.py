"""What `audit`'s option `require` asks of the judges, and whether they meet it."""

from collections.abc import Collection, Iterator

import pandas as pd

from annotate.errors import UserError
from annotate.judge_names import stored_name, with_titles
from annotate.options import option
from annotate.stats.audit.stress import sign_test
from annotate.stats.audit.verdict import KINDS
from annotate.stats.core.means import cluster_codes
from annotate.stats.estimate import Estimate
from annotate.stats.summaries.audit import Audit
from annotate.wording import counted, in_words, listing

_AT_LEAST = ">="
_CHANCE = 0.05
_PLACE = ["item", "part", "question"]


def check_requirement(require: str | None) -> None:
    """Refuse what is no requirement, before the audit is worked out."""
    if require is None or require in KINDS:
        return
    if not all(part.strip() for part in require.partition(_AT_LEAST)):
        raise UserError(
            f"{option('require')} is one of {listing(KINDS)}, not {require!r}. For one judge, "
            "write 'JUDGE>=VERDICT' or 'JUDGE>=OTHER_JUDGE', with the quotes."
        )


def shortfall(audit: Audit, require: str | None) -> str:
    """Say how the judges fall short of `require`. Empty if they do not."""
    found = _shortfall(audit, require)
    return found and with_titles(found, audit.dataset.judge_titles)


def _shortfall(audit: Audit, require: str | None) -> str:
    if require is None:
        return ""
    judges = {name for question in audit.questions.values() for name in question.judges}
    if not judges:
        return f"There is no judge, so none reaches {require}."
    named, _, bar = map(str.strip, require.rpartition(_AT_LEAST))
    judge = named and _judge(named, judges, audit)
    if bar in KINDS:
        short = [each for each in audit.short_of(bar) if judge in ("", each[1])]
        words = [f"{name} on {question} ({kind})" for question, name, kind in short]
        return f"Short of {bar}: {in_words(words)}." if short else ""
    other = _judge(bar, judges, audit)
    if other == judge:
        raise UserError(
            f"Both sides of {require!r} are {judge}. Run the judge again under a name of its own, "
            f"with {option('name')}."
        )
    if unknown := _not_comparable(audit, judge, other):
        return f"{judge} cannot be compared with {other}: {unknown}."
    worse = [*_more_invalid(audit, judge, other), *_less_accurate(audit, judge, other)]
    return f"{judge} is worse than {other}: {'; '.join(worse)}." if worse else ""


def _judge(name: str, judges: Collection[str], audit: Audit) -> str:
    titles = audit.dataset.judge_titles
    if (found := stored_name(name, titles)) not in judges:
        known = listing(sorted(titles[judge] for judge in judges))
        raise UserError(f"The audit has no judge {name!r}. It has {known}.")
    return found


def _answers(audit: Audit, judge: str) -> pd.DataFrame:
    """Its answers to the audit's questions, on the items that people labelled."""
    ratings = audit.dataset.ratings
    ratings = ratings[ratings["question"].isin(list(audit.questions))]
    is_judge = ratings["kind"] == "judge"
    own = ratings[is_judge & (ratings["rater"] == judge)]
    return own.loc[own["item"].isin(ratings["item"][~is_judge].unique()), [*_PLACE, "value"]]


def _not_comparable(audit: Audit, judge: str, other: str) -> str:
    """A run that stopped early, or a study with no labels, must not pass for a good result."""
    new, old = _answers(audit, judge), _answers(audit, other)
    if not any(q.judges[other].score.n for q in audit.questions.values() if other in q.judges):
        return "no gold label scores that one"
    if lacking := set(old["item"]) - set(new["item"]):
        return f"it has yet to answer {counted(len(lacking), 'labelled item')}"
    if lacking := set(old["question"]) - set(new["question"]):
        return f"it does not answer {in_words(sorted(lacking))}"
    return ""


def _more_invalid(audit: Audit, judge: str, other: str) -> Iterator[str]:
    both = _answers(audit, judge).merge(_answers(audit, other), on=_PLACE, suffixes=("", "_old"))
    for question, rows in both.groupby("question", sort=False):
        now, was = rows["value"].isna(), rows["value_old"].isna()
        clusters = cluster_codes(audit.dataset.items["cluster"][rows["item"]], len(rows))
        chance = sign_test((now * 1.0 - was).to_numpy(), clusters)
        if now.sum() > was.sum() and chance is not None and chance < _CHANCE:
            yield f"on {question}, {now.sum():,} answers are invalid, against {was.sum():,}"


def _less_accurate(audit: Audit, judge: str, other: str) -> Iterator[str]:
    for name, question in audit.questions.items():
        for pair in question.comparisons:
            if {pair.first, pair.second} != {judge, other}:
                continue
            gaps = {"accuracy": pair.accuracy_difference, "kappa": pair.kappa_difference}
            for figure, gap in gaps.items():
                if drop := _clear_drop(gap, -1 if pair.first == judge else 1):
                    yield f"on {name}, its {figure} is lower by {drop}"


def _clear_drop(gap: Estimate, sign: int) -> str:
    if gap.value is None or gap.low is None or gap.high is None:
        return ""
    least, most = sorted((sign * gap.low, sign * gap.high))
    return f"{sign * gap.value:.2f} [{least:.2f}, {most:.2f}]" if least > 0 else ""
