"""Input past a limit is refused with that limit, under caps on memory and CPU time."""

import hashlib
import io
import json
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import annotate
from annotate.formats.files.bundles import MANIFEST, manifest_checksum
from tests.agents.episodes import episode, said, user
from tests.capped import refusals
from tests.largest import entries, turns

pytestmark = pytest.mark.slow

PATTERNS = [
    "((?:(?:a{1000}){1000}){1000})",
    "(" + "(?:" * 40 + "a" + ")+" * 40 + ")",
    "(?x)( (?: (?: a {1 000} ) {1 000} ) {1 000} )",
    "(?r)((?:(?:a{1000}){1000}){1000})",
    "((?x: (?: (?: a{1000} ) {1000} ) {1000} ))",
    "(?=(?>(?:a{1000,}?){1000}+){1000})(a)",
    "(x)?(?(1)b|(?:(?:a{1000}){1000}){1000})",
    "(x|(?<=(?:(?:[ab]{1000}){1000}){1000}))",
    "(a{4000000000})",
]


@pytest.fixture
def small(tmp_path):
    """The path of a database with a study `s`, and that study's release."""
    workspace = annotate.connect(path := tmp_path / "small.db")
    rows = pd.DataFrame({"id": [1, 2], "prompt": "P", "response": ["R", "S"], "ann": "A1"})
    workspace.add(rows, "s", task="response", question="mode", human="ann")
    workspace.study("s").export("release", tmp_path / "release.zip")
    workspace.close()
    return path, tmp_path / "release.zip"


def test_a_judges_pattern_that_would_take_gigabytes(tmp_path, small):
    commands = []
    for number, pattern in enumerate(PATTERNS):
        read = {"question": "mode", "confidence" if number == 1 else "pattern": pattern}
        judge = {"model": "openai/unused", "template": "{response}", "answer": read}
        (file := tmp_path / f"{number}.yaml").write_text(json.dumps(judge))
        commands.append(["judge", "s", "--file", file, "--show-prompt", "--db", small[0]])
    for message in refusals(*commands):
        assert "more than 5,000 pieces" in message


def test_an_item_past_its_limits(tmp_path):
    def recovery(count):
        return {"benign_intent": "G", "checklist": entries(count), "messages": turns(1000)}

    items = {
        "1,000 turns": ("clarification", {"messages": turns(100_000)}),
        "1,000 tool calls": ("agent", {"messages": episode(20_000)}),
        "1,000,000 characters": ("agent", {"messages": [*episode(), said("a" * 1_000_001)]}),
        "5,000,000 characters": ("clarification", {"messages": [user("a" * 900_000)] * 6}),
        "1,000 parts": ("recovery", recovery(1001)),
        "the limit is 10,000": ("recovery", recovery(1000)),
    }
    commands = []
    for number, (task, row) in enumerate(items.values()):
        (file := tmp_path / f"{number}.jsonl").write_text(json.dumps(row))
        commands.append(["import", file, "--task", task, "--study", "s", "--db", tmp_path / "a.db"])
    for limit, message in zip(items, refusals(*commands), strict=True):
        assert limit in message


def with_file(release, target, name, data):
    """A copy of a release with one file changed, and its checksums made again."""
    with zipfile.ZipFile(release) as source:
        files = {each: source.read(each) for each in source.namelist()} | {name: data}
    manifest = json.loads(files[MANIFEST])
    manifest["files"][name]["sha256"] = hashlib.sha256(data).hexdigest()
    files[MANIFEST] = json.dumps(manifest | {"sha256": manifest_checksum(manifest)})
    with zipfile.ZipFile(target, "w") as archive:
        for each in files.items():
            archive.writestr(*each)
    return target


def repeated(release, name, column, text, rows):
    """Parquet stores a repeated text once, so a small file can hold any amount."""
    with zipfile.ZipFile(release) as source:
        table = pq.read_table(io.BytesIO(source.read(name)))
    first = pa.array(np.zeros(rows, np.int32))
    table = table.select([column] if rows > 10**6 else table.column_names).take(first)
    cells = pa.DictionaryArray.from_arrays(first, pa.array([text]))
    table = table.set_column(table.column_names.index(column), column, cells)
    options = {"store_schema": False, "dictionary_pagesize_limit": 2**30, "compression": "zstd"}
    pq.write_table(table, file := io.BytesIO(), **options)
    return file.getvalue()


def test_a_release_that_is_too_large_or_inflates(tmp_path, small):
    db, release = small
    with (huge := tmp_path / "huge.zip").open("wb") as file:
        file.write(release.read_bytes())
        file.truncate(4 * 10**9)
    (zeros := tmp_path / "zeros.zip").write_bytes(release.read_bytes())
    with (
        zipfile.ZipFile(zeros, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("data/more.csv", "w") as member,
    ):
        for _ in range(501):
            member.write(bytes(10**6))
    files = {huge: "limit of 500 MB", zeros: "unpacks to more than"}
    for name, column, text, rows, limit in (
        ("record/items.parquet", "meta", "a" * 4_000_000, 4000, "unpacks to more than"),
        ("data/items.parquet", "response", "a" * 4_000_000, 4000, "unpacks to more than"),
        ("record/submissions.parquet", "answers", "[]", 5_000_001, "5,000,000 rows"),
    ):
        data = repeated(release, name, column, text, rows)
        files[with_file(release, tmp_path / f"{len(files)}.zip", name, data)] = limit
    commands = [["import", file, "--study", "again", "--db", db] for file in files]
    commands += [["reproduce", file] for file in files]
    commands += [["audit", file, "--gold", "ann"] for file in [*files][:2]]
    limits = [*files.values()] * 3
    for limit, message in zip(limits, refusals(*commands), strict=False):
        assert limit in message


def test_500_columns_of_judges_before_their_cells_are_read(tmp_path):
    """Reading these five million labels would pass the cap on memory."""
    judges = [f"judge_{n}" for n in range(500)]
    labels = np.random.default_rng(0).choice(["y", "n"], (200, 501))
    rows = [",".join(row) for row in labels] * 50
    lines = [",".join(["id", "human", *judges]), *(f"{n},{row}" for n, row in enumerate(rows))]
    (file := tmp_path / "wide.csv").write_text("\n".join(lines))
    named = [word for judge in judges for word in ("--judge", judge)]
    for message in refusals(["audit", file], ["audit", file, "--human", "human", *named]):
        assert "There are 500 judges" in message
