"""The record of a benchmark. Generic code reads its parts here, and names no benchmark itself.

A part is given by its place, `module:name`, and imported when first used. So a worker process
finds it too, and reading a file loads neither a benchmark's runs nor its plots.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Generic, TypeVar

from annotate.tasks import Task

ENTRY_POINTS = "annotate.benchmarks"
_BUILT_IN = "annotate.suites:BENCHMARKS"

Part = TypeVar("Part")


@dataclass(frozen=True)
class TaskKind:
    """One of a benchmark's tasks, with every copy that a researcher has renamed or extended."""

    name: str
    recognises: Callable[[Task], bool]
    """Whether a task of another name is this one, going by its fields and questions."""
    rates_models: bool = True
    """False where people validate the benchmark's own items, so that no model has results."""
    when_labelled: tuple[str, str, str] | None = None
    """What to say once people have finished, the page to go on to, and the words of its link."""

    def fits(self, task: Task) -> bool:
        return task.name == self.name or self.recognises(task)


@dataclass(frozen=True)
class Benchmark:
    name: str
    tasks: tuple[TaskKind, ...] = ()
    metrics: str = ""
    """A `metrics.model.BenchmarkMetrics`, whose `fits` says which questions it needs."""
    breakdowns: tuple[tuple[str, str], ...] = ()
    """The metrics that are plotted, each with the column that it is broken down by."""
    columns: tuple[str, ...] = ()
    """The items' metadata that its figures read, which a release therefore publishes."""
    plots: str = ""
    """A function of `Results` and sources, which gives any further plots."""
    dialects: tuple[str, ...] = ()
    """A `formats.reading.Dialect` for each kind of file of its own, in the order of trying."""
    schemas: str = ""
    """A function that gives the JSON Schemas of those files, by name."""
    exports: Mapping[str, str] = field(default_factory=dict)
    """A `studies.exports.Export` by its name. Its `tasks` are names of task kinds."""
    runs: Mapping[str, str] = field(default_factory=dict)
    """A `runs.job.Job` by its kind, which is stored with each run."""


_added: dict[str, Benchmark] = {}


def register_benchmark(benchmark: Benchmark) -> None:
    """For this process. Commands and workers need the entry point `annotate.benchmarks`."""
    _check_apart(benchmark, benchmarks())
    _added[benchmark.name] = benchmark


def benchmarks() -> list[Benchmark]:
    """Added ones first, so that one which extends a built-in task gets its own metrics."""
    installed = _installed()
    return list(({each.name: each for each in (*_added.values(), *installed)}).values())


def kinds_of(task: Task) -> list[TaskKind]:
    return [kind for each in benchmarks() for kind in each.tasks if kind.fits(task)]


def figure_columns(task: Task) -> set[str]:
    """The items' metadata that the figures of a study with this task read."""
    own = (each.columns for each in benchmarks() if any(kind.fits(task) for kind in each.tasks))
    return {"domain", "task_type", "ending", "entries", "response_length"}.union(*own)


def measured_by(metrics: str) -> Callable[[Task], bool]:
    """Recognises a task by the questions that these metrics need, and imports them only then."""
    return lambda task: bool(resolve_name(metrics).fits(task))


class Parts(Mapping[str, Part], Generic[Part]):
    """One sort of named part, from all the benchmarks that are registered at the time."""

    def __init__(
        self, places: Callable[[Benchmark], Mapping[str, str]], load: Callable[[str], Part]
    ) -> None:
        self._places, self._load = places, load

    def _all(self) -> dict[str, str]:
        return {name: at for each in benchmarks() for name, at in self._places(each).items()}

    def __getitem__(self, name: str) -> Part:
        return self._load(self._all()[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._all())


@cache
def _installed() -> list[Benchmark]:
    found: list[Benchmark] = [resolve_name(place) for place in resolve_name(_BUILT_IN)]
    for entry_point in entry_points(group=ENTRY_POINTS):
        _check_apart(benchmark := entry_point.load(), found)
        found.insert(0, benchmark)
    return found


def _check_apart(new: Benchmark, others: list[Benchmark]) -> None:
    """Stored runs and exports are found by name, so no benchmark may take another's."""
    for other in others:
        if other.name == new.name and other.name not in _added and other != new:
            raise ValueError(f"There is a benchmark {new.name!r} already. Choose another name.")
        for own, theirs in ((new.runs, other.runs), (new.exports, other.exports)):
            taken = [name for name in own if theirs.get(name, own[name]) != own[name]]
            if taken and other.name != new.name:
                raise ValueError(
                    f"The benchmark {other.name!r} has a run or an export {taken[0]!r} already. "
                    f"Choose another name for that of {new.name!r}."
                )
