"""Lay a command's options over a judge file, or make one from them alone."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from annotate.errors import UserError
from annotate.judges.files.keys import AnswerRule, JudgeFile
from annotate.judges.files.placeholders import is_template
from annotate.judges.model import checked_instructions
from annotate.options import option
from annotate.tasks import Task
from annotate.tasks.keys import PlacedError

_PROMPTS = ("instructions", "template", "messages")
_PLACE = ("api_base", "key_env")


def read_prompt(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError):
        raise UserError(f"{path} cannot be read. Give the path of a UTF-8 text file.") from None


def prompt_keys(text: str, task: Task) -> dict[str, str]:
    """A prompt with a placeholder is sent as it is. Any other opens the task's own prompt."""
    stripped = checked_instructions(text)
    return {"template": text} if is_template(text, task) else {"instructions": stripped}


def with_options(file: JudgeFile, options: dict[str, Any], *, override: bool = True) -> JudgeFile:
    """`options` are a file's keys, and `question`. On a panel they fill what its members lack."""
    keys = {key: getattr(file, key) for key in file.model_fields_set}
    given = {k: v for k, v in options.items() if v is not None and (override or k not in keys)}
    if any(isinstance(member, JudgeFile) for member in file.panel):
        own: dict[str, Any] = {key: given.pop(key) for key in ("name", "vote") if key in given}
        members = [member for member in file.panel if isinstance(member, JudgeFile)]
        # An address is for the members that ask for one, and not for a hosted model beside them.
        is_asked = any(member.needs_address for member in members)
        rest = {k: v for k, v in given.items() if not (is_asked and k in _PLACE)}
        keys["panel"] = [
            with_options(member, given if member.needs_address else rest, override=False)
            for member in members
        ]
        given = own
    if "model" in given:
        keys.pop("needs_address", None)
    if given.keys() & _PROMPTS:
        keys = {key: value for key, value in keys.items() if key not in _PROMPTS}
    if "examples" in given:
        count = given["examples"]
        kept = file.examples.drawn if count == file.examples.count else ()
        given["examples"] = {"count": count, "reply": file.examples.reply, "drawn": kept}
    if question := given.pop("question", None):
        if len(file.answer) > 1 or not (file.turns or "template" in given):
            raise UserError(f"{option('question')} is for a template that answers one question.")
        (reading,) = file.answer or (AnswerRule(),)
        given["answer"] = [reading.model_copy(update={"question": question})]
    try:
        return JudgeFile.model_validate(keys | given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        cause = error.get("ctx", {}).get("error")
        place = (*error["loc"], *(cause.place if isinstance(cause, PlacedError) else ()))
        raise UserError(f"{option(str(place[0]))}: {cause or error['msg']}.") from None
