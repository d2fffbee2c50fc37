import json
import subprocess
import sys

import pandas as pd
import pytest

import annotate
from annotate.errors import UserError
from tests.stats.tables import noisy

COLUMNS = ["--human", "first", "--human", "second", "--judge", "llm"]


@pytest.fixture
def frame():
    _, (first, second, llm) = noisy(120, raters=3)
    rows = pd.DataFrame({"first": first, "second": second, "llm": llm, "team": [*"xy"] * 60})
    rows.loc[80:, ["first", "second"]] = None
    return rows


def test_a_frame_gives_what_the_command_gives_for_the_same_file(frame, cli, tmp_path):
    frame.to_csv(tmp_path / "labels.csv", index=False)
    options = ["--level", "ordinal", "--by", "team", "--epsilon", 0.2, "--json"]
    printed = json.loads(cli("audit", "labels.csv", *COLUMNS, *options).out)
    result = annotate.audit(
        frame, human=["first", "second"], judge="llm", level="ordinal", by="team", epsilon=0.2
    )
    assert result["questions"] == printed["questions"]
    assert list(result["questions"]["label"]["judges"]["llm"]["rates_by"]) == ["x", "y"]
    assert "80 items with imported labels are a random sample of all 120" in result._repr_html_()
    assert [path.name for path in tmp_path.iterdir()] == ["labels.csv"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"human": "third"}, "third"), ({"humans": "first"}, "no option"), ({"level": "x"}, "level")],
)
def test_a_mistake_is_explained(frame, options, message):
    with pytest.raises(UserError, match=message):
        annotate.agreement(frame, **options)


@pytest.mark.slow
def test_importing_is_light_and_an_audit_needs_no_server_or_model_library():
    script = """
import sys, annotate
assert "pandas" not in sys.modules
import pandas
annotate.audit(pandas.DataFrame({"a": [1, 2], "b": [1, 2]}), human="a", judge="b")
assert not {"streamlit", "litellm", "sqlalchemy", "altair"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
