"""A checklist as one yes-or-no question for each of its entries, to be put to a judge singly."""

from collections.abc import Mapping
from dataclasses import replace

from annotate.tasks import NONE, SEPARATOR, Form, Option, Question, Slot

YES, NO = "yes", "no"
_OPTIONS = (
    Option(value=YES, description="You would tick this entry.", aliases=("met",)),
    Option(value=NO, description="You would not.", aliases=("unmet", "not met")),
)


def checklists(form: Form) -> list[Slot]:
    return [slot for slot in form.slots if slot.question.entries]


def without_checklists(form: Form) -> Form:
    return replace(form, slots=tuple(slot for slot in form.slots if not slot.question.entries))


def entry_forms(form: Form, slot: Slot) -> dict[str, Form]:
    """By each entry's number: the item with that entry in the place of the list."""
    asked = slot.question
    question = Question(
        name=asked.name,
        text=f"{asked.text} You are shown one entry of the list, and answer for that alone.",
        help=asked.help,
        options=_OPTIONS,
    )
    single = replace(slot, question=question, options=_OPTIONS, depends_on=None)
    return {
        entry.value: replace(
            form,
            blocks=tuple(
                replace(block, text=entry.label) if block.field == asked.entries else block
                for block in form.blocks
            ),
            slots=(single,),
        )
        for entry in slot.options
    }


def ticked(answers: Mapping[str, str]) -> str:
    """The checklist's stored value, from a yes or no by each entry's number."""
    return SEPARATOR.join(number for number, said in answers.items() if said == YES) or NONE


def example_entry(form: Form, gold: Mapping[str, str], turn: int) -> tuple[Form, dict[str, str]]:
    """One entry of a worked example, and its answer. Examples take turns at being met and not."""
    slots = [slot for slot in checklists(form) if slot.id in gold]
    if not slots:
        return Form((), ()), {}
    slot = slots[turn % len(slots)]
    met, forms = slot.question.picks(gold[slot.id]), entry_forms(form, slot)
    fitting = [number for number in forms if (number in met) == (turn % 2 == 0)] or list(forms)
    number = fitting[turn // 2 % len(fitting)]
    return forms[number], {slot.id: YES if number in met else NO}
