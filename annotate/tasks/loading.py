"""Read a task file, and report a mistake in it with its line."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from annotate.errors import UserError
from annotate.paths import SCHEMAS
from annotate.tasks.keys import Keys
from annotate.tasks.model import PlacedError, Task

MAX_TASK_CHARACTERS = 1_000_000
_Keys = TypeVar("_Keys", bound=Keys)


class _Loader(yaml.SafeLoader):
    """Reads every plain value as text, so that `yes`, `no` and `007` stay what the author typed."""

    yaml_implicit_resolvers = {}  # noqa: RUF012


_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"^(?:~|)$"), ["~", ""])


def builtin_names() -> list[str]:
    return sorted(path.stem for path in SCHEMAS.glob("*.yaml"))


def tasks_known_by_answers() -> list[Task]:
    """The built-in tasks that a column of labels can suggest.

    One about tool calls, or with only checklists, is known by its items instead.
    """
    return [
        task
        for task in map(load_task, builtin_names())
        if not task.is_about_calls and not all(question.entries for question in task.questions)
    ]


def load_task(name_or_path: str | Path) -> Task:
    """A built-in task by its name, or a researcher's own by its path."""
    if str(name_or_path) in builtin_names():
        return _load_builtin(str(name_or_path))
    try:
        return parse_task(Path(name_or_path).read_bytes(), str(name_or_path))
    except OSError:
        raise UserError(
            f"There is no task {str(name_or_path)!r}. Give the path of a task file, "
            f"or one of: {', '.join(builtin_names())}."
        ) from None


@cache
def _load_builtin(name: str) -> Task:
    return parse_task((SCHEMAS / f"{name}.yaml").read_bytes(), f"{name}.yaml")


def parse_task(source: str | bytes, origin: str = "the task file") -> Task:
    return parse_keys(Task, source, origin, "task file", "`name`, `show` and `questions`")


def parse_keys(
    shape: type[_Keys], source: str | bytes, origin: str, kind: str, usual: str
) -> _Keys:
    """A YAML file of any `kind`. `usual` names some of its keys, for a message."""
    if len(source) > MAX_TASK_CHARACTERS:
        raise UserError(f"{origin} is too large to be a {kind}.")
    try:
        root = yaml.compose(source, _Loader)
        if not isinstance(root, yaml.MappingNode):
            raise UserError(f"{origin} must hold keys such as {usual}.")
        check_tree(root, origin)
        data = yaml.load(source, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = f"not valid YAML: {error.problem}.{_unseen(source, line)}"
        raise UserError(f"{origin}, line {line}: {cause}") from None
    except (yaml.YAMLError, RecursionError):
        raise UserError(f"{origin} cannot be read as YAML. Save it as UTF-8 text.") from None
    try:
        return shape.model_validate(data)
    except ValidationError as invalid:
        # A list whose only entry is wrong is also reported as too short, which misleads.
        errors = [e for e in invalid.errors() if e["type"] != "too_short"] or invalid.errors()
        raise UserError("\n".join(_explain(error, root, origin) for error in errors)) from None


def _unseen(source: str | bytes, line: int) -> str:
    """A character that looks like a space and is none, as in text pasted from a web page."""
    text = source if isinstance(source, str) else source.decode(errors="replace")
    for number, written in list(enumerate(text.split("\n"), 1))[max(0, line - 2) : line]:
        for character, name in (("\t", "tab"), ("\xa0", "non-breaking space")):
            if character in written:
                return f" Line {number} has a {name}: use plain spaces."
    return ""


def check_tree(root: yaml.Node, origin: str, characters: int = MAX_TASK_CHARACTERS) -> None:
    """Refuse a repeated key, which YAML would drop silently, and aliases that multiply."""
    waiting, values, text = [root], 1, 0
    while waiting:
        node = waiting.pop()
        if isinstance(node, yaml.ScalarNode):
            text += len(node.value)
        else:
            inside = node.value if isinstance(node, yaml.SequenceNode) else _entries(node, origin)
            values += len(node.value)
            waiting += inside
        if values > characters // 10 or text > characters:
            raise UserError(f"{origin} expands to too many values. Use fewer YAML aliases.")


def _entries(mapping: yaml.Node, origin: str) -> list[yaml.Node]:
    seen = set()
    for key, _ in mapping.value:
        where = f"{origin}, line {key.start_mark.line + 1}"
        if not isinstance(key, yaml.ScalarNode):
            raise UserError(f"{where}: a key must be plain text. Put quotes around it.")
        if key.value in seen:
            raise UserError(f"{where}: `{key.value}` is given twice.")
        seen.add(key.value)
    return [node for entry in mapping.value for node in entry]


def _explain(error: ErrorDetails, root: yaml.Node, origin: str) -> str:
    place, message = error["loc"], error["msg"]
    if isinstance(cause := error.get("ctx", {}).get("error"), PlacedError):
        place, message = (*place, *cause.place), str(cause)
    elif error["type"] == "extra_forbidden":
        message = "this key is unknown; check its spelling and indentation"
    elif error["type"] == "missing":
        message = "this key is missing"
    elif error["type"] == "model_type":
        message = "keys are expected here, such as `value: ...` in an option"
    elif error["type"] == "tuple_type":
        message = "a list is expected here, each entry starting with `- `"
    path = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in place)
    return f"{origin}, line {_line(root, place)}, {path.lstrip('.')}: {message}."


def _line(node: yaml.Node, place: Sequence[str | int]) -> int:
    """The line of the deepest step of `place` that the file holds."""
    line = node.start_mark.line
    for step in place:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            node = node.value[step]
            line = node.start_mark.line
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == step:
                    node, line = value, key.start_mark.line
    return int(line) + 1
