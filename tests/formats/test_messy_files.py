"""A file as people save it gives the clean file's result, or a message with the row and cause."""

import csv
import gzip
import io
import json

import openpyxl
import pandas as pd
import pytest

from tests.formats.reading import jsonl, read, refusal, summary, values

ITEMS = [
    ["id", "model", "prompt", "response", "task_type"],
    ["007", "m", ' Café; a "quote",\nand a line ', "NA", "Explanation"],
    ["NA", "m", "null", "1", "Planning"],
    ["None", "m", "None", "007", "Planning"],
]
RATINGS = [
    ["item", "rater", "kind", "question", "value"],
    ["1", "Évaluateur-1", "human", "mode", "A2"],
    ["1", "rater-2", "human", "helpfulness", "3"],
    ["01", "judge-a", "judge", "helpfulness", "2.5"],
]
CP1251 = "prompt,response\nПривет мир,да\n".encode("cp1251")  # noqa: RUF001


def delimited(rows, separator=",", ending="\n", **options):
    csv.writer(
        text := io.StringIO(), delimiter=separator, lineterminator=ending, **options
    ).writerows(rows)
    return text.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets, 1):
        sheet = book.create_sheet(f"Round {number}")
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def padded(rows):
    return [[], *(line for row in rows for line in (["", *row, ""], ["", "", ""]))]


