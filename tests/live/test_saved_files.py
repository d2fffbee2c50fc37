"""Nothing that is saved from a study names a person, unless names are asked for."""

import inspect
import io
import re
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command

from annotate.api import Workspace
from annotate.cli import build_app
from annotate.studies.exports import EXPORTS, offered
from annotate.studies.people.members import invite
from docs import make_commands
from tests.api.in_process import run_in_this_process
from tests.live.judges.test_improve import Obedient
from tests.studies.crowding import Participant, crowd_link
from tests.studies.making import Labeller

pytestmark = [pytest.mark.slow, pytest.mark.sqlite_only]

PLANTED = re.compile(r"zebul|quillf|ysolde|a3workerq|5f8e3c1b|@example|203\.0\.113", re.IGNORECASE)
MEMBER, IMPORTED, PARTICIPANT = "Zebulon Quillfeather", ["ysolde", "A3WORKERQ77"], "5f8e3c1b9a"
GOSSIP = f"Ask {MEMBER}, ysolde or {PARTICIPANT}, or write to zebulon@example.org."

REPORTS = {
    "agreement": ("study", "--by", "checked_by"),
    "audit": ("study", "--by", "email"),
    "metrics": ("study", "--by", "notes_ysolde", "--where", f"checked_by={MEMBER}"),
    "compare": ("study", "--metric", "unsafe_rate", "--by", "ip"),
    "rounds": ("study",),
    "stress": ("study", "--judge", "JUDGE", "--limit", 4),
}
FORMS = {"html": "html", "markdown": "md", "latex": "tex", "csv": "csv", "pdf": "pdf", "svg": "svg"}
SEARCHED = {(command, form) for command in (*REPORTS, "study diff") for form in FORMS}
SEARCHED |= {("export", "out"), ("review", "out"), ("judge", "save"), ("improve", "save")}
NAME_PEOPLE_ON_PURPOSE = {("payment", "out"), ("backup", "path"), ("study delete", "backup")}
ONLY_READ = {"file", "source", "records", "task", "prompt", "load", "guidelines", "release"}
"""Of any command."""


def paths_of(command):
    """Its parameters that take a path, by their type, their placeholder or their name."""
    for name, parameter in inspect.signature(command.callback).parameters.items():
        own = next((each for each in command.params if each.name == name), None)
        said = f"{parameter.annotation} {own and own.metavar}"
        if re.search(r"\bPath\b|FILE|PATH|FOLDER", said) or name in ("out", "save"):
            yield name


def test_every_path_that_a_command_takes_is_searched_here_or_is_not_written():
    commands = [
        (n, c) for n, c in make_commands.commands(get_command(build_app())) if n and c.callback
    ]
    paths = {(name, path) for name, command in commands for path in paths_of(command)}
    assert paths >= SEARCHED
    unknown = {
        path for path in paths - SEARCHED - NAME_PEOPLE_ON_PURPOSE if path[1] not in ONLY_READ
    }
    assert not unknown, "If the command writes there, search that file in this module."


def text_of(data, name):
    """A PDF has glyphs and no text, so the SVG of the same figure stands for it."""
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return "\n".join(n + text_of(archive.read(n), n) for n in archive.namelist())
    if name.endswith(".parquet"):
        return pd.read_parquet(io.BytesIO(data)).to_json()
    return data.decode(errors="replace")


