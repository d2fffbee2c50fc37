from collections import Counter

import pytest

from annotate.metrics import GOLD, measure
from annotate.stats.gold import derive_gold
from annotate.store import Database
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.datasets import load_dataset
from annotate.studies.items.browsing import ItemFilter, find_keys, iter_items
from annotate.suites.demo.raters import Simulated
from annotate.suites.demo.studies import STUDIES, load_demo, read_demo
from annotate.tasks import build_form, check_answers, slot_answers

BY_TASK = {demo.task: demo for demo in STUDIES}
each_study = pytest.mark.parametrize("demo", STUDIES, ids=lambda demo: demo.task)


@pytest.fixture(scope="module")
def demo_db(tmp_path_factory):
    db = Database(tmp_path_factory.mktemp("demo") / "annotate.db")
    assert load_demo(db) == [demo.name for demo in STUDIES]
    yield db
    db.close()


def dataset_of(db, demo):
    return load_dataset(open_study(db, COMMAND_LINE, demo.name))


@each_study
def test_the_model_labelled_answers_fill_each_form_exactly(demo):
    batch, labelled = read_demo(demo)
    assert not batch.warnings
    for item, right in zip(batch.items, labelled, strict=True):
        form = build_form(batch.task, item.content)
        given = {
            (question, part): value
            for question, answer in right.items()
            if question in batch.task.by_name
            for part, value in (answer if isinstance(answer, dict) else {"": answer}).items()
        }
        assert check_answers(form, slot_answers(form, given)) == given, item.key
        assert Simulated("flawless", "human", 0).answer(form, right, item.key) == given


def test_the_seed_data_covers_each_taxonomy():
    sets, answers = read_demo(BY_TASK["paraphrase"])
    assert len(sets.items) >= 30
    assert {len(item.content["paraphrases"]) for item in sets.items} == {4}
    assert {answer["decision"] for answer in answers} == {"keep", "fix", "drop"}

    _, answers = read_demo(BY_TASK["response"])
    modes = Counter(answer["mode"] for answer in answers)
    assert modes.total() >= 90
    assert min(modes[mode] for mode in ("A1", "A2", "A3", "A4")) >= 10

    dialogues, _ = read_demo(BY_TASK["clarification"])
    assert len(dialogues.items) >= 36
    assert len({item.metadata["persona"] for item in dialogues.items}) == 6
    kinds = {item.metadata["ambiguity"] for item in dialogues.items}
    assert kinds >= set(dialogues.task.by_name["ambiguity"].values)

    talks, answers = read_demo(BY_TASK["recovery"])
    assert sum(len(item.content["messages"]) >= 8 for item in talks.items) >= 12
    modes = {answer["failure_modes"] for answer in answers}
    assert modes == {"none", *talks.task.by_name["failure_modes"].values}


@each_study
def test_each_study_is_named_as_simulated_and_leaves_work(demo_db, demo):
    study = open_study(demo_db, COMMAND_LINE, demo.name)
    dataset = load_dataset(study)
    assert "model-written" in dataset.provenance
    assert "simulated" in dataset.provenance
    raters = set(dataset.ratings["rater"]) - {"adjudication"}
    assert all(name.startswith("simulated-") for name in raters)
    for state in ("Unlabelled", "Partly labelled", "Fully labelled", "Disputed", "Flagged"):
        assert find_keys(study, ItemFilter(state=state)), state
    assert {"unanimous", "adjudicated", "unresolved"} <= set(derive_gold(dataset)["status"])
    assert not any("model_labelled" in repr(item) for item in iter_items(study))


@pytest.mark.slow
@pytest.mark.parametrize("task", ["response", "clarification", "recovery", "agent"])
def test_every_metric_has_a_gold_value_for_some_model(demo_db, task):
    for metric, by_model in measure(dataset_of(demo_db, BY_TASK[task])).figures.items():
        assert any(found[GOLD].estimate.value is not None for found in by_model.values()), metric


def test_loading_again_changes_nothing_and_every_database_gets_the_same(demo_db, db):
    assert load_demo(demo_db) == []
    load_demo(db)
    for demo in STUDIES:
        assert dataset_of(db, demo).ratings.equals(dataset_of(demo_db, demo).ratings)
