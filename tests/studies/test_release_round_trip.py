"""A release gives the gold and the figures of its study, digit for digit."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass

import pandas as pd
import pytest

from annotate.api import Workspace
from annotate.errors import UserError
from annotate.stats.hindsight import RATER_NUMBER
from annotate.studies.certifying import final_labels
from annotate.studies.exports import export_to
from annotate.studies.exports.contents import WITHHELD, Contents
from annotate.studies.pseudonyms import pseudonyms
from annotate.studies.tallies import outdated_tallies
from annotate.tasks import builtin_names
from annotate.tasks.questions.checklist import Entry
from tests.studies.messy import PEOPLE, Mess

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

SEEDS = int(os.environ.get("ANNOTATE_TEST_SEEDS", 0))
"""Set it to try that many studies of each task, and to compare all their reports too."""
ALWAYS_DONE = {"set_gold", "send_to_adjudication", "withdraw", "set_excluded", "example"}
CASES = [(task, at + n) for at, task in enumerate(builtin_names()) for n in range(SEEDS or 1)]


def figures(study, names=()):
    """Each report's JSON, with `names` replaced."""
    found = {"agreement": study.agreement(), "audit": study.audit()}
    try:
        found["metrics"] = study.metrics()
    except UserError as error:
        found["metrics"] = str(error)
    text = json.dumps(found).replace(json.dumps(study.name), '"STUDY"')
    for name in names:
        text = text.replace(name, names[name])
    return json.loads(text, object_hook=without_order_of_names)


def without_order_of_names(keys):
    if isinstance(pairs := keys.get("pairs"), list):
        keys["pairs"] = {" ".join(sorted([p["first"], p["second"]])): p["kappa"] for p in pairs}
    return keys


def differences(first, second, place=""):
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            yield from differences(first.get(key), second.get(key), f"{place}/{key}")
    elif isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        for at, pair in enumerate(zip(first, second, strict=True)):
            yield from differences(*pair, f"{place}/{at}")
    elif "/pairs/" in place and isinstance(first, float):
        # Pseudonyms may swap two people, whose kappa is then summed in another order.
        if second != pytest.approx(first, rel=0, abs=1e-12):
            yield place, first, second
    elif first != second:
        yield place, first, second


def plain(value):
    """A dataset's every field, in a form that compares exactly."""
    if isinstance(value, pd.DataFrame):
        if RATER_NUMBER in value:  # The past, without its free text and with new ids for raters.
            value = value.assign(
                value=value["value"].replace(
                    r"^(Wording \d|\[withheld \d+\])$", WITHHELD, regex=True
                )
            )
            value = value.assign(**{RATER_NUMBER: value[RATER_NUMBER].rank(method="dense")})
        return {"rows": value.index.tolist()} | {name: plain(value[name]) for name in value}
    if isinstance(value, pd.Series):
        return [*value.astype(object).where(value.notna(), None).items()]
    if isinstance(value, Entry):  # A withdrawn item's text is withheld.
        return value._replace(text="")
    if is_dataclass(value):
        own = {f.name: plain(getattr(value, f.name)) for f in fields(value) if f.name != "name"}
        return own | ({"excluded": len(value.excluded)} if "excluded" in own else {})
    if isinstance(value, Mapping):
        return {key: plain(inner) for key, inner in value.items()}
    return [*map(plain, value)] if isinstance(value, tuple) else value


def round_trip(db, path, task, seed, *, with_results):
    mess, workspace = Mess(db, task, seed), Workspace(db)
    assert {*mess.done} >= ALWAYS_DONE
    study, contents = mess.study, Contents(mess.study.opened, columns=["intent"])
    if with_results:
        study.export("release", path, column="intent")
    else:
        export_to(contents, "release", path)
    workspace.add(path, "again")
    again = workspace.study("again")

    # The statistics are pure functions of the dataset, and take far longer than the rest.
    first, second = contents.dataset, again.dataset()
    assert all([first.referred, first.hindsight.looks, first.hindsight.teams])
    assert all([first.hindsight.shown, first.stress, first.fieldwork.corrections.withdrawn])
    assert not [*differences(plain(first), plain(second))][:5]
    for what in ("gold", "ratings", "items", "labels", *["sides"] * (task == "pairwise")):
        # The guidelines in a task's definition lose a worked example that was withdrawn.
        tables = (each.table(what).filter(regex="^(?!task_definition)") for each in (study, again))
        pd.testing.assert_frame_equal(*tables, check_exact=True, obj=what)
    certified = [final_labels(each.opened, each.dataset()) for each in (study, again)]
    assert len({each and each.sentence for each in certified}) == 1
    with again.opened.read() as session:
        assert not outdated_tallies(session, again.opened)
    if with_results:
        theirs = figures(again)
        assert not [*differences(figures(study, pseudonyms(study.opened)), theirs)][:5]
        assert not re.search("|".join(PEOPLE), json.dumps(theirs))
        found = workspace.reproduce(path)
        assert found["reproduced"], found.text
        assert found["checked"]["figures"] > 20


@pytest.mark.sqlite_only
@pytest.mark.parametrize(("task", "seed"), CASES)
def test_a_messy_study_of_every_task_comes_back_whole(db, tmp_path, task, seed):
    path = tmp_path / ("release.zip" if seed % 2 else "release")
    round_trip(db, path, task, seed, with_results=bool(SEEDS))


def test_a_messy_study_comes_back_whole_on_each_database(db, tmp_path):
    round_trip(db, tmp_path / "release", "triplet", 100, with_results=False)


@pytest.mark.sqlite_only
def test_pseudonyms_and_new_ids_change_no_digit_of_any_report(db, tmp_path):
    round_trip(db, tmp_path / "release", "pairwise", 101, with_results=True)
