"""Check what a certification is asked for, before anything is queued."""

from dataclasses import replace

from annotate.errors import UserError
from annotate.llm.models import LEARNED
from annotate.options import option
from annotate.stats.certifying import Request
from annotate.stats.dataset import Dataset
from annotate.stats.panels.coding import always_asked, judges_by_question, measurable
from annotate.wording import in_words, listing

MOST_ERROR = 0.5


def first_question(dataset: Dataset, judge: str) -> str:
    answered = judges_by_question(dataset)
    questions = [question.name for question in measurable(dataset) if always_asked(question)]
    if not questions:
        raise UserError("This task has no question with labels that every item is asked.")
    return next((name for name in questions if judge in answered[name]), questions[0])


def checked(dataset: Dataset, request: Request) -> Request:
    if not 0 < request.error <= MOST_ERROR:
        raise UserError(
            f"{option('error')} is a share above 0 and up to {MOST_ERROR}, such as 0.05 for 5%. "
            "For no error at all, have people label every item."
        )
    if request.seed < 0:
        raise UserError("A seed is a whole number from 0 up.")
    if dataset.items.empty:
        raise UserError("The study has no items to label. Import some first.")
    (question,) = measurable(dataset, [request.question])
    if not always_asked(question):
        raise UserError(f"Only some items are asked “{question.name}”. Certify one that all are.")
    known = judges_by_question(dataset)[question.name]
    known += [LEARNED] * (question.picks_one_option and LEARNED not in known)
    for judge in request.judges:
        if judge not in known:
            raise UserError(
                f"No judge called {judge!r} has answered “{question.name}”. Run it on at least "
                f"one item first, or use one of: {listing(known)}."
            )
    if len(set(request.judges)) < len(request.judges):
        raise UserError("Name each judge once.")
    if request.within is None:
        return request
    if not question.picks_one_option:
        raise UserError(f"{option('within')} needs a question whose answer is one option.")
    if (label := question.parse(request.within)) is None:
        raise UserError(
            f"“{question.name}” has no label {request.within!r}. "
            f"Use {in_words(question.values, 'or')}."
        )
    return replace(request, within=label)
