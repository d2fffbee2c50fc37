"""Exports at the edges of what a spreadsheet and the reader take."""

import csv
import io

import pandas as pd
import pytest

from annotate.api import Workspace
from annotate.errors import UserError

pytestmark = pytest.mark.sqlite_only

FORMULAS = [" =cmd|' /C calc'!A0", "\n+1+1", "\xa0@SUM(A1)", "  -2+3", "' =1", "\u3000=1"]


def test_a_formula_after_white_space_is_guarded_and_comes_back_as_it_was(db):
    texts, workspace = [*FORMULAS, " plain"], Workspace(db)
    rows = [{"id": n, "prompt": "P", "response": text} for n, text in enumerate(texts)]
    workspace.add(pd.DataFrame(rows), "s")
    workspace.study("s").export("items", file := io.BytesIO(), format="csv")
    written = csv.DictReader(io.StringIO(file.getvalue().decode(), newline=""))
    assert [row["response"] for row in written] == [*(f"'{text}" for text in FORMULAS), " plain"]
    workspace.add(file, "again")
    assert workspace.study("again").items()["response"].tolist() == texts


def wide(columns):
    facts = {f"fact_{n}": ["a", "b"] for n in range(columns - 4)}
    return pd.DataFrame({"id": [1, 2], "prompt": "P", "response": ["R", "S"], "ann": "A1"} | facts)


@pytest.mark.slow
@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_wide_gold_of_the_widest_file_imports_again(db, tmp_path, extension):
    workspace = Workspace(db)
    workspace.add(io.BytesIO(wide(2000).to_csv(index=False).encode()), "s", human="ann")
    workspace.study("s").export("gold-wide", path := tmp_path / f"gold.{extension}")
    workspace.add(path, "again")
    first, again = (workspace.study(name).table("gold-wide") for name in ("s", "again"))
    assert first.shape[1] > 2000
    values = [name for name in first if not name.startswith("status.")]
    assert again[values].equals(first[values])


def test_any_other_file_keeps_its_limit(db):
    with pytest.raises(UserError, match="limit of 2,000 columns"):
        Workspace(db).add(io.BytesIO(wide(2001).to_csv(index=False).encode()), "s", human="ann")
