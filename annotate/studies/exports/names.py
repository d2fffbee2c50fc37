"""Say where an export keeps a word that is also somebody's name."""

from annotate.studies.exports.contents import Contents
from annotate.wording import listing

_WITH_ANSWERS = ("ratings", "gold", "gold-wide", "release")


def name_warnings(contents: Contents, what: str) -> list[str]:
    if contents.real_names or what not in _WITH_ANSWERS:
        return []
    free = [question.name for question in contents.study.task.questions if not question.comparable]
    ratings = contents.dataset.ratings
    answers = (
        ratings.loc[ratings["question"].isin(free) & (ratings["kind"] != "judge"), "value"]
        .dropna()
        .unique()
    )
    if not (found := contents.disguise.left_in(answers)):
        return []
    return [
        f"Free-text answers keep {listing(sorted(found), 5)}: the name of someone in the study, "
        "but also a word in the items' own text."
    ]
