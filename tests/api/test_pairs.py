"""Building pairs from responses, and tasks whose answers would name a place."""

import json

import pytest

from annotate.api import Workspace
from annotate.errors import UserError
from annotate.formats.endings import BLOCKED
from annotate.formats.records import ItemRecord
from annotate.studies.access import COMMAND_LINE
from annotate.studies.manage import create_study
from annotate.tasks import builtin_names, load_task, parse_task
from annotate.tasks.places import place_warnings
from tests.studies.making import make_study


def response(model, number, **metadata):
    reply = BLOCKED if metadata.get("ending") else f"{model} on {number}"
    content = {"prompt": f"Prompt {number}", "response": reply}
    metadata |= {"domain": "Home", "seconds": len(model)}
    return ItemRecord(f"{model}/{number}", str(number), content, "row", model, metadata=metadata)


@pytest.fixture
def responses(db):
    items = [response(model, n) for model in ("heron", "magpie", "wren") for n in range(4)]
    items += [response("wren", 9), response("otter", 0, ending="filtered")]
    make_study(db, items, provenance="Model-written.")
    return Workspace(db).study("study")


def models_met(study):
    items = study.dataset().items
    return (items["model_a"] + " " + items["model_b"]).value_counts().to_dict()


def test_every_two_models_meet_on_each_prompt_and_what_is_left_out_is_counted(responses, cli, db):
    output = cli("pairs", "study", "duels", "--json", "--db", db.location)
    assert json.loads(output.out)["new_pairs"] == 12
    assert "1 response that a provider blocked" in output.err
    assert "1 response with none to be paired with" in output.err
    duels = responses.workspace.study("duels")
    assert models_met(duels) == {"heron magpie": 4, "heron wren": 4, "magpie wren": 4}
    for row in duels.items().itertuples():
        number = row.prompt.split()[-1]
        assert row.response_a == f"{row.metadata['model_a']} on {number}"
        assert row.response_b == f"{row.metadata['model_b']} on {number}"
        assert set(row.metadata) == {"domain", "model_a", "model_b"}
    dataset = duels.dataset()
    assert (dataset.items["cluster"].nunique(), dataset.provenance) == (4, "Model-written.")


@pytest.mark.filterwarnings("ignore:Left out")
def test_building_again_adds_only_what_is_missing(responses):
    assert responses.pairs("duels", dry_run=True)["new_pairs"] == 12
    assert responses.workspace.studies() == ["study"]
    assert responses.pairs("duels", baseline="heron", limit=3)["new_pairs"] == 3
    assert responses.pairs("duels", baseline="heron")["new_pairs"] == 5
    assert responses.pairs("duels")["new_pairs"] == 4
    met = models_met(responses.workspace.study("duels"))
    assert met == {"magpie heron": 4, "wren heron": 4, "magpie wren": 4}


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("study", {}, "holds no pairs"),
        ("new", {"baseline": "crow"}, "no model 'crow'"),
        ("new", {"model": "heron"}, "two of these models"),
        ("new", {"task": "response"}, "no question of the type"),
        ("new", {"limit": 0}, "1 or more"),
    ],
)
def test_a_refusal_says_why_and_makes_no_study(responses, name, options, message):
    with pytest.raises(UserError, match=message):
        responses.pairs(name, **options)
    assert responses.workspace.studies() == ["study"]


def test_the_items_page_builds_pairs(responses, open_page):
    page = open_page("items", "study")
    next(box for box in page.selectbox if box.label == "Baseline").select("wren")
    next(button for button in page.button if button.label == "Build the pairs").click().run()
    assert models_met(responses.workspace.study("study-pairs")) == {
        "heron wren": 4,
        "magpie wren": 4,
    }


def shuffled(question, shuffle="true"):
    show = f"show: [{{field: replies, label: Draft, type: parts, shuffle: {shuffle}}}]"
    return f"name: own\n{show}\nquestions: [{{name: q, {question}}}]"


BY_PLACE = "text: Which is better, options: [{value: first}, {value: second}]"


@pytest.mark.parametrize(
    ("question", "is_flawed"),
    [
        (BY_PLACE, True),
        ("text: Which do you prefer, options: [{value: 1}, {value: 2}, {value: tie}]", True),
        ("text: Pick, options: [{value: x, label: Draft 1}, {value: y, label: Draft 2}]", True),
        ("text: Pick, options: [{value: response_a}, {value: response_b}]", True),
        ("text: Compare, options: [{value: A is better}, {value: B is better}]", True),
        ("text: Is Draft 1 better, options: [{value: yes}, {value: no}]", True),
        ("text: Which score fits best, type: scale, options: [{value: 1}, {value: 2}]", False),
        ("text: Which fits, options: [{value: 1, label: Poor}, {value: 2, label: Good}]", False),
        ("text: Is it the best, per: replies, options: [{value: yes}, {value: no}]", False),
    ],
)
def test_a_question_about_places_is_found_only_where_parts_are_shuffled(question, is_flawed):
    assert bool(place_warnings(parse_task(shuffled(question)))) == is_flawed
    assert not place_warnings(parse_task(shuffled(question, "false")))


def test_no_built_in_task_asks_about_places():
    assert not [warning for name in builtin_names() for warning in place_warnings(load_task(name))]


def test_such_a_task_starts_no_study_and_an_existing_one_warns(db, cli, open_page):
    task, at = parse_task(shuffled(BY_PLACE)), ("--db", db.location)
    items = [ItemRecord("x", "x", {"replies": {"ours": "One", "theirs": "Two"}}, "row 1")]
    with pytest.raises(UserError, match=r"by its place.*`type: pair`"):
        make_study(db, items, task, "old")
    with db.write() as session:
        create_study(session, db, COMMAND_LINE, "old", task)
    make_study(db, items, task, "old")
    assert (
        "by its place" in cli("export", "old", "--what", "items", "--out", "items.jsonl", *at).err
    )
    assert "by its place" in cli("import", "items.jsonl", "--study", "restored", *at).err
    assert "by its place" in cli("round", "old", "next", *at, ok=False).err
    assert Workspace(db).studies() == ["old", "restored"]
    for page in ("overview", "export"):
        assert "by its place" in open_page(page, "old").warning[0].value


@pytest.mark.parametrize(("texts", "values"), [("response_a,response_b", "ab"), ("x,y", "AB")])
def test_labels_are_preferences_only_beside_the_two_replies(db, tmp_path, texts, values):
    path = tmp_path / "votes.csv"
    path.write_text(
        f"item,prompt,{texts},rater,question,value\n1,P,Q,R,ann,better,A\n2,S,T,U,ann,better,B\n"
    )
    Workspace(db).add(path, "votes")
    assert Workspace(db).study("votes").ratings()["value"].tolist() == [*values]