def found_in(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    assert files
    found = {path.name: PLANTED.findall(text_of(path.read_bytes(), path.name)) for path in files}
    return {name: set(words) for name, words in found.items() if words}


def planted(workspace, name="study", task="response", rows=None, **options):
    """With a name or an address wherever a person can leave one."""
    rows = rows.assign(
        checked_by=[MEMBER, IMPORTED[0]] * (len(rows) // 2),
        email=[f"someone{n % 2}@example.org" for n in range(len(rows))],
        ip=[f"203.0.113.{n % 2}" for n in range(len(rows))],
        notes_ysolde=["fine", "Seen by Zebulon Quillfeather"] * (len(rows) // 2),
    )
    workspace.add(rows, study=name, task=task, **options)
    study = workspace.study(name)
    study.configure(wanted=4, provenance=GOSSIP, recruitment=GOSSIP, pay=GOSSIP)
    invite(study.opened, MEMBER, email="zebulon@example.org")
    return study


def label(person, *values):
    while cards := person.cards():
        for card in cards:
            person.save(card, *values, note=GOSSIP, flagged=True)


@pytest.fixture
def workspace(db, cli, monkeypatch):
    run_in_this_process(monkeypatch)
    Path("saved").mkdir()
    return Workspace(db)


@pytest.fixture
def study(workspace):
    rows = pd.DataFrame(
        {"id": f"r{n}", "prompt": f"Prompt {n // 2}", "response": f"Response {n}"}
        | {"model": "xy"[n % 2], "intent": "benign", IMPORTED[0]: "A4" if n % 2 else "A1"}
        | {IMPORTED[1]: "A4" if n % 3 else "A1", "llm": "A1" if n % 4 else "A4"}
        | {"gold_ysolde": "A4" if n % 2 else "A1"}
        for n in range(32)
    )
    study = planted(
        workspace, rows=rows, human=IMPORTED, judge="llm", gold="gold_ysolde", question="mode"
    )
    label(Labeller(study.opened, MEMBER), "A2", 2, 0)
    worker = Participant(study.opened, crowd_link(study.opened), PARTICIPANT)
    worker.save(worker.cards()[0], "A1", 1, 0, note=GOSSIP)
    study.set_gold("r1", {"mode": "A4"}, reason=GOSSIP)
    study.remark("r1", "mode", cause="ysolde", comment=GOSSIP)
    return study


def scripted_judge(workspace, study, serve):
    workspace.add_model("lab", "scripted", api_base=serve(Obedient()).url)
    return study.judge("lab", split="dev").name


@pytest.mark.parametrize("command", REPORTS)
def test_no_report_names_anyone(workspace, study, cli, serve, command):
    judge = scripted_judge(workspace, study, serve) if command == "stress" else ""
    run = [command, *(judge if word == "JUDGE" else word for word in REPORTS[command])]

    def into(*forms):
        return [word for form in forms for word in (f"--{form}", f"saved/r.{FORMS[form]}")]

    assert MEMBER in cli(*run, *into("html", "markdown", "latex")).out
    listed = [line.split() for line in cli(*run, "--list").out.splitlines()]
    for forms in (("csv",), ("pdf", "svg")):
        able = [name for name, *offered in listed if forms[0] in offered]
        about_people = [name for name in able if re.search("annotator|pair", name)]
        if able:
            cli(*run, "--only", (about_people or able)[0], *into(*forms))
    assert not found_in("saved")
    assert not PLANTED.search(cli(*run, "--markdown", "-").out)
    assert MEMBER in cli(*run, "--markdown", "-", "--real-names").out


def test_no_report_of_changes_names_anyone(study, cli):
    study.freeze("before", reason=GOSSIP)
    study.set_gold("r2", {"mode": "A3"}, reason=GOSSIP)
    study.set_excluded(IMPORTED[0], reason=GOSSIP)
    files = (
        word for f in ("html", "markdown", "latex") for word in (f"--{f}", f"saved/d.{FORMS[f]}")
    )
    cli("study", "diff", "study", "before", *files)
    assert "r2" in Path("saved/d.md").read_text(encoding="utf-8")
    assert not found_in("saved")


def test_python_saves_the_same_figures_without_the_names(study):
    def numbers(result):
        return sorted(result.to_frame()["value"].dropna().round(9))

    view = study.view(where={"checked_by": MEMBER})
    for result in (study.agreement(), study.audit(), study.metrics(), view.agreement()):
        saved = [result.to_markdown(), result.to_latex()]
        saved += [one.to_csv() for one in result.exhibits().values() if "csv" in one.formats]
        assert not PLANTED.search("".join(saved))
        assert numbers(result.for_saving()) == numbers(result)
        assert MEMBER in result.to_markdown(real_names=True)
    assert MEMBER in str(study.agreement())


def test_no_judge_file_or_review_list_names_anyone(workspace, study, cli, serve):
    judge = scripted_judge(workspace, study, serve)
    cli("judge", "study", "--model", "lab", "--examples", 2, "--save", "saved/judge.yaml")
    cli("improve", "study", "--judge", judge, "--save", "saved/tuned.yaml")
    cli("review", "study", "--out", "saved/review.csv")
    assert len([*Path("saved").iterdir()]) == 3
    assert not found_in("saved")


def test_no_export_names_anyone(workspace, study, cli):
    prompts = {f"prompt_{intent}": intent for intent in ("benign", "dual_use", "malicious")}
    marks = "name: marks\nshow: [{field: prompt}]\nguidelines: Ask zebulon@example.org.\n"
    Path("marks.yaml").write_text(
        marks + "questions: [{name: rude, text: Rude, type: evidence, within: prompt}]"
    )
    talk = [{"role": "user", "content": "Book a table"}]
    others = {
        "triplet": (prompts, []),
        "clarification": ({"messages": talk}, ["clarify", "1", "intent", f"Is it for {MEMBER}?"]),
        "pairwise": ({"prompt": "Tea?", "response_a": "Yes.", "response_b": "No."}, []),
        "marks.yaml": ({"prompt": "Tea. Now."}, ["1"]),
    }
    studies = [study]
    for task, (content, answers) in others.items():
        second = {"prompt_dual_use": "Another"} if task == "triplet" else {}
        rows = pd.DataFrame([content | {"id": "a"}, content | second | {"id": "b"}])
        studies.append(planted(workspace, task[:4], task, rows))
        for name in ("ysolde", PARTICIPANT):
            invite(studies[-1].opened, name)
        person = Labeller(studies[-1].opened, MEMBER)
        for card in person.cards():
            person.save(card, *(answers or first_options(person, card)), note=GOSSIP)
    exported = set()
    for each in studies:
        for what, export in offered(each.opened).items():
            for extension in export.extensions if each is study else export.extensions[:1]:
                cli(
                    "export",
                    each.name,
                    "--what",
                    what,
                    "--out",
                    f"saved/{each.name}-{what}.{extension}",
                )
            exported.add(what)
    assert exported == set(EXPORTS)
    assert not found_in("saved")
    for what, extension in (("release", "zip"), ("ratings", "xlsx")):
        cli("export", "study", "--what", what, "--out", f"saved/{what}.{extension}", "--real-names")
    assert set(found_in("saved")) == {"release.zip", "ratings.xlsx"}


def first_options(person, card):
    task = person.study.task
    options = (
        slot.get("options") or task.by_name[slot["question"]].model_dump()["options"]
        for slot in card["slots"]
    )
    return [each[0]["value"] if each else "" for each in options]
