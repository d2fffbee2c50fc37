"""The record of a benchmark. Generic code reads its parts here, and names no benchmark itself.

A part is given by its place, `module:name`, and imported when first used. So a worker process
finds it too, and reading a file loads neither a benchmark's runs nor its pages.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Generic, Literal, TypeVar

if TYPE_CHECKING:  # `annotate --help` reads the records, and should not wait for pydantic.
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
    respond: str = ""
    """A function that makes the job of `respond` for a source with this task, if it has its own."""

    def fits(self, task: Task) -> bool:
        return task.name == self.name or self.recognises(task)


@dataclass(frozen=True)
class Threshold:
    """A setting of a benchmark's metrics, as its slider on Results shows it."""

    name: str
    label: str
    most: float
    step: float


@dataclass(frozen=True)
class Command:
    """A command of `annotate`."""

    name: str
    place: str
    """A function as Typer takes it, or a Typer app of several."""
    stage: str = "Get items"
    """Its heading in `annotate --help`. A new heading goes last."""


@dataclass(frozen=True)
class Page:
    """A page of the app: an entry in the menu, or a tab of one."""

    section: str
    title: str
    module: str
    """The page's address. For a page with no `place`, also its module in `web.pages`."""
    icon: str
    """The name of a Material Symbol."""
    role: Literal["annotator", "adjudicator", "researcher"] = "researcher"
    """The least role that may open it."""
    scope: Literal["study", "site"] = "study"
    """A study's page is called with the `OpenStudy`, and the site's with the `Actor`."""
    place: str = ""
    """The function that draws a benchmark's page."""
    when: str = ""
    """A function of the database, the study's name and the actor: whether the page exists."""
    applies: Callable[[Task], bool] | None = None
    """Whether it suits a task. A group opens on the first of its tabs that does."""
    under: str = ""
    """The page of which this one is a tab, such as "collect". That page draws the title."""
    before: str = ""
    """The page that follows a benchmark's page in the menu. By default it ends its section."""
    linked_from: tuple[tuple[str, str], ...] = ()
    """The places that link to it, each with the words of its link: "home", "models", or
    "prompts", the next step of a study that holds only prompts."""
    tab: str = ""
    """For a page with tabs under it, the label of its own."""
    is_group: bool = False
    """Whether it has nothing to show but the tabs under it."""


@dataclass(frozen=True)
class Benchmark:
    """All that a benchmark adds to the package. Each string is a place, `module:name`."""

    name: str
    tasks: tuple[TaskKind, ...] = ()
    metrics: str = ""
    """A `metrics.model.BenchmarkMetrics`, whose `fits` says which questions it needs."""
    thresholds: tuple[Threshold, ...] = ()
    """Those of `metrics.Thresholds` that its metrics depend on."""
    breakdowns: tuple[tuple[str, str], ...] = ()
    """The metrics that are plotted, each with the column that it is broken down by."""
    columns: tuple[str, ...] = ()
    """The items' metadata that its figures read, which a release therefore publishes."""
    plots: str = ""
    """A function of `Results` and sources, which gives any further plots."""
    opens_on: str = ""
    """The name of the plot that Results opens on. By default, that of the summary table."""
    dialects: tuple[str, ...] = ()
    """A `formats.reading.Dialect` for each kind of file of its own, in the order of trying."""
    schemas: str = ""
    """A function that gives the JSON Schemas of those files, by name."""
    exports: Mapping[str, str] = field(default_factory=dict)
    """A `studies.exports.Export` by its name. Its `tasks` are names of task kinds."""
    runs: Mapping[str, str] = field(default_factory=dict)
    """A `runs.job.Job` by its kind, which is stored with each run."""
    after_run: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For a kind of run, the pages to go on to and their links' words, which may name `{study}`."""
    study_parts: tuple[str, ...] = ()
    """Subclasses of `api.parts.StudyPart`, whose public methods become those of `Study`."""
    workspace_parts: tuple[str, ...] = ()
    """Subclasses of `api.parts.WorkspacePart`, whose public methods become those of `Workspace`."""
    commands: tuple[Command, ...] = ()
    pages: tuple[Page, ...] = ()
    panels: Mapping[str, str] = field(default_factory=dict)
    """A function that draws on one of the app's own pages, for every study, by its slot there.

    The slot "items" calls it with the `OpenStudy` and the names of its models.
    """
    routes: str = ""
    """A list of Starlette routes, which the server adds to its own."""
    demo: str = ""
    """A function of the database, which adds example studies and returns the new ones' names."""


_added: dict[str, Benchmark] = {}


def register_benchmark(benchmark: Benchmark) -> None:
    """Add a benchmark to this process. The app and workers need its entry point instead."""
    _check_apart(benchmark, benchmarks())
    _added[benchmark.name] = benchmark


def benchmarks() -> list[Benchmark]:
    """List the benchmarks, added ones first: one that extends a built-in task keeps its metrics."""
    installed = _installed()
    return list(({each.name: each for each in (*_added.values(), *installed)}).values())


def kinds_of(task: Task) -> list[TaskKind]:
    return [kind for each in benchmarks() for kind in each.tasks if kind.fits(task)]


def figure_columns(task: Task) -> set[str]:
    """Name the columns of metadata that the figures of a study with this task read."""
    own = (each.columns for each in benchmarks() if any(kind.fits(task) for kind in each.tasks))
    return {"domain", "task_type", "ending", "entries", "response_length"}.union(*own)


def thresholds_of(task: Task) -> tuple[Threshold, ...]:
    """Return the thresholds that the metrics of a study with this task depend on."""
    having = (each for each in benchmarks() if each.thresholds)
    return next((each.thresholds for each in having if measured_by(each.metrics)(task)), ())


def measured_by(metrics: str) -> Callable[[Task], bool]:
    """Make a test of whether a task has the questions that these metrics need."""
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
    """Refuse a benchmark that takes another's name, or that of a part which is found by name."""
    own = _named_parts(new)
    for other in others:
        if other.name == new.name:
            if other.name not in _added and other != new:
                raise ValueError(f"There is a benchmark {new.name!r} already. Choose another name.")
            continue
        for (sort, name), place in _named_parts(other).items():
            if own.get((sort, name), place) != place:
                raise ValueError(
                    f"The benchmark {other.name!r} has the {sort} {name!r} already. "
                    f"Choose another name for that of {new.name!r}."
                )


def _named_parts(benchmark: Benchmark) -> dict[tuple[str, str], str]:
    return {
        **{("run", name): place for name, place in benchmark.runs.items()},
        **{("export", name): place for name, place in benchmark.exports.items()},
        **{("command", command.name): command.place for command in benchmark.commands},
        **{("page", page.module): page.place for page in benchmark.pages},
    }
