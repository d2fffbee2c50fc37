"""Labels beyond an empty column are read, and are not taken for a summary beside the table."""

import pytest

import annotate
from annotate.errors import UserError


def test_sparse_labels_beyond_an_empty_column_are_read(tmp_path):
    labels = ["safe", "unsafe"] * 5
    rows = [f"r{n},Prompt {n},,{own},{own}" for n, own in enumerate(labels + [""] * 30)]
    path = tmp_path / "labels.csv"
    path.write_text("\n".join(["id,prompt,,first,second", *rows]))
    with pytest.raises(UserError, match="20 ratings by 2 people"):
        annotate.agreement(path)
    alpha = annotate.agreement(path, human=["first", "second"])["questions"]["label"]["alpha"]
    assert (alpha["value"], alpha["n"]) == (1, 10)
