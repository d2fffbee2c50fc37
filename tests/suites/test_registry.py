import ast
import json
import os
import subprocess
import sys
from dataclasses import replace
from pkgutil import resolve_name

import pytest

import annotate
from annotate import cli as commands
from annotate import registry
from annotate.errors import UserError
from annotate.formats import read_batch
from annotate.metrics import GOLD, measure
from annotate.registry import Command, Page, benchmarks, kinds_of, register_benchmark
from annotate.reports.plots.result_plots import plots
from annotate.runs.control import start_run
from annotate.runs.execution import run_here
from annotate.studies.access import COMMAND_LINE
from annotate.studies.datasets import load_dataset
from annotate.studies.exports import export_to, offered
from annotate.studies.exports.contents import Contents
from annotate.studies.next_step import next_step
from annotate.studies.progress import study_progress
from annotate.suites.recovery.queries import is_recovery
from annotate.tasks import load_task
from annotate.web import navigation
from tests.live.making import QUERY, dialogue, imported, items, prompt_set, rate
from tests.live.scripted import ScriptedServer
from tests.studies.making import make_study, response_item
from tests.suites.courtesy import COURTESY
from tests.suites.courtesy.letters import WriteJob
from tests.support import ROOT

LETTERS = [{"salutation": "Hello", "body": body, "tone": "warm"} for body in "abcd"]


@pytest.fixture(autouse=True)
def _none_added(monkeypatch):
    monkeypatch.setattr(registry, "_added", {})
    yield
    if "tones" in vars(annotate.Study):
        del annotate.Study.tones


@pytest.fixture
def letters(db):
    register_benchmark(COURTESY)
    return imported(db, LETTERS, "letters")


def test_one_registration_gives_a_benchmark_its_files_metrics_plots_exports_and_runs(db, tmp_path):
    with pytest.raises(UserError, match="not recognised"):
        imported(db, LETTERS)
    register_benchmark(COURTESY)
    study = imported(db, LETTERS)
    assert "judges" in next_step(study_progress(study)).actions
    for item, value in zip(items(db, study.name), ["yes", "yes", "yes", "no"], strict=True):
        rate(db, study.name, item, {("polite", ""): value})

    results = measure(load_dataset(study))
    assert results.figures["polite_rate"]["all"][GOLD].estimate.value == 0.75
    assert [plot.name for plot in plots(results, [GOLD])] == ["courtesy", "polite_rate-tone"]

    export_to(Contents(study), "letters", tmp_path / "letters.csv")
    assert '"Hello, d"' in (tmp_path / "letters.csv").read_text()
    assert "letters" not in offered(make_study(db))

    with ScriptedServer(lambda _: "Dear reader") as server:
        run = run_here(db, WriteJob(study=study.name, model=server.model())).run
    assert (run.kind, run.message) == ("letter", "Dear reader")


def test_a_benchmark_brings_a_method(db, letters):
    study = annotate.Workspace(db).study("letters")
    assert study.tones() == {"warm": 4}
    assert "tones" in dir(study)


def test_a_benchmark_brings_a_command_which_help_lists_at_its_stage(cli, letters):
    assert json.loads(cli("tones", "letters", "--json").out) == {"warm": 4}
    report = cli("--help").out.partition("Report:")[2].partition("\n\n")[0]
    assert "tones       Count a study's letters by their tone." in report


def test_a_benchmark_brings_a_page_which_ends_its_section(open_page, letters, monkeypatch):
    monkeypatch.setattr(navigation, "PAGES", navigation.all_pages())
    assert [page.title for page in navigation.PAGES if page.section == "Analyse"][-1] == "Tones"
    assert [text.value for text in open_page("tones", "letters").text] == ["4 warm"]


@pytest.mark.parametrize(
    ("taken", "listing"),
    [
        ({"commands": (Command("judge", "a:b"),)}, commands.stages),
        ({"pages": (Page("", "Mine", "label", "mail", place="a:b"),)}, navigation.all_pages),
    ],
)
def test_a_benchmark_cannot_replace_a_command_or_a_page_of_the_app(taken, listing):
    register_benchmark(replace(COURTESY, **taken))
    with pytest.raises(ValueError, match="already"):
        listing()


