import json

import pytest

from tests.stats.tables import noisy

COLUMNS = ["--item", "id", "--human", "a", "--human", "b", "--judge", "[red]llm"]


@pytest.fixture
def table(tmp_path):
    _, labels = noisy(150, raters=3)
    rows = [f"i{n},{a},{b},{llm}" for n, (a, b, llm) in enumerate(labels.T)]
    (tmp_path / "labels.csv").write_text("\n".join(["id,a,b,[red]llm", *rows]))
    return "labels.csv"


def test_one_command_gives_a_verdict_and_reports_and_makes_no_database(cli, table, tmp_path):
    output = cli("audit", table, *COLUMNS, "--markdown", "out/a.md", "--latex", "out/a.tex")
    assert "[red]llm: can replace an annotator" in output.out
    assert "Wrote out/a.md" in output.err
    assert "\\toprule" in (tmp_path / "out/a.tex").read_text()
    assert "| Judge | n | Invalid |" in (tmp_path / "out/a.md").read_text()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["labels.csv", "out"]


def test_a_file_and_the_study_imported_from_it_give_the_same_figures(cli, table):
    cli("import", table, "--study", "s", *COLUMNS)
    for command in ("agreement", "audit"):
        direct = json.loads(cli(command, table, *COLUMNS, "--json").out)["questions"]
        assert json.loads(cli(command, "s", "--json").out)["questions"] == direct
    assert {"level", "items", "alpha", "percent_agreement", "fleiss_kappa", "gwet_ac1"} < set(
        direct["label"]
    )
    judge = direct["label"]["judges"]["[red]llm"]
    assert {"n", "invalid", "accuracy", "kappa", "recall", "verdict", "rates_by"} < set(judge)
    assert set(judge["rates"]["0"]["corrected"]) == {"value", "low", "high", "n"}


def test_an_audit_without_a_judge_says_so(cli, table):
    assert "nothing to audit" in cli("audit", table, *COLUMNS[:6]).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "no such file"),
        (["missing", "--human", "a"], "There is no file 'missing'"),
        (["labels.csv", "--human", "c"], "'c'"),
        (["labels.csv", *COLUMNS, "--html", "labels.csv"], "overwrite"),
        (["labels.csv", *COLUMNS, "--json", "--latex", "-"], "Only one format"),
        (["labels.csv", *COLUMNS, "--epsilon", "10"], "Epsilon"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(cli, table, tmp_path, arguments, message):
    before = (tmp_path / table).read_bytes()
    assert message in cli("audit", *arguments, ok=False).err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
