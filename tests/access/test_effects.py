"""No action in one study touches another. It walks the API, so it tries a new method by itself."""

import inspect
import itertools
from contextlib import suppress

import pandas as pd
import pytest
from sqlalchemy import select
from sqlmodel import SQLModel

from annotate.api import Study, Workspace
from annotate.api.context import StudyContext
from annotate.errors import ForbiddenError, UserError
from annotate.studies.access import roles_by_study
from annotate.studies.crowds.links import list_crowds
from annotate.studies.people import members
from annotate.studies.people.sign_in import actor_for, link_for_address, redeem
from tests.studies.crowding import WRONG, Participant, crowd_link
from tests.studies.making import Labeller, make_study

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

ADDRESS = "lead@example.org"
PEOPLE = ["lead", "rater-1", "p1"]
VALUES = {
    "name": PEOPLE,
    "names": [["rater-2"]],
    "to": ["lead"],
    "role": ["adjudicator"],
    "qualified": [False],
    "item": ["r0"],
    "items": [["r1"]],
    "question": ["mode"],
    "backup": ["absent.db"],
    "answers": [{"mode": "A3"}],
    "expect": [{"mode": "A3"}],
    "purpose": ["check"],
    "what": ["ratings"],
    "metric": ["safety"],
    "judge": ["baseline"],
    "model": ["baseline"],
    "version": ["lead"],
    "size": [1],
    "width": [0.5],
    "participants": [9],
    "days": [3],
    "code": ["DONE2"],
    "checklists": [{}],
    "confirm": ["second"],
    "data": [pd.DataFrame([{"id": "r9", "prompt": "P", "response": "R"}])],
    "study": ["first"],
    "source": ["first"],
    **{intent: ["A prompt"] for intent in ("benign", "dual_use", "malicious")},
}
"""What to pass for a required argument, by its name. Both studies have these items and people."""
OWN_VALUES = {
    "add_practice": {"items": [["r3"]], "expect": [{"mode": "A1"}]},
    "configure": {"wanted": [3]},
    "edit": {"text": [{"prompt": "Edited"}], "keep_ratings": [False]},
    "judge": {"model": ["baseline"]},
    "open_crowd": {"items": [2]},
    "remark": {"comment": ["Unclear"]},
    "rename": {"name": ["first", "renamed"]},
    "round": {"name": ["first", "third"], "keep_ratings": [True], "relabel": [{"A2": "A1"}]},
}
LAST = ["revoke", "remove_person", "erase", "archive", "unarchive", "rename", "delete"]


def calls(kind, study_ids):
    """Each public method's name, with each choice of arguments."""
    methods = dict(inspect.getmembers(kind, inspect.isfunction))
    names = [name for name in methods if name[0] != "_" and name not in LAST]
    for name in names + [name for name in LAST if name in methods]:
        _, *parameters = inspect.signature(methods[name]).parameters.values()
        required = [p.name for p in parameters if p.default is p.empty and p.kind < p.VAR_KEYWORD]
        if kind is Workspace and not {"study", "source"} & {p.name for p in parameters}:
            continue
        known = VALUES | study_ids
        own = OWN_VALUES.get(name, {})
        assert not {*required} - {*known, *own}, f"Give VALUES what `{name}` needs: {required}"
        wanted = [*required, *(p.name for p in parameters if p.name in ("id", "study"))]
        choices = {each: known.get(each) for each in wanted} | own
        for values in itertools.product(*choices.values()):
            yield name, dict(zip(choices, values, strict=True))


def rows_of(db, study_id):
    """By table: every row that leads to the study by its foreign keys, and the study's people."""
    tables, found = SQLModel.metadata.tables, {}
    owned = {"study": tables["study"].c.id == study_id}
    for table in SQLModel.metadata.sorted_tables:
        for key in sorted(table.foreign_keys, key=lambda key: key.parent.name):
            if (parent := key.column.table.name) in owned and table.name not in owned:
                owned[table.name] = key.parent.in_(select(key.column).where(owned[parent]))
    people = select(tables["member"].c.person_id).where(owned["member"])
    owned["person"] = tables["person"].c.id.in_(people)
    with db.read() as session:
        for name, condition in owned.items():
            rows = session.connection().execute(select(tables[name]).where(condition))
            found[name] = sorted(map(repr, rows))
    return found


class World:
    """Two studies with the same items and people. `actor` runs the second alone."""

    def __init__(self, db):
        self.db = db
        self.first, self.second = (make_study(db, 4, name=name) for name in ("first", "second"))
        self.link = members.invite(self.first, "lead", "researcher", email=ADDRESS)
        self.actor = Labeller(self.second, "outsider", "researcher").study.actor
        self.tokens, crowds = [], []
        for study in (self.first, self.second):
            people = [Labeller(study, "rater-1"), Labeller(study, "rater-3")]
            people[0].label_all()
            people[1].save(people[1].cards()[0], *WRONG)
            people.append(Participant(study, crowd_link(study), "p1"))
            self.tokens = self.tokens or [person.token for person in people]
            crowds.append(list_crowds(study)[0].id)
        Workspace(db, self.actor).study("second").invite("lead")
        self.ids = {"id": crowds}

    def first_as_it_is(self):
        links = (self.link, link_for_address(self.db, ADDRESS))
        tokens = [*self.tokens, *(redeem(self.db, link)[0] for link in links)]
        roles = [roles_by_study(self.db, actor_for(self.db, token))["first"] for token in tokens]
        return rows_of(self.db, self.first.id) | {"who gets in": roles}


@pytest.fixture
def world(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return World(db)


def test_nothing_that_a_researcher_does_in_their_study_changes_another(world):
    study = Workspace(world.db, world.actor).study("second")
    before, changed = world.first_as_it_is(), set()
    assert all(before[table] for table in ("submission", "rating", "lease", "crowd", "credential"))
    for name, arguments in calls(Study, world.ids):
        own = rows_of(world.db, world.second.id)
        if "confirm" in arguments:
            arguments["confirm"] = study.name
        with suppress(UserError):
            getattr(study, name)(**arguments)
        assert world.first_as_it_is() == before, f"{name}({arguments})"
        changed |= {name} if rows_of(world.db, world.second.id) != own else set()
    # The calls did their work, so the other study's calm means something.
    assert changed >= {"invite", "revoke", "remove_person", "set_excluded", "close_crowd", "round"}
    assert changed >= {"withdraw", "edit", "set_gold", "configure", "rename", "delete"}


def test_no_method_works_on_a_study_that_the_researcher_is_not_in(world):
    workspace = Workspace(world.db, world.actor)
    before = world.first_as_it_is()
    tried, allowed = set(), {}
    for target in (Study(StudyContext(workspace.context, "first")), workspace):
        for name, arguments in calls(type(target), world.ids):
            # A method that needs a model may find fault with that before it opens the study.
            with suppress(UserError if "model" in arguments else ForbiddenError):
                allowed[name] = getattr(target, name)(**arguments)
            tried.add(name)
    assert {"add", "status", "round", "erase", "export"} <= tried
    assert allowed == {"runs": {"runs": []}}  # there, a study is a filter
    assert world.first_as_it_is() == before
