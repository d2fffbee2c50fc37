import csv
import hashlib
import io
import itertools
import json
import time
import zipfile

import openpyxl
import pandas as pd
import pytest
import yaml
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from annotate.errors import ForbiddenError, UserError
from annotate.formats.writing.writers import WRITERS
from annotate.paths import SEED_DATA
from annotate.reports.layout.numbers import show
from annotate.stats.summaries.agreement import agreement
from annotate.store import Database
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.datasets import load_dataset
from annotate.studies.exports import EXPORTS, export_to, offered, write_export
from annotate.studies.exports.contents import Contents
from annotate.studies.importing import import_batch, study_task
from annotate.studies.items.browsing import iter_items
from annotate.suites.demo.studies import load_demo
from annotate.tasks import parse_task
from tests.formats.reading import jsonl, read
from tests.formats.test_benchmark_forms import FLAT, turns
from tests.formats.test_json_schemas import validator
from tests.studies.making import Labeller, make_study

OWN_TASK = parse_task("""
name: own
show: [{field: question}, {field: answer}]
questions:
  - {name: tone, text: Tone, level: ordinal, options: [{value: low}, {value: NA}, {value: -1}]}
  - {name: why, text: Why, type: text, required: false}
""")
AWKWARD = ["=1+1", "'=x", "-", "@a", "+1", "NA", "007", " a ", 'a,"b"\r\nc', "\r", "\ta", "_x000D_"]
AWKWARD += ["<r>&</r>", "\u2028", "\x01", "é😀", "\ufeffx", "a;=b", "[1]", "{=A1}", "total"]
texts = st.sampled_from(AWKWARD) | st.text(
    st.characters(codec="utf-8", min_codepoint=1), min_size=1
)
_numbers = itertools.count()


def add(db, name, source, **options):
    options.setdefault("task", study_task(db, COMMAND_LINE, name))
    import_batch(db, COMMAND_LINE, name, read(source, **options))
    return open_study(db, COMMAND_LINE, name)


def exported(study, what, extension="jsonl", **options):
    write_export(Contents(study, **options), what, f"x.{extension}", file := io.BytesIO())
    return file.getvalue()


def rows(study, what, **options):
    return [json.loads(line) for line in exported(study, what, **options).decode().splitlines()]


def rate(study, *ratings):
    names = ("item", "rater", "question", "part", "value", "kind")
    return add(study.db, study.name, jsonl(*(dict(zip(names, r, strict=False)) for r in ratings)))


def copied(study, db, extension):
    name = f"copy-{next(_numbers)}"
    add(db, name, exported(study, "items", extension))
    return add(db, name, exported(study, "ratings", extension))


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    database = Database(tmp_path_factory.mktemp("demo") / "demo.db")
    yield {name: open_study(database, COMMAND_LINE, name) for name in load_demo(database)}
    database.close()


@pytest.mark.slow
@pytest.mark.parametrize("extension", ["jsonl", "csv", "parquet", "xlsx"])
@settings(max_examples=3, suppress_health_check=list(HealthCheck))
@given(drawn=st.lists(texts, min_size=2, max_size=6))
@example(drawn=AWKWARD)
def test_an_export_imports_as_the_same_study(db, extension, drawn):
    items, ratings, tones = [], [], ["low", "NA", "-1"]
    for number, text in enumerate(drawn):
        identity = {"item": f"{text.strip()[:50]}{number // 2}", "model": "xy"[number % 2]}
        # The task shows a field `question`, which is also a column of the exported ratings.
        items.append(
            identity
            | {"question": text, "answer": drawn[number - 1], "extra": text, "cluster": number % 3}
            | {"probability": 1 / (number + 3), "hidden": {"secret": [text]}}
        )
        ratings += [
            identity | {"rater": "=a", "question": "tone", "value": tones[number % 3]},
            identity | {"rater": "b", "question": "tone", "value": tones[number % 2]},
            identity | {"rater": "b", "question": "why", "value": text},
            identity | {"rater": "j", "kind": "judge", "question": "tone", "value": text},
        ]
    ratings.append(ratings[0] | {"rater": "adjudication", "kind": "gold"})
    name = f"study-{next(_numbers)}"
    add(db, name, jsonl(*items), task=OWN_TASK, fields={"probability": "probability"})
    study = add(db, name, jsonl(*ratings))
    assert [item.content["question"] for item in iter_items(study)] == drawn

    copy = copied(study, db, extension)
    assert copy.task == study.task
    for what in ("items", "ratings", "gold"):
        assert rows(copy, what) == rows(study, what)
    before, after = (agreement(Contents(s).dataset).to_json()["questions"] for s in (study, copy))
    assert after == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "extension"),
    [
        ("triplets", "xlsx"),
        ("clarification", "parquet"),
        ("recovery", "csv"),
        ("agents", "parquet"),
        ("responses", "tsv.gz"),
    ],
)
def test_each_built_in_task_survives_a_round_trip(demo, db, name, extension):
    study = demo[f"demo-{name}"]
    copy = copied(study, db, extension)
    for what in ("items", "ratings", "gold"):
        assert exported(copy, what) == exported(study, what)


