"""Fill a template's `{field}` with an item's text, in a single pass."""

import re
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches

from annotate.errors import UserError
from annotate.tasks import Block, Form, Slot, Task
from annotate.tasks.content import ROLES
from annotate.tasks.dialogue import TOOL_ROLES, as_paragraph, quoted
from annotate.tasks.marks import evidence_slots, numbered
from annotate.wording import in_words

PART, GUIDELINES = "part", "guidelines"
_BRACED = re.compile(r"\{([^{}\n]{1,200})\}")
_NAME = re.compile(r"\s*[^\W\d][\w.-]*\s*")


def braced(templates: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for text in templates for name in _BRACED.findall(text)))


def names_in(templates: Iterable[str], known: Collection[str] = ()) -> list[str]:
    """What looks like a placeholder. JSON, `{1-5}` and `{safe, unsafe}` do not."""
    return [name for name in braced(templates) if name in known or _NAME.fullmatch(name)]


def offered(task: Task) -> list[str]:
    sentences = (sentences_name(q.name) for q in task.questions if q.marks_sentences)
    return [*(shown.field for shown in task.show), PART, GUIDELINES, *sentences]


def sentences_name(question: str) -> str:
    """The placeholder for the numbered sentences that an evidence question asks about."""
    return f"{question}.sentences"


def is_template(text: str, task: Task) -> bool:
    """Whether a prompt has a placeholder for a field, even a mistyped one."""
    fields = [shown.field for shown in task.show]
    return any(nearest(name, fields) for name in names_in([text], fields))


def nearest(name: str, known: Collection[str]) -> str | None:
    folded = {one.casefold(): one for one in known}
    close = get_close_matches(name.strip().casefold(), folded, 1, 0.75)
    return folded[close[0]] if close else None


def check_names(
    templates: Collection[str], task: Task, fields: Mapping[str, str], keep: Collection[str]
) -> set[str]:
    """The fields that the templates use. Raises UserError for a placeholder that names none."""
    known, shown = offered(task), [shown.field for shown in task.show]
    listed = in_words(f"{{{field}}}" for field in shown) or "no field"
    for name, field in fields.items():
        if field not in known:
            raise UserError(f"`fields` reads {{{name}}} as {field!r}, but the task shows {listed}.")
    names = [name for name in names_in(templates, [*known, *fields]) if name not in keep]
    for name in names:
        if fields.get(name, name) in known:
            continue
        if meant := nearest(name, known):
            raise UserError(f"The prompt's {{{name}}} is no field. Did you mean {{{meant}}}?")
        raise UserError(
            f"The prompt's {{{name}}} is no field: the task shows {listed}. In a judge file, "
            f"`fields: {{{name.strip()}: FIELD}}` fills it, and `keep: [{name}]` leaves it alone."
        )
    used = {fields.get(name, name) for name in names}
    if not used - {GUIDELINES}:
        raise UserError(f"The prompt shows the judge nothing of an item. Put in {listed}.")
    return used


def texts_for(task: Task, form: Form, slot: Slot) -> dict[str, str]:
    """By placeholder: what a person has been shown when they answer `slot`."""
    part = slot.block.text if slot.block else ""
    if slot.block and slot.block.role in TOOL_ROLES:
        part = quoted(part)
    texts = {GUIDELINES: task.guidelines.strip(), PART: part}
    for shown in task.show:
        blocks = [b for b in form.blocks if b.field == shown.field and b.step <= slot.step]
        texts[shown.field] = "\n\n".join(map(_written, blocks))
    texts |= {sentences_name(q.name): "" for q in task.questions if q.marks_sentences}
    for marking in evidence_slots(form):
        if marking.block in (None, slot.block) and marking.step <= slot.step:
            texts[sentences_name(marking.question.name)] = numbered(marking)
    return texts


def fill(template: str, texts: Mapping[str, str]) -> str:
    return _BRACED.sub(lambda found: texts.get(found[1], found[0]), template)


def _written(block: Block) -> str:
    if block.role in ROLES:
        return as_paragraph(block)
    heading = block.role.capitalize() if block.role else block.heading
    return f"{heading}: {block.text}" if block.part else block.text
