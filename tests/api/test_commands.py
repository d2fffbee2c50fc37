"""A notebook can do whatever a command can."""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from pkgutil import resolve_name

import pytest
from typer.main import get_command

from annotate.api import Run, Study, Workspace
from annotate.api.judges import JudgeRun
from annotate.cli import build_app
from annotate.errors import UserError
from docs import make_commands, make_reference
from tests.support import ROOT

COMMANDS = dict(make_commands.commands(get_command(build_app())))
METHODS = {
    "import": [Workspace.add],
    "demo": [Workspace.add_demo, Workspace.serve],
    "restore": [Workspace.restore],
    "items restore": [Study.restore],
    "certify": [Study.certify, Study.stop_certifying],
    "owner": [Workspace.owner_link],
    "judge": [Study.judge, JudgeRun.try_on, JudgeRun.save],
    "models add": [Workspace.add_model],
    "models test": [Workspace.test_model],
    "models remove": [Workspace.remove_model],
    "runs show": [Workspace.run, Run.show],
    "runs cancel": [Workspace.run, Run.cancel],
    "runs resume": [Workspace.run, Run.resume],
    "chat": [Workspace.open_chat, Study.chat, Study.close_chat],
    "checklists": [Study.checklists, Study.draft_checklists, Study.set_checklists],
    "crowd": [Study.crowds, Study.open_crowd, Study.close_crowd],
    "practice": [Study.practice, Study.add_practice, Study.end_practice],
    "people": [Study.people, Study.set_role, Study.set_paused, Study.set_excluded],
    "gold": [Study.set_gold, Study.send_to_adjudication, Study.undo_gold],
    "rounds": [Study.rounds, Study.merges],
    "sample": [Study.sample, Study.plan_sample],
    "agreement": [Workspace.labels, Study.agreement],
    "audit": [Workspace.labels, Study.audit],
}
"""Any other command is the method named by its last word."""
NO_KEYWORD = {
    # Said by the object that the method is called on.
    *("db", "study"),
    # About a terminal, or about how the result is shown.
    *("json", "full", "only", "list", "html", "markdown", "latex", "csv", "svg", "pdf"),
    "real_names",
    *("yes", "no_browser", "show_prompt"),
    # A method of their own.
    *("close", "load", "try", "save", "replace", "remove", "merges", "adjudicate", "undo"),
    *("separate", "bonuses", "stop"),
}
KEYWORDS = {"as": "purpose", "from": "source", "no_worker": "worker", "no_calls": "calls"}
OWN_KEYWORDS = {"study recover": {"as": "name"}}
NO_FLAG = {
    # A command always waits, and is given paths and numbers, not open files and objects.
    *("wait", "format", "limits"),
    # What a page needs: the revision that it showed, a form that only adds, and filters of a list.
    *("seen", "replace", "find", "kind"),
}


def methods_of(name):
    last = name.split()[-1].replace("-", "_")
    return METHODS.get(name) or [getattr(c, last) for c in (Study, Workspace) if hasattr(c, last)]


def keywords_of(method):
    return {p.name for p in make_reference.parameters(method)} | set(
        make_reference.unpacked(method)
    )


def flags_of(name):
    spelling = KEYWORDS | OWN_KEYWORDS.get(name, {})
    options = [p for p in COMMANDS[name].params if p.opts[0][0] == "-" and not p.hidden]
    flags = {max(p.opts, key=len).lstrip("-").replace("-", "_") for p in options}
    return {flag: spelling.get(flag, flag) for flag in flags}


@pytest.mark.parametrize("name", [n for n, c in COMMANDS.items() if n and c.callback])
def test_a_command_has_a_method_and_its_options_are_keywords(name):
    methods = methods_of(name)
    assert methods, f"Give `annotate {name}` a method of Workspace or Study."
    wanted = {keyword for flag, keyword in flags_of(name).items() if flag not in NO_KEYWORD}
    assert wanted - set().union(*map(keywords_of, methods)) == set()


@pytest.mark.parametrize("name", [n for n, c in COMMANDS.items() if n and c.callback])
def test_a_methods_keywords_are_options_of_its_command(name):
    offered = {*flags_of(name).values(), *(p.name for p in COMMANDS[name].params)}
    keywords = set()
    for method in methods_of(name):
        keywords |= {p.name for p in make_reference.parameters(method) if p.kind is p.KEYWORD_ONLY}
        keywords |= {key for key, option in make_reference.unpacked(method).items() if option}
    assert keywords - offered - NO_FLAG == set()


@pytest.mark.parametrize("whole", [Study, Workspace])
def test_no_part_hides_the_method_of_another(whole):
    methods = defaultdict(set)
    for part in map(resolve_name, whole._parts()):
        for name, method in make_reference.public(part).items():
            methods[name].add(method)
    assert methods
    assert [name for name, found in methods.items() if len(found) > 1] == []


def test_a_message_names_the_option_as_its_caller_knows_it(workspace, labels, cli):
    labels.to_csv("labels.csv", index=False)
    with pytest.raises(UserError, match=r"answer, with `question=`\."):
        workspace.add("labels.csv", study="new", task="response", human="first")
    command = ("import", "labels.csv", "--study", "new", "--task", "response", "--human", "first")
    assert "answer, with --question.\n" in cli(*command, ok=False).err


@pytest.mark.slow
def test_no_message_below_the_commands_spells_out_a_flag():
    found = []
    for path in sorted((ROOT / "annotate").rglob("*.py")):
        if path.relative_to(ROOT).parts[1] in ("cli", "web") or path.name == "command.py":
            continue
        tree = ast.parse(path.read_text(encoding="utf-8"))
        docstrings = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        # `command(...)` holds a whole command, which only a terminal is shown.
        calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
        whole = {id(n) for c in calls if ast.unparse(c.func) == "command" for n in ast.walk(c)}
        found += [
            f"{path.name}: {node.value}"
            for node in ast.walk(tree)
            if isinstance(node, ast.Constant) and id(node) not in docstrings | whole
            if re.search(r" --[a-z]|^--[a-z-]+[ .,]", re.sub("`[^`]*`", "", str(node.value)))
        ]
    assert not found, "Write option(NAME), from annotate.options."


def test_the_commands_and_the_api_load_no_heavy_library_until_they_work():
    script = """
import sys, annotate.cli
annotate.Study, annotate.Workspace
heavy = {"pandas", "numpy", "pydantic", "sqlalchemy", "streamlit", "litellm"} & set(sys.modules)
assert not heavy, heavy
"""
    subprocess.run([sys.executable, "-c", script], check=True)