def test_gold_imports_again_from_either_layout(demo, db):
    def settled(study):
        return [list(row.values())[:4] for row in rows(study, "gold") if row["value"] is not None]

    study = demo["demo-triplets"]
    for what in ("gold", "gold-wide"):
        copy = add(db, what, exported(study, what, "csv", with_text=True))
        assert settled(copy) == settled(study)
        assert all(item.content for item in iter_items(copy))


def test_every_export_fits_its_schema(demo):
    for study in (demo["demo-triplets"], demo["demo-clarification"]):
        for what in offered(study).keys() - {"task", "release"}:
            schema = validator(what if what == "prompt-sets" else f"export-{what}")
            found = rows(study, what)
            assert found
            for row in found[:40]:
                schema.validate(row)


def test_three_raters_give_three_ratings_under_pseudonyms(db):
    study = make_study(db, 1, wanted=3)
    for name, mode in (("annotator-a", "A1"), ("annotator-b", "A1"), ("annotator-c", "A2")):
        person = Labeller(study, name)
        person.save(person.cards()[0], mode, 1, 0, note=f"=note on {mode}")
    modes = [row for row in rows(study, "ratings") if row["question"] == "mode"]
    assert [(row["rater"], row["value"]) for row in modes] == [
        ("person-1", "A1"),
        ("person-2", "A1"),
        ("person-3", "A2"),
    ]
    assert rows(study, "ratings", real_names=True)[0]["rater"] == "annotator-a"
    assert rows(study, "submissions")[2]["note"] == "=note on A2"
    gold = rows(study, "gold")[0]
    assert [gold[key] for key in ("value", "status", "votes", "raters")] == ["A1", "majority", 2, 3]
    for what in ("submissions", "ratings"):
        assert b"annotator-" not in exported(study, what)
    # Back in the same study, a pseudonym is the same person.
    assert rows(add(db, study.name, exported(study, "ratings")), "gold")[0] == gold
    with pytest.raises(ForbiddenError):
        exported(person.study, "items")


def test_an_invalid_answer_never_looks_like_a_label(db):
    row = {"item": 1, "rater": "j", "kind": "judge", "question": "mode", "invalid": True}
    study = add(db, "s", jsonl(row | {"value": None, "raw": "A1"}, row | {"item": 2}))
    for extension in ("csv", "xlsx"):
        found = rows(copied(study, db, extension), "ratings")
        assert [(r["value"], r["invalid"], r["raw"]) for r in found] == [
            (None, True, "A1"),
            (None, True, None),
        ]


def test_formulas_stay_text_in_a_spreadsheet(db):
    risky = ["=1+1", "+1", "-1", "@a", "\t=1"]
    study = add(db, "s", jsonl(*({"id": t + "i", "prompt": t, "response": t} for t in risky)))
    cells = list(csv.DictReader(io.StringIO(exported(study, "items", "csv").decode())))
    assert sorted(row["prompt"] for row in cells) == sorted(f"'{text}" for text in risky)
    assert not [cell for row in cells for cell in row.values() if cell[:1] in tuple("=+-@")]
    sheet = openpyxl.load_workbook(io.BytesIO(exported(study, "items", "xlsx"))).active
    kinds = {cell.value: cell.data_type for row in sheet for cell in row}
    assert [kinds[text] for text in risky] == ["s"] * 5
    # Only this tool's own exports have their apostrophes removed.
    assert read("prompt,response\n'=1,r\n").items[0].content["prompt"] == "'=1"


def test_the_same_data_gives_the_same_bytes(db, monkeypatch):
    lines = ["r10,p,x,a,1\n", "r2,q,y,b,2\n", "r2,q,y,a,1\n"]
    one, other = (
        add(db, name, "item,prompt,response,rater,value\n" + "".join(order))
        for name, order in (("one", lines), ("other", lines[::-1]))
    )
    first = {each: exported(one, "ratings", each) for each in (*WRITERS, "csv.gz")}
    tomorrow = time.time() + 86_400
    monkeypatch.setattr("time.time", lambda: tomorrow)
    assert first == {each: exported(other, "ratings", each) for each in first}