def _loaded_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return set(ran.stdout.split())


def test_help_reads_the_records_without_loading_any_benchmark():
    loaded = _loaded_by("from annotate import cli; cli.overview()")
    assert "annotate.suites.chat.benchmark" in loaded
    assert not loaded & {"pydantic", "pandas", "annotate.tasks", "annotate.api"}


@pytest.mark.slow
def test_a_worker_loads_no_method_command_or_page_of_a_benchmark():
    loaded = _loaded_by(
        "import pkgutil; from annotate.registry import benchmarks\n"
        "[pkgutil.resolve_name(job) for each in benchmarks() for job in each.runs.values()]"
    )
    assert "annotate.suites.chat.replying" in loaded
    assert not loaded & {"annotate.api", "annotate.cli", "annotate.web", "streamlit"}


@pytest.mark.slow
def test_an_installed_benchmark_reaches_commands_and_their_workers(db, tmp_path):
    about = tmp_path / "courtesy-1.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Name: courtesy\nVersion: 1\n")
    (about / "entry_points.txt").write_text(
        "[annotate.benchmarks]\ncourtesy = tests.suites.courtesy:COURTESY\n"
    )
    register_benchmark(COURTESY)
    with ScriptedServer(lambda _: "Dear reader") as server:
        run = start_run(db, COMMAND_LINE, WriteJob(study="new", model=server.model()))
        ran = subprocess.run(
            [sys.executable, "-m", "annotate", "runs", "resume", str(run)],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])},
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert "Dear reader" in ran.stdout, ran.stderr


@pytest.mark.parametrize(
    "taken",
    [
        {"name": "recovery"},
        {"runs": {"respond": "a:B"}},
        {"exports": {"dialogues": "a:B"}},
        {"commands": (Command("respond", "a:b"),)},
    ],
)
def test_a_benchmark_cannot_take_a_name_that_another_has(taken):
    with pytest.raises(ValueError, match="already"):
        register_benchmark(replace(COURTESY, **taken))


def test_every_part_of_the_built_in_records_loads():
    for each in benchmarks():
        places = [each.metrics, each.plots, each.schemas, *each.dialects]
        places += [*each.exports.values(), *each.runs.values(), *each.panels.values()]
        places += [each.routes, each.demo, *each.study_parts, *each.workspace_parts]
        places += [part.place for part in (*each.commands, *each.pages)]
        places += [page.when for page in each.pages]
        assert all(resolve_name(place) for place in places if place)


def test_type_checkers_see_every_part_of_the_built_in_records():
    stub = ast.parse((ROOT / "annotate" / "__init__.pyi").read_text(encoding="utf-8"))
    classes = (node for node in stub.body if isinstance(node, ast.ClassDef))
    seen = {base.id for node in classes for base in node.bases[1:]}
    places = (at for each in benchmarks() for at in (*each.study_parts, *each.workspace_parts))
    assert seen == {place.partition(":")[2] for place in places}


def _records(task):
    if task in ("triplet", "paraphrase"):
        return [prompt_set("one").record(task)]
    if task == "response":
        return [response_item(0)]
    row = QUERY if task == "recovery" else dialogue("Bass care?")
    return read_batch(json.dumps([row]).encode(), "rows.json").items


@pytest.mark.parametrize("name", ["response", "triplet", "paraphrase", "clarification", "recovery"])
def test_a_renamed_task_keeps_all_that_its_benchmark_gives(db, tmp_path, name):
    def given(task):
        study = make_study(db, _records(name), task, task.name)
        for what, export in offered(study).items():
            if export.tasks:
                export_to(Contents(study), what, tmp_path / f"{what}.json")
        finished = replace(study_progress(study), open_items=0, judges=["a judge"])
        metrics = measure(load_dataset(study)).title
        return list(offered(study)), metrics, next_step(finished), is_recovery(task)

    renamed = load_task(name).model_copy(update={"name": "my-copy"})
    assert [kind.name for kind in kinds_of(renamed)] == [name]
    assert given(renamed) == given(load_task(name))
