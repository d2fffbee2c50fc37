"""Reading, analysing, sampling and exporting take the same options in Python and in the shell."""

import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import annotate
from annotate.api.analysis import VerdictError
from annotate.errors import UserError

RATERS = {"human": ["first", "second"], "judge": "llm"}
FLAGS = ["--human", "first", "--human", "second", "--judge", "llm"]


def test_a_frames_audit_can_require_a_verdict(labels):
    wrong = labels.assign(llm=labels["llm"].to_numpy()[::-1])
    with pytest.raises(VerdictError, match="llm on label") as raised:
        annotate.audit(wrong, **RATERS, require="use_with_correction")
    assert raised.value.result == annotate.audit(wrong, **RATERS)
    with pytest.raises(UserError, match="`require=` is one of"):
        annotate.audit(labels, **RATERS, require="perfect")


def test_a_frames_audit_takes_the_commands_options(labels, cli):
    labels.to_csv("labels.csv", index=False)
    flags = ["--split", "dev", "--where", "model=x", "--hand-picked", "--json"]
    printed = json.loads(cli("audit", "labels.csv", *FLAGS, *flags).out)
    options = {"split": "dev", "where": {"model": "x"}, "hand_picked": True}
    result = annotate.audit("labels.csv", **RATERS, **options)
    assert result["questions"] == printed["questions"]
    for name in options:
        others = {key: value for key, value in options.items() if key != name}
        assert annotate.audit("labels.csv", **RATERS, **others) != result, name


def test_a_frames_agreement_takes_several_questions(labels):
    long = labels.melt("id", ["first", "second"], "rater").dropna().rename(columns={"id": "item"})
    long = long.merge(pd.DataFrame({"question": ["a", "b", "c"]}), "cross")
    assert list(annotate.agreement(long, question=["a", "c"])["questions"]) == ["a", "c"]


@pytest.mark.parametrize(
    "options",
    [
        {"field": "response=text"},
        {"field": ["response"]},
        {"field": {"response": ["a", "b"]}},
        {"field": {"response": None}},
        {"relabel": "a=b"},
        {"rename": ["a", "b"]},
        {"kind": ["judge"]},
        {"gold": ["first", "second"]},
        {"task": 3},
        {"where": "model=x"},
    ],
    ids=str,
)
def test_an_option_of_the_wrong_shape_is_named(labels, options):
    with pytest.raises(UserError, match=f"`{next(iter(options))}=` takes"):
        annotate.agreement(labels, **RATERS, **options)


def test_export_prints_json(study, cli):
    written = json.loads(cli("export", "pilot", "--what", "items", "--json").out)
    assert written["rows"] == len(Path(written["path"]).read_text().splitlines()) == 60
    planned = json.loads(cli("export", "pilot", "--what", "release", "--dry-run", "--json").out)
    assert planned["path"] is None
    assert "source_id" in planned["columns"]
    assert "--json" in cli("export", "pilot", "--out", "-", "--json", ok=False).err


@pytest.mark.parametrize(
    "words",
    [
        "sample pilot --size 5 --by model",
        "sample pilot --width 0.1 --unsure",
        "sample pilot --width 0.1 --seed 3",
        "export pilot --what submissions --with-text",
    ],
)
def test_an_option_that_would_be_ignored_is_refused(study, cli, words):
    flag = [word for word in words.split() if word.startswith("--")][-1]
    assert f"{flag} does not apply" in cli(*words.split(), ok=False).err


def test_a_result_writes_all_its_formats_or_none(study):
    result = study.agreement()
    with pytest.raises(UserError, match="csv"):
        result.write(markdown="report.md", csv="report.csv")
    assert not list(Path().glob("report.*"))
    result.write(markdown="report.md", latex=(latex := io.BytesIO()))
    assert Path("report.md").read_text(encoding="utf-8") == result.to_markdown()
    assert latex.getvalue().decode() == result.to_latex()


@pytest.mark.slow
def test_the_command_analyses_a_file_without_the_databases_libraries(labels, tmp_path):
    labels.to_csv(tmp_path / "labels.csv", index=False)
    script = """
import sys, annotate.cli
try:
    annotate.cli.main()
finally:
    assert not {"sqlalchemy", "altair", "litellm"} & set(sys.modules)
"""
    command = [sys.executable, "-c", script, "audit", str(tmp_path / "labels.csv"), *FLAGS]
    subprocess.run(command, check=True, capture_output=True)