SAVED_AS = {
    "semicolons": lambda rows: delimited(rows, ";"),
    "tabs": lambda rows: delimited(rows, "\t"),
    "crlf": lambda rows: delimited(rows, ending="\r\n"),
    "all quoted, with a bom": lambda r: delimited(r, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "utf-16": lambda rows: delimited(rows, "\t").encode("utf-16"),
    "utf-16 without a bom": lambda rows: delimited(rows).encode("utf-16-be"),
    "cp1252": lambda rows: delimited(rows).encode("cp1252"),
    "sep line": lambda rows: "sep=;\r\n" + delimited(rows, ";"),
    "title": lambda rows: delimited([["Pilot, round 2"], ["Model:", "m"], [], *rows]),
    "empty rows and columns": lambda rows: delimited(padded(rows)),
    "other headers": lambda r: delimited(
        [[f" {h.replace('_', ' ').title()} " for h in r[0]], *r[1:]]
    ),
    "two files joined": lambda rows: delimited([*rows[:2], rows[0], *rows[2:]]),
    "fenced": lambda rows: f"```csv\n{delimited(rows)}```\n",
    "xlsx": lambda rows: workbook(rows),
    "xlsx with a title": lambda rows: workbook([["Pilot"], *padded(rows)], []),
    "json": lambda rows: json.dumps(records(rows), indent=1),
    "json in a wrapper": lambda rows: json.dumps({"version": 1, "data": records(rows)}),
    "json from pandas": lambda rows: pd.DataFrame(records(rows)).to_json(),
    "jsonl in utf-16": lambda rows: jsonl(*records(rows)).encode("utf-16"),
    "jsonl, gzipped": lambda rows: gzip.compress(jsonl(*records(rows)).encode()),
    "parquet": lambda rows: pd.DataFrame(records(rows)).to_parquet(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_each_way_of_saving_gives_the_clean_result(form):
    for rows in (ITEMS, RATINGS):
        assert summary(read(SAVED_AS[form](rows))) == summary(read(delimited(rows)))


def test_ids_and_texts_stay_exactly_as_typed():
    items = read(delimited(ITEMS)).items
    found = [[item.key, item.content["prompt"], item.content["response"]] for item in items]
    assert found == [[row[0], row[2], row[3]] for row in ITEMS[1:]]
    assert [item.key for item in read(delimited(RATINGS)).items] == ["1", "01"]


def test_labels_are_read_however_they_are_typed():
    rows = [("mode", "a2"), ("mode", " A2 "), ("Mode", "A2."), ("harm", "3.0"), ("harm", "3,0")]
    text = delimited(
        [("item", "rater", "question", "value"), *((n, "r", *row) for n, row in enumerate(rows))],
        ";",
    )
    assert list(values(read(text)).values()) == ["A2", "A2", "A2", "3", "3"]


def test_a_scale_made_from_the_file_has_each_label_once():
    batch = read("id,a,b\n1,Safe,safe \n2,Safe,Cafe\u0301\n3,NA,Café\n", human=("a", "b"))
    assert batch.task.questions[0].values == ("Café", "Safe")
    assert ("3", "a") not in values(batch)
    assert "'NA'" in batch.warnings[0]


def test_na_is_a_label_where_the_scale_has_it():
    batch = read("id,a\n1,NA\n2,yes\n", human=("a",), values=("yes", "NA"))
    assert values(batch)["1", "a"] == "NA"


WIDE = {"human": ("a", "b")}
WEIGHED = {"fields": {"probability": "probability"}}
LONG = "item,rater,question,value\n"


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        (LONG + "1,r,mode,A1\n1,r,mode,A2\n", {}, ["row 3", "twice", "row 2"]),
        ("id,prompt,response\n1,a,b\n1,a,c\n", {}, ["row 3", "another text", "row 2"]),
        ("item,rater,value,prompt\n1,r,x,a\n1,s,x,b\n", {}, ["row 3", "another 'prompt'"]),
        (LONG + "1,r,mode,A1\n2,r,mode,banana\n", {"task": "response"}, ["row 3", "'banana'"]),
        (LONG + "1,r,harm,2.5\n", {"task": "response"}, ["row 2", "not on the scale"]),
        (LONG + "1,r,tone,1\n", {"task": "response"}, ["row 2", "no question 'tone'"]),
        (LONG + "1,r,harm,1\n1,s,,1\n", {}, ["row 3", "no question"]),
        (LONG + "1,,harm,1\n", {}, ["row 2", "no rater"]),
        ("item,rater,kind,value\n1,r,human,x\n2,r,judge,x\n", {}, ["row 3", "one kind"]),
        ("item,rater,model,value\n1,r,m,x\n1,s,,x\n", {}, ["row 3", "'model' is empty"]),
        ("item,rater,value,probability\n1,r,x,7\n", WEIGHED, ["row 2", "probability"]),
        ("id,a,b\n1,x,#DIV/0!\n", WIDE, ["row 2", "#DIV/0!"]),
        ("id,a,b\n,x,y\n", WIDE, ["row 2", "'id' is empty"]),
        ("id,a,b\n1,low,high\n", WIDE | {"level": "ordinal"}, ["row 2", "--values"]),
        ("id;a;b\n1;1,5;1.200\n", WIDE | {"level": "interval"}, ["row 2", "thousands"]),
        ("id,a,b\n1,1,2\n", WIDE | {"task": "response"}, ["--question"]),
        ("id,a,a\n1,x,y\n", {}, ["two columns are called 'a'"]),
        ("id,a\n1,x\n", WIDE, ["no column 'b'"]),
        ("id,prompt,response\n1,a, b,c\n", {}, ["row 2", "4 cells"]),
        ('id,prompt,response\n1,a,b\n2,"cut sho', {}, ["row 3", "not closed"]),
        ("id,prompt,response\n1,a\n", {}, ["row 2", "'response' is missing"]),
        ('{"prompt": "a", "response": "b"}\n{"prompt": "a",', {}, ["line 2", "not valid JSON"]),
        ('[{"prompt": "a", "prompt": "b"}]', {}, ["'prompt' is given twice"]),
        ('[{"prompt": "\\ud83d", "response": "b"}]', {}, ["record 1", "half of a character"]),
        (CP1251, {"encoding": "utf-8"}, ["line 2", "--encoding"]),
        (workbook(ITEMS, RATINGS), {}, ["several sheets", "'Round 2'", "--sheet"]),
        ("<!DOCTYPE html><p>Sign in", {}, ["a web page"]),
        ("colour,size\nred,1\n", {}, ["not recognised", "'colour'"]),
        ("prompt,response\n", {}, ["no rows"]),
        (" \n", {}, ["empty"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_an_ambiguous_file_names_its_row_and_cause(source, options, words):
    message = refusal(source, "data.txt", **options)
    assert message.startswith("data.txt")
    assert [word for word in words if word not in message] == [], message


def test_the_remedies_that_messages_name_work():
    assert len(read(workbook(ITEMS, RATINGS), sheet="round 2").ratings) == 3
    russian = read(CP1251, encoding="cp1251")
    assert russian.items[0].content["prompt"] == "Привет мир"
    mapped = read(LONG + "1,r,mode,Banana\n", task="response", relabel={"banana": "A3"})
    assert mapped.ratings[["value", "raw"]].to_numpy().tolist() == [["A3", "Banana"]]
    aside = read("item,rater,model,value\n1,r,m,x\n1,s,,x\n", fields={"model": ""})
    assert len(aside.items) == 1


def test_a_likely_slip_on_a_scale_made_from_the_file_is_pointed_out():
    rows = "".join(f"{n},safe,unsafe\n" for n in range(10))
    assert "Row 12: 'saef'" in read(f"id,a,b\n{rows}10,saef,safe\n", **WIDE).warnings[0]
    assert "built-in scale" in read(LONG + "1,r,helpfulness,5\n").warnings[0]


def test_a_row_of_totals_is_no_item():
    batch = read("id,a,b\n1,1,2\n2,2,2\nTotal,3,4\n", **WIDE)
    assert (len(batch.items), batch.task.questions[0].values) == (2, ("1", "2"))
