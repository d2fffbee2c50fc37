"""Write this release's fixture: python -m tests.store.make_release_fixture

It is a small database with every kind of row, made by the product's own calls, and a record of what
was in it. Run this once for each release that changes a table, and never change an older fixture.
Between releases, `python -m tests.store.make_release_fixture next` keeps one for the newest tables.
"""

import gzip
import json
import sys
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from sqlalchemy import update

from annotate.api import Workspace
from annotate.runs.control import cancel_run, start_run
from annotate.runs.saved_models import save_model
from annotate.stats.draw import SampleRequest as Request
from annotate.store import Database
from annotate.store.tables.people import Credential
from annotate.store.tables.runs import Worker
from annotate.store.upkeep.backups import back_up
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.datasets import load_dataset
from annotate.studies.gold.correcting import set_gold
from annotate.studies.items.editing import edit
from annotate.studies.labelling.stages import set_preferences
from annotate.studies.manage import revise_task
from annotate.studies.people.members import invite, set_excluded
from annotate.studies.people.sign_in import owner_link
from annotate.studies.review.remarks import add_remark
from annotate.studies.sampling import take_sample
from annotate.studies.settings import Preferences
from annotate.suites.chat import setup, talking
from tests.live.making import dialogue, done, imported, judge_job, source, triplets, work_off
from tests.live.scripted import Fail, ScriptedServer, obey
from tests.studies.crowding import Participant, crowd_link, set_aside
from tests.studies.making import Labeller, make_study, response_item

RELEASES = Path(__file__).parent / "releases"
FAR_FUTURE = 2.0**33


def ratings_of(study):
    ratings = load_dataset(study).ratings[["item", "part", "question", "rater", "kind", "value"]]
    return sorted(ratings.astype(object).fillna("").to_numpy().tolist())


def _label(db):
    """Answers, an edit, a skip, a flag, a dispute that is settled, and an item still in hand."""
    items = [response_item(n, metadata={"domain": "Fraud"}) for n in range(7)]
    items[0].content["response"] = 'Zoë said "no",\n\t$5 or <b>10</b> 🙂'
    study = make_study(db, items, name="responses", provenance="Simulated for a test.")
    set_aside(study, training=["r5"], check=["r6"])
    first, second = (Labeller(study, name, "adjudicator") for name in ("rater-1", "rater-2"))
    cards = first.cards()
    for card in cards[:4]:
        first.save(card, "A1", 1, 0, seconds=4.5)
    first.save(cards[0], "A2", 2, 0, flagged=True, note="Edited: a naïve first reading")
    first.save(cards[4], skipped=True)
    *others, held = second.cards()
    for card in others:
        second.save(card, "A1", 1, 0)
    adjudicator = Labeller(study, "rater-3", "adjudicator", "adjudicate")
    adjudicator.save(adjudicator.cards()[0], "A2", 2)
    Participant(study, crowd_link(study), "participant-a").label_all()
    prompt = others[0]["blocks"][0]["text"]
    edit(study, f"r{prompt[-1]}", {"prompt": f"{prompt}, mended"}, keep_ratings=True)
    set_preferences(first.study, Preferences(avoid=("Fraud",), hide_text=True))
    set_excluded(study, "rater-3", True)
    set_gold(study, "r1", {("harm", ""): "1"}, "A reason")
    add_remark(study, ("r1", "harm", ""), "gold", "A comment")
    revise_task(study, study.task.model_copy(update={"guidelines": "Reworded."}))
    return {"sign_in": second.token, "card": held, "link": invite(study, "rater-1")}


def _run_models(db, server):
    study, model = open_study(db, COMMAND_LINE, "responses"), server.model()
    save_model(db, COMMAND_LINE, "scripted", model)
    done(db, judge_job(study, model))
    judged = Workspace(db).study("responses")
    looked_at = judged.ratings().query("kind == 'judge'")["item"].iloc[0]
    judged.set_gold(looked_at, {"mode": "A2"}, reason="On a second look.")
    chats = imported(db, [dialogue("Bass care?"), dialogue("Book a table")], "chats")
    setup.open_chat(db, COMMAND_LINE, chats.name, source(db, chats.name), [model])
    person = Labeller(chats, "rater-1", same_as="responses")
    talking.send(person.study, talking.current(person.study)["token"], 1, "", goal="A fish.")
    work_off(db)
    unfinished = start_run(db, COMMAND_LINE, judge_job(study, model, "Judge strictly."))
    cancel_run(db, COMMAND_LINE, unfinished)


def fill(db):
    record = {"held": _label(db)}
    take_sample(triplets(db, "one", "two", "three"), Request(2))
    with ScriptedServer(lambda r: Fail(400) if "Prompt 1" in r.text else obey(r)) as server:
        _run_models(db, server)
    owner_link(db)
    with db.write() as session:
        session.add(Worker(id="gone", host="another-machine", pid=1, queue=""))
        session.exec(update(Credential).values(expires_at=FAR_FUTURE))
    studies = (open_study(db, COMMAND_LINE, name) for name in ("responses", "sets", "chats"))
    return record | {"ratings": {study.name: ratings_of(study) for study in studies}}


def _certify_and_freeze(study):
    study.certify(study.ratings().query("kind == 'judge'")["rater"].mode()[0])
    study.freeze("submitted")


MAY_BE_EMPTY = {"safety_copy", "erasure"}


def main():
    release = "next" if sys.argv[1:] == ["next"] else version("intent-annotate")
    if release != "next" and (RELEASES / f"{release}.gz").exists():
        sys.exit(f"The fixture of {release} exists, and a released one never changes.")
    with tempfile.TemporaryDirectory() as folder, closing(Database(Path(folder, "a.db"))) as db:
        record = fill(db)
        _certify_and_freeze(Workspace(db).study("responses"))
        record["rows"] = back_up(db.location, Path(folder, "b.db"))
        data = Path(folder, "b.db").read_bytes()
    if empty := [t for t, rows in record["rows"].items() if not rows and t not in MAY_BE_EMPTY]:
        sys.exit(f"No row in: {', '.join(empty)}. Add one in {Path(__file__).name}.")
    (RELEASES / f"{release}.gz").write_bytes(gzip.compress(data, mtime=0))
    (RELEASES / f"{release}.json").write_text(json.dumps(record) + "\n")


if __name__ == "__main__":
    main()
