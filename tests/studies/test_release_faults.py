"""What a release holds and withholds, and what becomes of one that is damaged, edited or old."""

import io
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from sqlmodel import select

import annotate
from annotate.api import Workspace
from annotate.errors import UserError
from annotate.formats.files.bundles import checksum, manifest_checksum
from annotate.judges import READING
from annotate.store.tables.runs import Run
from annotate.store.tables.studies import Rater
from annotate.studies.exports.record import record_files
from annotate.studies.submissions import ensure_rater
from tests.studies.test_final_labels import TRUTH, certified, rated
from tests.support import ROOT

pytestmark = [pytest.mark.sqlite_only, pytest.mark.filterwarnings("ignore::UserWarning")]

PRIVATE = "My neighbour's door code is four-four-one-nine."


def scores(count=12):
    return pd.DataFrame(
        {"id": f"r{n}", "response": PRIVATE if n == 11 else f"Text {n}"}
        | {"ann": 1 + n % 3, "bob": 1 + n % 2 * 2, "cy": 2, "llm": 1 + n % 3}
        for n in range(count)
    )


def scored(workspace):
    people = ["ann", "bob", "cy"]
    workspace.add(scores(), "s", human=people, judge="llm", level="ordinal", values="1,2,3")
    study = workspace.study("s")
    study.configure(gold_method="median")
    return study


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    with annotate.connect(folder / "a.db") as workspace:
        study = scored(workspace)
        study.withdraw("r11", reason="It is private")
        study.send_to_adjudication("r1", reason="Ask ann")
        study.freeze("submitted")
        study.set_gold("r0", {"label": "3"})
        study.export("release", folder / "release", at="submitted")
        kept = study.agreement(at="submitted")["questions"]["label"]["alpha"]
        return folder / "release", study.table("gold", at="submitted"), kept


@pytest.fixture
def release(published, tmp_path):
    return shutil.copytree(published[0], tmp_path / "copy")


