"""The manual matches the product."""

import json
import re

import pytest
from typer.main import get_command

from annotate.cli import build_app
from annotate.web import navigation
from docs import make_commands
from tests.support import ROOT, task_in_the_manual

MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL, *sorted(ROOT.glob("[es]*/README.md"))]
COMMANDS = dict(make_commands.commands(get_command(build_app())))


def links(page):
    """Each link within the project, as its file and its anchor."""
    text = page.read_text(encoding="utf-8")
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_command_reference_is_current():
    assert make_commands.PAGE.read_text(encoding="utf-8") == make_commands.render(), (
        "run `python -m docs.make_commands`"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_and_commands_have_the_options_shown(page):
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{target}#{anchor}"
    for words in re.findall(
        r"(?:^ *|`|\$ )(?:annotate|\./run) ([a-z][^`#|\n]*)", text, re.MULTILINE
    ):
        first, *rest = words.split()
        if first in ("test", "install-local", "install-peers"):
            continue
        command = COMMANDS.get(" ".join([first, *rest[:1]])) or COMMANDS[first]
        known = {name for each in command.params for name in each.opts + each.secondary_opts}
        assert {word for word in rest if word.startswith("--")} <= known | {"--help"}, words


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {index.resolve(), *(target for target, _ in links(index))}
    assert [page for page in MANUAL if page.resolve() not in listed] == []


def test_the_manual_calls_pages_and_tabs_what_the_menu_calls_them():
    menu = {page.module: page.title for page in navigation.PAGES if not page.under}
    tabs = {(page.title, page.tab) for page in navigation.PAGES if page.tab}
    tabs |= {(menu[page.under], page.title) for page in navigation.PAGES if page.under}
    text = " ".join(" ".join(page.read_text(encoding="utf-8") for page in PAGES).split())
    named = set(re.findall(r"\*\*(\w+) > ([^*]+)\*\*", text))
    assert len(named) > 10
    assert named <= tabs

    table = (ROOT / "docs/reference/app.md").read_text(encoding="utf-8")
    rows = dict(re.findall(r"^\| ([A-Z]\w+) \|([^|]*)\|", table, re.MULTILINE))
    assert [title for title in rows if title not in ("Page", "Setting")] == [*menu.values()]
    assert [tab for title, tab in tabs if tab not in rows[title]] == []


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
