"""Turn a TypedDict of declared options into a command's flags."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any, get_args, is_typeddict

import typer

from annotate.options import Option, declared


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each option of its `**options: Unpack[X]` or `name: X`.

    The command receives only the options that the user gave, ready to pass on to a method.
    """
    shown: list[Parameter] = []
    groups: dict[Parameter, list[Parameter]] = {}
    for own in signature(command, eval_str=True).parameters.values():
        kind = get_args(own.annotation)[0] if own.kind is own.VAR_KEYWORD else own.annotation
        if is_typeddict(kind):
            groups[own] = [_flag(name, spec) for name, spec in declared(kind).items()]
            shown += groups[own]
        else:
            shown.append(own.replace(kind=Parameter.KEYWORD_ONLY))

    @wraps(command)
    def wrapped(**given: Any) -> None:
        for own, flags in groups.items():
            values = {f.name: v for f in flags if (v := given.pop(f.name)) is not f.default}
            given |= values if own.kind is own.VAR_KEYWORD else {own.name: values}
        command(**given)

    wrapped.__signature__ = signature(command).replace(parameters=shown)  # type: ignore[attr-defined]
    wrapped.__annotations__ = {each.name: each.annotation for each in shown}
    return wrapped


def _flag(name: str, spec: Option) -> Parameter:
    words, text, default = name.replace("_", "-"), spec.help, None
    flag = spec.flag or f"--{words}"
    if spec.typed_as is bool:
        default = bool(spec.default)
        flag += f"/--no-{words}" if default else ""
    elif spec.default is not None:
        text += f" The default is {spec.default}."
    info = typer.Option(flag, help=text, metavar=spec.metavar)
    typed = spec.typed_as if spec.typed_as is bool else spec.typed_as | None
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[typed, info]
    )
