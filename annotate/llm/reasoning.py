"""Tell a model's answer from the reasoning that it wrote first."""

import json
import re

from annotate.llm.models import Message, Model

_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "[think]": "[/think]",
    "\u25c1think\u25b7": "\u25c1/think\u25b7",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
}
"""What opens and closes the reasoning, in the chat templates that have it in the text."""
_BLOCK = "|".join(rf"{re.escape(a)}.*?(?:{re.escape(b)}|\Z)" for a, b in _TAGS.items())
_LEADING = re.compile(rf"\A(?:\s*(?:{_BLOCK}))+", re.S | re.I)
_ANYWHERE = re.compile(_BLOCK, re.S | re.I)
_OPENING = re.compile(rf"(?<!`)(?:{'|'.join(map(re.escape, _TAGS))})", re.I)
_CLOSING = re.compile(rf"(?<!`)(?:{'|'.join(map(re.escape, _TAGS.values()))})", re.I)
_OPENED_BY_TEMPLATE = re.compile(r"qwen.*thinking|qwq|deepseek-r1", re.I)
_OBJECT = re.compile(r'\{\s*"')
_DECODER = json.JSONDecoder(strict=False)


def starts_untagged(model: Model) -> bool:
    """Its chat template ends with the opening tag, so its reply begins inside the reasoning."""
    return bool(_OPENED_BY_TEMPLATE.search(model.name))


def answer_in(text: str, prompt: list[Message], *, may_be_reasoning: bool = False) -> str:
    """`may_be_reasoning` says that an unfinished text has no answer before its closing tag."""
    if tagged := _LEADING.match(text):
        return text[tagged.end() :]
    for closing in _outside_json(_CLOSING, text):
        before, after = text[: closing.start()], text[closing.end() :]
        is_about_tags = any(opening in before.lower() for opening in _TAGS)
        # A judge may quote a tag from the text that it judges, but a real one ends its line.
        is_quoted = after[:1] not in ("", "\n") and any(closing[0] in m["content"] for m in prompt)
        if not (is_about_tags or is_quoted):
            return after
    return "" if may_be_reasoning else text


def reasoning_blanked(text: str) -> str:
    """With spaces in place of any reasoning that is left, so that a draft is never an answer.

    A tag that is never closed opens reasoning only at the start of a line.
    """
    for opening in _outside_json(_OPENING, text):
        block = _ANYWHERE.match(text, opening.start())
        starts_line = not text[: opening.start()].rpartition("\n")[2].strip()
        if block and (starts_line or _CLOSING.search(block[0])):
            text = text[: block.start()] + " " * len(block[0]) + text[block.end() :]
    return text


def _outside_json(tag: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """Inside a JSON object, a tag is something that the model talks about."""
    found, position = list(tag.finditer(text)), 0
    while found and (opening := _OBJECT.search(text, position)):
        try:
            _, position = _DECODER.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            position = max(error.pos, opening.end())
        except (ValueError, RecursionError):
            break
        else:
            found = [each for each in found if not opening.start() < each.start() < position]
    return found
