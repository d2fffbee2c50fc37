"""The manual matches the product."""

import json
import re

import pytest
from typer.main import get_command

from annotate.cli import build_app
from docs import make_commands
from tests.support import ROOT, task_in_the_manual

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("[es]*/README.md")])
COMMANDS = dict(make_commands.commands(get_command(build_app())))


def test_the_command_reference_is_current():
    assert make_commands.PAGE.read_text(encoding="utf-8") == make_commands.render(), (
        "run `python -m docs.make_commands`"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_and_commands_have_the_options_shown(page):
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", text):
        assert (page.parent / target).exists(), target
    for words in re.findall(r"(?:^|`|\$ )(?:annotate|\./run) ([a-z][^`#|\n]*)", text, re.MULTILINE):
        first, *rest = words.split()
        if first in ("test", "install-local", "install-peers"):
            continue
        command = COMMANDS.get(" ".join([first, *rest[:1]])) or COMMANDS[first]
        known = {name for each in command.params for name in each.opts + each.secondary_opts}
        assert {word for word in rest if word.startswith("--")} <= known | {"--help"}, words


def test_the_task_in_the_manual_imports_and_can_be_reworded(cli, tmp_path):
    task = task_in_the_manual()
    (tmp_path / "tone.yaml").write_text(task)
    (tmp_path / "replies.csv").write_text("message,reply\nHello,Go away\n")
    imported = cli("import", "replies.csv", "--study", "tone", "--task", "tone.yaml", "--json")
    assert json.loads(imported.out)["new_items"] == 1

    (tmp_path / "tone.yaml").write_text(task.replace("How bad", "How rude"))
    assert (
        json.loads(cli("configure", "tone", "wanted=3", "--task", "tone.yaml").out)["wanted"] == 3
    )
    assert "0 of 3 labels" in cli("status").out

    (tmp_path / "tone.yaml").write_text(task.replace("value: 3", "value: 4"))
    assert "Start a new study" in cli("configure", "tone", "--task", "tone.yaml", ok=False).err
    assert "greater than" in cli("configure", "tone", "wanted=0", ok=False).err


def test_the_architecture_names_files_that_exist():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    paths = re.findall(r"`(\w+(?:/[\w.]+)+)/?`", page.replace("HuggingFaceTB/", ""))
    assert len(paths) > 30
    assert [
        p for p in paths if not any((top / p).exists() for top in (ROOT, ROOT / "annotate"))
    ] == []
