import json
from pathlib import Path

WIDE = "Id;Text;Reply;A;B;GPT\n1;p;r;no;NO;no\n2;q;s;yes;y;maybe\n"
OPTIONS = ("--human", "a", "--human", "b", "--judge", "gpt", "--relabel", "y=yes")
OPTIONS += ("--field", "prompt=text", "--level", "ordinal", "--values", "no,yes")


def test_a_dry_run_shows_the_reading_and_writes_nothing(cli):
    Path("wide.csv").write_text(WIDE)
    shown = cli("import", "wide.csv", "--study", "s", "--dry-run", *OPTIONS)
    assert "prompt from 'Text', response from 'Reply'" in shown.out
    assert "Would add 2 items and 6 ratings to the new study 's'" in shown.out
    assert "'maybe'" in shown.err
    assert [path.name for path in Path().iterdir()] == ["wide.csv"]


def test_a_bad_file_names_its_row_and_makes_no_database(cli):
    Path("bad.csv").write_text("prompt,response\np,r\n,r\n")
    failed = cli("import", "bad.csv", "--study", "s", ok=False)
    assert failed.err == "Error: bad.csv, row 3: 'prompt' is missing or empty.\n"
    assert not Path("annotate.db").exists()


def test_import_then_export(cli):
    Path("wide.csv").write_text(WIDE)
    result = json.loads(cli("import", "wide.csv", "--study", "s", "--json", *OPTIONS).out)
    assert [result[key] for key in ("study", "items", "new_items", "ratings")] == ["s", 2, 2, 6]
    path = Path(cli("export", "s", "--what", "gold").out.strip())
    assert path == Path("exports/s-gold.jsonl")
    assert [json.loads(line)["value"] for line in path.read_text().splitlines()] == ["no", "yes"]
    assert cli("export", "s", "--out", "-").out == path.read_text()
    assert ".parquet" in cli("export", "s", "--out", "gold.docx", ok=False).err
    assert "ratings" in cli("export", "s", "--what", "dialogues", ok=False).err
    assert "Cannot write" in cli("export", "s", "--out", "wide.csv/gold.csv", ok=False).err
