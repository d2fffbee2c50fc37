"""Every short cut for a large study finds the same places as a dictionary."""

import pandas as pd
import pytest

from annotate.stats.core import lookup

KEYS = list("fbdace")


@pytest.mark.parametrize("many", [0, 100])
@pytest.mark.parametrize(
    "texts",
    [[], ["a", None], ["x", "f"], KEYS, sorted(KEYS), list("ffbddace"), ["c", "c", None, "x", "f"]],
)
def test_texts_are_located(monkeypatch, many, texts):
    monkeypatch.setattr(lookup, "MANY", many)
    places = {key: place for place, key in enumerate(KEYS)}
    found = lookup.locate(pd.Series(texts, dtype="str"), pd.Index(KEYS))
    assert found.tolist() == [places.get(text, -1) for text in texts]