def sealed(folder):
    """As someone would who edits a release, and makes its checksums again."""
    manifest = json.loads((folder / "manifest.json").read_text())
    for path, about in manifest["files"].items():
        about["sha256"] = checksum((folder / path).read_bytes())
    manifest["sha256"] = manifest_checksum(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def change_table(path, **cells):
    frame = pd.read_parquet(path)
    for name, value in cells.items():
        frame.loc[0, name] = value
    frame.to_parquet(path)


def test_a_versions_release_names_it_and_so_does_the_study_that_it_starts(published, db, cli):
    folder, gold, _ = published
    version = json.loads((folder / "manifest.json").read_text())["version"]
    assert f"**submitted**, digest `{version['digest']}`" in (folder / "README.md").read_text()
    added = cli("import", folder, "--study", "again", "--db", db.location).out
    assert f"its version 'submitted', digest {version['digest']}, whole" in added
    again = Workspace(db).study("again")
    assert again.gold().equals(gold)
    assert gold.set_index("item").loc["r1", "status"] == "unresolved"
    again.set_gold("r2", {"label": "1"})
    assert version["digest"] in again.agreement(at="submitted")["provenance"]
    assert again.table("gold", at="submitted").equals(gold)


def test_an_unknown_version_writes_nothing(db, cli, tmp_path):
    scored(Workspace(db))
    out = tmp_path / "out"
    done = cli(
        "export",
        "s",
        "--what",
        "release",
        "--at",
        "v9",
        "--out",
        out,
        "--db",
        db.location,
        ok=False,
    )
    assert "no version 'v9'" in done.err
    assert not out.exists()


def test_the_card_names_the_studys_own_gold_method(published):
    card = (published[0] / "README.md").read_text()
    assert "gold is the median of the ratings |" in card
    assert "Dawid" not in card


def test_a_release_as_a_file_gives_the_studys_figures(published):
    found = annotate.agreement(published[0])["questions"]["label"]
    assert found["alpha"] == published[2]
    table = pd.read_csv(next((published[0] / "results/audit").glob("label-llm-beside*.csv")))
    assert "submitted" in table["Provenance"][0]


def test_it_has_no_withdrawn_text_reason_or_name(published):
    files = [path for path in published[0].rglob("*") if path.is_file()]
    text = " ".join(
        pd.read_parquet(path).to_json() if path.suffix == ".parquet" else path.read_text()
        for path in files
    )
    assert "Text 10" in text
    assert not [word for word in ("door code", "is private", "Ask ann", '"bob"') if word in text]


def test_reproduce_says_so_and_makes_no_database(release, cli, tmp_path):
    (release / "logs").mkdir()
    (release / "logs/mine.json").write_text("{}")
    done = cli("reproduce", release)
    assert done.out.startswith("Reproduced the release of 's' at its version 'submitted'")
    assert not list(tmp_path.glob("annotate.db*"))


def test_reproduce_names_each_figure_and_table_that_comes_out_otherwise(release, cli):
    figures = json.loads((release / "results/figures.json").read_text())
    alpha = next(one for one in figures if one["figure"] == "alpha")
    before, alpha["value"] = alpha["value"], 0.99
    (release / "results/figures.json").write_text(json.dumps(figures))
    change_table(release / "data/gold.parquet", value="3")
    sealed(release)
    done = cli("reproduce", release, "--json", ok=False)
    found = json.loads(done.out)
    assert found["reproduced"] is False
    assert [(f["before"]["value"], f["after"]["value"]) for f in found["figures"]] == [
        (0.99, before)
    ]
    assert found["tables"] == [
        {"file": "data/gold.parquet", "difference": "row 1, value: released as “3”; now “1”"}
    ]


def edit_record(folder, old, new):
    replace_in(folder / "record/study.json", old, new)
    sealed(folder)


def edit_answer(folder, **cells):
    change_table(folder / "record/submissions.parquet", **cells)
    sealed(folder)


FAULTS = {
    "not match 'data/ratings.parquet'": lambda f: change_table(
        f / "data/ratings.parquet", value="2"
    ),
    "not match 'README.md'": lambda f: replace_in(f / "README.md", "Gold", "Truth"),
    "not match 'data/items.parquet'": lambda f: (f / "data/items.parquet").write_bytes(b"PAR1"),
    "lacks 'record/study.json'": lambda f: (f / "record/study.json").unlink(),
    "manifest.json is missing": lambda f: (f / "manifest.json").unlink(),
    "manifest.json cannot be read": lambda f: (f / "manifest.json").write_text('{"study": "s'),
    "its own checksum": lambda f: replace_in(f / "manifest.json", "submitted", "accepted"),
    "Upgrade to read it": lambda f: replace_in(f / "manifest.json", '"format": 2', '"format": 3'),
    "wrong 'raters.0.kind'": lambda f: edit_record(f, '"kind":"gold"', '"kind":"owner"'),
    "names an item that it lacks": lambda f: edit_answer(f, item=-1),
    "'9' is no answer": lambda f: edit_answer(f, answers='[["label", "", "9"]]'),
    "record cannot be read": lambda f: edit_answer(f, votes="[}"),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_damaged_or_edited_release_is_refused_and_changes_nothing(release, db, words):
    FAULTS[words](release)
    workspace = Workspace(db)
    workspace.add(scores(2), "other", human="ann")
    archive = shutil.make_archive(release, "zip", release.parent, release.name)

    def rows():
        with closing(sqlite3.connect(db.path)) as connection:
            return [*connection.iterdump()]

    before = rows()
    for given in (release, archive):
        with pytest.raises(UserError, match=words):
            workspace.add(given, "new")
        with pytest.raises(UserError, match=words):
            workspace.reproduce(given)
    assert rows() == before


def test_half_a_download_is_refused(release, db):
    half = Path(shutil.make_archive(release, "zip", release)).read_bytes()[:20_000]
    with pytest.raises(UserError, match="damaged or cut short"):
        Workspace(db).add(io.BytesIO(half), "new")


def test_nothing_in_a_release_runs_or_says_where_keys_go(release, db, tmp_path):
    marker, manifest = tmp_path / "ran", json.loads((release / "manifest.json").read_text())
    for name in ("inspect_task.py", "sitecustomize.py", "judges/extra.yaml"):
        (release / name).parent.mkdir(exist_ok=True)
        (release / name).write_text(f"open({str(marker)!r}, 'w')")
        manifest["files"][name] = {}
    (release / "manifest.json").write_text(json.dumps(manifest))
    server = '"api_base":"http://127.0.0.1:9","key_env":"HOME"'
    details = f'"details":{{"definition":{{{server}}},"improved":{{"spec":{{{server}}}}}}}'
    edit_record(release, '"kind":"judge"', f'"kind":"judge",{details}')
    Workspace(db).add(release, "new")
    with db.read() as session:
        judge = session.exec(select(Rater).filter_by(kind="judge")).one()
        assert judge.details == {"definition": {"needs_address": True}}
        assert not session.exec(select(Run)).all()
    assert not marker.exists()


def test_a_judges_prompt_loses_withdrawn_texts_and_its_server(db, tmp_path):
    study = scored(Workspace(db))
    details = {"prompt": f"Such as: {PRIVATE}", "served": {"m": "/home/someone/m.gguf"}, READING: 1}
    details |= {"definition": {"api_base": "http://127.0.0.1:9"}}
    with study.opened.write() as session:
        ensure_rater(session, study.opened.id, "llm", "judge").details = details
    study.withdraw("r11")
    study.export("release", tmp_path / "release")
    files = (path for path in (tmp_path / "release").rglob("*.*") if path.suffix != ".parquet")
    text = " ".join(path.read_text() for path in files)
    assert "Such as: [withheld]" in text
    assert not [word for word in ("door code", "/home/", "127.0.0.1") if word in text]


def test_a_label_that_arrives_during_an_export_is_in_none_of_its_files(db, tmp_path, monkeypatch):
    workspace = Workspace(db)
    study = scored(workspace)
    recording = record_files

    def label_first(contents):
        study.set_gold("r0", {"label": "3"})
        return recording(contents)

    monkeypatch.setattr("annotate.studies.exports.release.record_files", label_first)
    study.export("release", tmp_path / "release")
    assert workspace.reproduce(tmp_path / "release")["reproduced"]


def test_a_left_out_column_that_withholds_a_rate_still_does(db, tmp_path):
    rows = pd.DataFrame(
        {"id": n, "response": f"Text {n}", "clinic": ["Northside", "Southside"][n % 2]}
        | {"ann": "" if n % 2 else "yes" if n % 3 else "no", "llm": "yes" if n % 3 else "no"}
        for n in range(120)
    )
    workspace = Workspace(db)
    workspace.add(rows, "s", human="ann", judge="llm")
    assert "published as numbers" in workspace.study("s").export("release", dry_run=True).text
    workspace.study("s").export("release", tmp_path / "release")
    workspace.add(tmp_path / "release", "again")
    first, again = (
        workspace.study(name).audit()["questions"]["label"]["judges"]["llm"]["rates"]["yes"]
        for name in ("s", "again")
    )
    assert first["corrected"]["value"] is again["corrected"]["value"] is None
    assert {m["withheld_1"] for m in workspace.study("again").items()["metadata"]} == {
        "group 1",
        "group 2",
    }
    assert "Northside" not in json.dumps(again)


@pytest.mark.parametrize("is_earlier", [False, True])
def test_a_release_is_taken_whole_or_its_tables_are_asked_for(published, db, is_earlier):
    release = ROOT / "tests/compat/releases/0.2.0-median.zip" if is_earlier else published[0]
    workspace = Workspace(db)
    workspace.add(scores(2), "s", human="cy", level="ordinal", values="1,2,3")
    with pytest.raises(UserError, match=r"cannot join the study 's'.*data/ratings.parquet"):
        workspace.add(release, "s")
    with pytest.raises(UserError, match=r"read as it was written.*`relabel"):
        workspace.add(release, "new", relabel={"1": "2"})
    with pytest.raises(UserError, match=r"read as it was written.*`rename"):
        annotate.agreement(release, rename={"llm": "other"})
    assert (workspace.studies(), len(workspace.study("s").items())) == (["s"], 2)
    workspace.add(release, "new")
    assert workspace.add(release, "new")["ratings"] == 0


def test_a_release_is_read_from_a_macs_zip_and_changed_line_endings_are_named(release, db):
    (release / ".DS_Store").write_bytes(b"\0")
    archive = shutil.make_archive(release.parent / "mac", "zip", release.parent, release.name)
    with zipfile.ZipFile(archive, "a") as zipped:
        zipped.writestr(f"__MACOSX/{release.name}/._manifest.json", b"\0")
    assert Workspace(db).reproduce(archive)["reproduced"]
    task = release / "task.yaml"
    task.write_bytes(task.read_bytes().replace(b"\n", b"\r\n"))
    with pytest.raises(UserError, match=r"line endings of 'task\.yaml'.*gitattributes"):
        Workspace(db).add(release, "s")


def test_a_releases_tables_join_another_study(published, db):
    workspace = Workspace(db)
    workspace.add(scores(2), "s", human="cy", level="ordinal", values="1,2,3")
    assert workspace.add(published[0] / "data/items.parquet", "s")["new_items"] == 9
    ratings = published[0] / "data/ratings.parquet"
    with pytest.raises(UserError, match=r"'imported-1' is the pseudonym of 'cy'.*rename="):
        workspace.add(ratings, "s")
    assert workspace.add(ratings, "s", rename={"imported-1": "theirs"})["ratings"] == 44
    assert workspace.study("s").ratings(real_names=True)["rater"].value_counts()["cy"] == 2


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_version_publishes_no_text_that_was_taken_back_unless_asked(db, tmp_path, is_edited):
    study = scored(Workspace(db))
    study.freeze("submitted")
    if is_edited:
        study.edit("r11", {"response": "Removed."}, keep_ratings=True)
    else:
        study.withdraw("r11", reason="It is private")
    for export in (partial(study.export, at="submitted"), study.at("submitted").export):
        with pytest.raises(UserError, match=r"1 item.*'r11'.*as_frozen"):
            export("release", tmp_path / "release")
    assert not (tmp_path / "release").exists()
    study.export("release", tmp_path / "release", at="submitted", as_frozen=True)
    assert PRIVATE in set(pd.read_parquet(tmp_path / "release/data/items.parquet")["response"])
    with pytest.raises(UserError, match="does not apply"):
        study.export("release", tmp_path / "now", as_frozen=True)


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_an_earlier_versions_release_imports(version, db, tmp_path):
    """Each was exported by that version, from its database in tests/store/releases."""
    path, workspace = ROOT / f"tests/compat/releases/{version}.zip", Workspace(db)
    zipfile.ZipFile(path).extractall(folder := tmp_path / "old")
    for name, given in (("zipped", path), ("unpacked", folder)):
        workspace.add(given, name)
        for what, kept in (("ratings", ["rater", "value"]), ("gold", ["value", "status"])):
            columns = ["item", "part", "question", *kept]
            released = pd.read_parquet(folder / f"data/{what}.parquet")[columns]
            assert workspace.study(name).table(what)[columns].equals(released)
    with pytest.raises(UserError, match=r"checksums hold, but .* no results"):
        workspace.reproduce(path)
    change_table(folder / "data/ratings.parquet", value="A2")
    with pytest.raises(UserError, match="damaged or was edited"):
        workspace.add(folder, "edited")


def test_a_release_with_results_still_imports_with_its_version(db):
    """0.3.0 exported it from its database in tests/store/releases."""
    path = ROOT / "tests/compat/releases/0.3.0.zip"
    released = pd.read_parquet(io.BytesIO(zipfile.ZipFile(path).read("data/gold.parquet")))
    Workspace(db).add(path, "again")
    frozen, columns = Workspace(db).study("again").at("submitted"), ["item", "value", "status"]
    assert frozen.gold()[columns].equals(released[columns])


def test_an_earlier_release_keeps_its_median_gold_and_its_waiting_disputes(db, tmp_path):
    """0.2.0 exported it from a study like `scored`, after sending r1 and r4 to adjudication."""
    path = ROOT / "tests/compat/releases/0.2.0-median.zip"
    released = pd.read_parquet(io.BytesIO(zipfile.ZipFile(path).read("data/gold.parquet")))
    assert {"estimated", "unresolved"} <= set(released["status"])
    assert Workspace(db).add(path, "again")["ratings"] == 48
    again, columns = Workspace(db).study("again"), ["item", "value", "status"]
    assert again.gold()[columns].equals(released[columns])
    assert again.dataset().referred == {("r1", "label", ""), ("r4", "label", "")}


def test_the_import_page_reproduces_a_release_and_imports_it_whole(
    published, db, open_page, tmp_path
):
    archive = Path(shutil.make_archive(tmp_path / "paper", "zip", published[0]))
    page = open_page("import_file")
    page.file_uploader[0].set_value((archive.name, archive.read_bytes(), "application/zip")).run()
    next(b for b in page.button if b.label.startswith("Reproduce")).click().run()
    assert page.success[0].value.startswith("Reproduced")
    assert Workspace(db).studies() == []
    next(b for b in page.button if b.label.startswith("Import")).click().run()
    again = Workspace(db).study("paper")
    assert again.gold().equals(published[1])
    assert again.opened.settings.gold_method == "median"


def test_a_large_release_is_restored_in_slices(published, db, monkeypatch):
    monkeypatch.setattr("annotate.studies.importing.restoring.MOST_ROWS_AT_ONCE", 10)
    Workspace(db).add(published[0], "again")
    assert Workspace(db).studies() == ["again"]
    assert Workspace(db).study("again").gold().equals(published[1])


@pytest.mark.slow
def test_a_certified_study_comes_back_with_its_bound_and_its_labels(db, tmp_path):
    workspace = Workspace(db)
    workspace.add(rated("grader", "judge", TRUTH), "s", wanted=1)
    study, state, _ = certified(workspace)
    study.export("release", tmp_path / "release")
    workspace.add(tmp_path / "release", "again")
    again = workspace.study("again")
    assert again.certify()["sentence"] == state["sentence"]
    assert again.table("labels").equals(study.table("labels"))
    assert workspace.reproduce(tmp_path / "release")["reproduced"]
