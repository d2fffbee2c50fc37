"""Build a `Workspace` and a `Study` from parts, each of which is imported when it is first used.

A part is a class with one subject's methods. It is given a context, and knows nothing of the whole.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, wraps
from importlib.util import find_spec
from inspect import isfunction
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeAlias

from annotate.api.context import StudyContext, WorkspaceContext
from annotate.api.feedback import Feedback
from annotate.options import as_keyword, spelled

if TYPE_CHECKING:
    from annotate.stats.dataset import Dataset
    from annotate.store import Database
    from annotate.studies.access import Actor, OpenStudy
    from annotate.studies.pseudonyms import Disguise

AnyStudy: TypeAlias = Any
"""A `Study`, which a part cannot name."""


class Subject:
    """Its public methods' messages name Python keywords, unless a command or a page called."""

    def __init_subclass__(cls) -> None:
        for name, method in list(vars(cls).items()):
            if isfunction(method) and not name.startswith("_"):
                setattr(cls, name, spelled(as_keyword)(method))


class WorkspacePart(Subject):
    def __init__(self, context: WorkspaceContext) -> None:
        self.context = context

    @property
    def db(self) -> Database:
        """The database, which is opened on first use."""
        return self.context.open(create=False)

    @property
    def actor(self) -> Actor:
        """Who is acting. Every call checks their role."""
        return self.context.actor

    @property
    def feedback(self) -> Feedback:
        """Where progress and warnings go."""
        return self.context.feedback

    def _study(self, name: str) -> AnyStudy:
        context = StudyContext(self.context, name)
        context.enter()
        return self.context.make_study(context)


class StudyPart(Subject):
    def __init__(self, context: StudyContext) -> None:
        self.context = context

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name, method in list(vars(cls).items()):
            returns = method.__annotations__.get("return") if isfunction(method) else None
            if getattr(returns, "__name__", returns) == "Result":
                setattr(cls, name, _saved_without_names(method))

    @property
    def name(self) -> str:
        """The study's name."""
        return self.context.name

    @property
    def workspace(self) -> WorkspacePart:
        return WorkspacePart(self.context.workspace)

    @property
    def feedback(self) -> Feedback:
        """Where progress and warnings go."""
        return self.context.workspace.feedback

    @property
    def opened(self) -> OpenStudy:
        """The study as it is now, for the layers below. The role is checked each time."""
        return self.context.open()

    def dataset(self) -> Dataset:
        """Load the items and ratings, as the statistics take them."""
        return self.context.dataset()

    def _disguise(self) -> Disguise:
        return self.context.disguise()


def _saved_without_names(method: Callable[..., Any]) -> Callable[..., Any]:
    """A result whose figures are about no person can still name one in the study's provenance."""

    @wraps(method)
    def wrapped(self: StudyPart, *given: Any, **options: Any) -> Any:
        result, disguise = method(self, *given, **options), self._disguise()
        result.save_as(lambda: result.with_provenance(disguise.remark))
        return result

    return wrapped


class Composed(type):
    """The type of a class that has its parts' public methods. It lists them in `_parts()`."""

    _parts: Callable[[], Sequence[str]]
    """Each as `module:Class`."""

    def __getattr__(cls, name: str) -> Any:
        if not name.startswith("_"):
            # The part whose file defines the name is tried first, so that no other is imported.
            for place in sorted(cls._parts(), key=lambda at: name not in _named_in(at)):
                if isfunction(getattr(part := resolve_name(place), name, None)):
                    setattr(cls, name, method := _forwarding(part, name))
                    return method
        raise AttributeError(f"{cls.__name__} has no attribute {name!r}")

    def __dir__(cls) -> list[str]:
        return sorted({*super().__dir__(), *(name for _, name in methods_of(cls))})


def methods_of(whole: Composed) -> Iterator[tuple[type, str]]:
    """Each public method that a part gives, with that part. It imports all of them."""
    seen = {*dir(StudyPart), *dir(WorkspacePart)}
    for part in map(resolve_name, whole._parts()):
        for name in (name for kind in part.__mro__ for name in vars(kind)):
            if name not in seen and not name.startswith("_") and isfunction(getattr(part, name)):
                seen.add(name)
                yield part, name


def _forwarding(part: type, name: str) -> Callable[..., Any]:
    method = getattr(part, name)

    @wraps(method)
    def forward(whole: WorkspacePart | StudyPart, /, *given: Any, **options: Any) -> Any:
        return method(part(whole.context), *given, **options)

    return forward


@cache
def _named_in(place: str) -> set[str]:
    """The methods that a part's file defines."""
    spec = find_spec(place.partition(":")[0])
    path = Path(spec.origin or "") if spec else Path()
    source = path.read_text(encoding="utf-8") if path.suffix == ".py" else ""
    return set(re.findall(r"^    def (\w+)\(", source, re.MULTILINE))
