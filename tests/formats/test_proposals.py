"""However a table is laid out and named, it gives the same figures, or a command that does."""

import json
import random
import shlex

import krippendorff
import numpy as np
import pytest

from annotate.cli import main
from tests.formats.reading import jsonl
from tests.formats.test_messy_files import delimited

ITEM_COLUMNS = ["id", "item", "text_id", "docID", "Stimulus", "tweetid", "x", "fall", "Nr."]
RATER_COLUMNS = ["rater", "annotator_id", "WorkerID", "who", "labelled_by", "y", "Prüfer", "name"]
LABEL_COLUMNS = ["label", "score", "verdict", "is_ok", "z", "Urteil"]
RATERS = [
    ["ann", "bo", "cy", "di"],
    ["w17", "w3", "w120", "w8"],
    ["rater_1", "rater_2", "rater_3", "rater_4"],
]
SCALES = [["safe", "unsafe"], ["a", "b", "c"], ["1", "2", "3", "4", "5"]]
IDS = ["t{}".format, "{}".format, "doc-{:03}-x".format]


@pytest.fixture
def attempt(tmp_path, monkeypatch, capsys):
    """Run a command, and if it is refused, the one that the refusal prints."""
    monkeypatch.chdir(tmp_path)

    def once(words):
        monkeypatch.setattr("sys.argv", words)
        with pytest.raises(SystemExit) as exit_:
            main()
        return not exit_.value.code, capsys.readouterr()

    def run(*words):
        passed, output = once(["annotate", *map(str, words)])
        if not passed:
            refusal = output.err
            suggested = shlex.split(refusal.splitlines()[-1])
            assert suggested[:2] == ["annotate", words[0]], refusal
            passed, output = once(suggested)
            assert passed, (refusal, output.err)
        return output

    return run


def simulate(rng):
    """Labels by item and rater: mostly the item's true one, with a few gaps."""
    raters, scale = rng.choice(RATERS)[: rng.randint(2, 4)], rng.choice(SCALES)
    name = rng.choice(IDS)
    labels = {}
    for item in map(name, range(101, 101 + rng.randint(10, 24))):
        truth = rng.choice(scale)
        given = {r: truth if rng.random() < 0.75 else rng.choice(scale) for r in raters}
        gap = rng.choice(raters) if rng.random() < 0.2 else None
        labels[item] = {rater: label for rater, label in given.items() if rater != gap}
    return labels, raters


def shuffled(rng, things):
    return rng.sample(list(things), len(things))


def as_long(rng, labels, raters):
    header = [rng.choice(names) for names in (ITEM_COLUMNS, RATER_COLUMNS, LABEL_COLUMNS)]
    rows = [[item, *pair] for item, given in labels.items() for pair in given.items()]
    order = shuffled(rng, range(3))
    return delimited([[row[n] for n in order] for row in [header, *shuffled(rng, rows)]])


def as_wide(rng, labels, raters):
    raters = shuffled(rng, raters)
    rows = [[item, *(labels[item].get(r, "") for r in raters)] for item in shuffled(rng, labels)]
    return delimited([[rng.choice(ITEM_COLUMNS), *raters], *rows])


def as_transposed(rng, labels, raters):
    items = shuffled(rng, labels)
    rows = [[rater, *(labels[i].get(rater, "") for i in items)] for rater in shuffled(rng, raters)]
    return delimited([[rng.choice(RATER_COLUMNS), *items], *rows])


def as_map_by_item(rng, labels, raters):
    return json.dumps({item: labels[item] for item in shuffled(rng, labels)}, indent=1)


def as_map_by_rater(rng, labels, raters):
    items = shuffled(rng, labels)
    return json.dumps({r: {i: labels[i][r] for i in items if r in labels[i]} for r in raters})


def as_names_beside(rng, labels, raters):
    word = rng.choice(["worker", "annotator", "by"])
    header = [f"{each}_{n}" for n in range(1, len(raters) + 1) for each in (word, "label")]
    rows = []
    for item in shuffled(rng, labels):
        cells = [cell for pair in shuffled(rng, labels[item].items()) for cell in pair]
        rows.append([item, *cells, *[""] * (len(header) - len(cells))])
    return delimited([[rng.choice(ITEM_COLUMNS), *header], *rows])


def as_nested(rng, labels, raters):
    item, label = rng.choice(ITEM_COLUMNS), rng.choice(LABEL_COLUMNS)
    rater = rng.choice(RATER_COLUMNS[:5])
    return jsonl(
        *(
            {item: key, "checks": [{rater: who, label: said} for who, said in labels[key].items()]}
            for key in shuffled(rng, labels)
        )
    )


LAYOUTS = [
    as_long,
    as_wide,
    as_transposed,
    as_map_by_item,
    as_map_by_rater,
    as_names_beside,
    as_nested,
]


def reference_alpha(labels, raters):
    scale = sorted({label for given in labels.values() for label in given.values()})
    matrix = [[scale.index(g[r]) if r in g else np.nan for g in labels.values()] for r in raters]
    return krippendorff.alpha(matrix, level_of_measurement="nominal")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "seed", [*range(2), *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 8))]
)
def test_every_layout_gives_the_same_figures_by_the_second_try(attempt, tmp_path, layout, seed):
    rng = random.Random(f"{layout.__name__} {seed}")
    labels, raters = simulate(rng)
    text = layout(rng, labels, raters)
    (tmp_path / "labels.txt").write_text(text, encoding="utf-8")
    (found,) = json.loads(attempt("agreement", "labels.txt", "--json").out)["questions"].values()
    assert found["alpha"]["value"] == pytest.approx(reference_alpha(labels, raters)), text
    assert set(found["annotators"]) == set(raters), text