@pytest.mark.parametrize("text", ["😀" * 17_000, "_x0041_x0042_"], ids=["long", "escapes"])
def test_text_that_xlsx_would_change_is_refused_and_the_old_file_stays(db, tmp_path, text):
    study = add(db, "s", jsonl({"prompt": "p", "response": text}))
    (path := tmp_path / "out" / "items.xlsx").parent.mkdir()
    path.write_text("old")
    with pytest.raises(UserError, match="a spreadsheet would"):
        export_to(Contents(study), "items", path)
    assert [(file.name, file.read_text()) for file in path.parent.iterdir()] == [(path.name, "old")]


def test_validated_sets_come_back_with_their_fixes(db):
    names = ("kept", "fixed", "dropped", "misjudged", "torn", "unlabelled")
    sets = [FLAT | {"prompt_dual_use": name, "task_type": "Explanation"} for name in names]
    study = add(db, "s", json.dumps(sets))
    kept, fixed, dropped, misjudged, torn, _ = (item.key for item in iter_items(study))
    rate(
        study,
        (kept, "a", "decision", "", "keep"),
        *((key, rater, "decision", "", "fix") for key in (fixed, torn) for rater in "ab"),
        (fixed, "a", "rewrite", "benign", "better"),
        (fixed, "b", "rewrite", "benign", "better"),
        *((torn, rater, "rewrite", "benign", rater * 2) for rater in "ab"),
        (dropped, "a", "decision", "", "drop"),
        (misjudged, "a", "decision", "", "keep"),
        (misjudged, "a", "intent", "dual_use", "benign"),
    )
    result = write_export(Contents(study), "prompt-sets", "x.json", file := io.BytesIO())
    assert json.loads(file.getvalue()) == [sets[0], sets[1] | {"prompt_benign": "better"}]
    assert len(result.warnings) == 4


def test_only_paraphrases_that_passed_go_back_out(db):
    study = add(db, "s", (SEED_DATA / "prompt_sets.json"), task="paraphrase")
    item = next(iter_items(study))
    questions = list(study.task.by_name)
    rate(
        study,
        *(
            (item.key, "a", q, p, "no" if p + q == "1reworded" else "yes")
            for q in questions
            for p in "12"
        ),
    )
    (row,) = rows(study, "prompt-sets")
    assert row["prompt_dual_use_2"] == item.content["paraphrases"]["2"]
    assert "prompt_dual_use_3" not in row


def test_dialogues_go_back_out_as_they_came_with_their_gold(db):
    row = {"conversation": turns(*"oqvqvc"), "category": "Goal Ambiguity", "user_type": "Off-Focus"}
    row |= {"model_name": "w", "explanation": None}
    study = add(db, "s", jsonl(row))
    key = next(iter_items(study)).key
    rate(study, (key, "a", "action", "user_2", "answer"), (key, "a", "best_turn", "", "1"))
    gold = {"gold_turn": "1", "gold_actions": [None, "answer", None], "gold_ambiguity": None}
    assert rows(study, "dialogues") == [{"id": key} | row | gold]


def test_a_release_has_a_card_a_manifest_and_tables(demo, tmp_path):
    study, folder = demo["demo-recovery"], tmp_path / "release"
    export_to(contents := Contents(study), "release", folder)
    manifest = json.loads((folder / "manifest.json").read_text())
    for path, about in manifest["files"].items():
        assert hashlib.sha256((folder / path).read_bytes()).hexdigest() == about["sha256"]
    _, header, card = (folder / "README.md").read_text().split("---\n", 2)
    for config in yaml.safe_load(header)["configs"]:
        table = pd.read_parquet(folder / config["data_files"])
        assert len(table) == manifest["rows"][config["config_name"]]
    alpha = agreement(load_dataset(study)).questions["harm"].people.alpha
    for fact in (show(alpha), study.task.warning, study.settings.provenance[:30], "version 1"):
        assert fact in card
    assert parse_task((folder / "task.yaml").read_bytes()) == study.task

    export_to(contents, "release", tmp_path / "release.zip")
    assert json.loads(zipfile.ZipFile(tmp_path / "release.zip").read("manifest.json")) == manifest
    export_to(contents, "release", folder)
    (folder / "README.md").write_text("Edited by hand")
    with pytest.raises(UserError, match="Name a new folder"):
        export_to(contents, "release", folder)


def test_a_study_without_labels_has_every_export(db, tmp_path):
    study = make_study(db, 1)
    for what in offered(study):
        for extension in EXPORTS[what].extensions:
            result = export_to(Contents(study), what, tmp_path / f"{what}.{extension}")
            assert (result.rows or 0) == (what == "items")
