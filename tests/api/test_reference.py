"""Every public method explains itself, its example runs, and the reference page is theirs."""

import doctest
import re

import pandas as pd
import pytest

import annotate
from docs import make_reference
from tests.live.scripted import ScriptedServer
from tests.support import ROOT

ENTRIES = {name: member for _, name, member in make_reference.entries()}
EXAMPLES = {
    name: text
    for name, member in ENTRIES.items()
    if (text := make_reference.sections(member).get("Example"))
}
MAIN = (
    *("annotate.connect", "annotate.audit", "workspace.add", "workspace.respond", "study.judge"),
    *("study.agreement", "study.audit", "study.metrics", "study.sample", "study.export"),
)


@pytest.mark.parametrize("name", ENTRIES)
def test_a_docstring_says_what_it_does_and_explains_each_argument(name):
    member = ENTRIES[name]
    assert make_reference.sections(member)[""].partition("\n\n")[0].endswith(".")
    arguments = {parameter.name for parameter in make_reference.parameters(member)}
    assert make_reference.documented(member).keys() == arguments


def test_the_main_methods_have_an_example():
    assert set(MAIN) <= EXAMPLES.keys()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/how-to/python.md").read_text(encoding="utf-8")
    start = re.search(r"```python\n(.*?study = workspace.study\(.*?\))", page, re.DOTALL)[1]
    names = {"annotate": annotate, "pd": pd}
    exec(start, names)
    example = doctest.DocTestParser().get_doctest(EXAMPLES[name], names, name, None, None)
    runner, said = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS), []
    with ScriptedServer() as server, names["workspace"] as workspace:
        workspace.add_model("lab", "scripted", api_base=server.url)
        failed, tried = runner.run(example, out=said.append)
    assert tried
    assert not failed, "".join(said)


def test_the_reference_is_what_the_docstrings_say():
    assert make_reference.PAGE.read_text(encoding="utf-8") == make_reference.render(), (
        "Run `python -m docs.make_reference`."
    )
