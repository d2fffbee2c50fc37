import pytest

from annotate.errors import UserError
from annotate.tasks import Task, builtin_names, load_task, parse_task

VALID = """\
name: tone
show:
  - field: message
questions:
  - name: polite
    text: Is it polite?
    options:
      - value: yes
      - value: no
  - name: warmth
    text: How warm?
    type: scale
    options: [{value: 1}, {value: 2}]
"""


def test_the_built_in_tasks():
    assert builtin_names() == [
        "agent",
        "clarification",
        "pairwise",
        "paraphrase",
        "recovery",
        "response",
        "rubric",
        "triplet",
    ]


@pytest.mark.parametrize("name", builtin_names())
def test_a_built_in_task_explains_every_option_and_survives_storage(name):
    task = load_task(name)
    options = [option for question in task.questions for option in question.options]
    assert task.guidelines
    assert task.warning
    assert options or task.by_entry
    assert all(option.description and option.example for option in options)
    assert Task.model_validate_json(task.model_dump_json()) == task


def test_values_stay_as_the_author_typed_them():
    polite, warmth = parse_task(VALID.replace("value: no", "value: 007")).questions
    assert polite.values == ("yes", "007")
    assert (polite.level, warmth.level) == ("nominal", "ordinal")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    assert parse_task(VALID.replace("\n", "\r\n").encode(encoding)) == parse_task(VALID)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "    type: scale",
            "    tpye: scale",
            r"line 12, questions\[2\].tpye: this key is unknown",
        ),
        ("type: scale", "type: slider", r"line 12, questions\[2\].type: .*'choice', 'scale'"),
        ("    text: How warm?\n", "", r"line 10, questions\[2\].text: this key is missing"),
        ("value: no", "value: YES", r"line 9, .*options\[2\].value: two options are spelled"),
        ("{value: 2}", "{value: hot}", r"line 13, .*'hot' is not a number"),
        ("name: warmth", "name: polite", r"line 10, .*two questions are called 'polite'"),
        ("    type: scale", "    per: message", r"line 12, questions\[2\].per: `per` is"),
        (
            "    type: scale",
            "    when: {question: polite, is: maybe}",
            "line 12, .*no option 'maybe'",
        ),
        ("    type: scale", "    when: {question: later, is: x}", "line 12, .*not an earlier"),
        ("    type: scale", "    text: Twice", "line 12: `text` is given twice"),
        ("      - value: no", "\t- value: no", "line 9: not valid YAML"),
        ("- value: yes", "- yes", r"line 8, .*keys are expected here"),
    ],
)
def test_a_mistake_is_reported_with_its_place(old, new, message):
    with pytest.raises(UserError, match=f"^mine.yaml, {message}"):
        parse_task(VALID.replace(old, new), "mine.yaml")


@pytest.mark.parametrize("source", ["", "just words", b"name: caf\xe9", "a: &a [*a]", "[" * 5000])
def test_something_that_is_no_task_file_is_refused_in_words(source):
    with pytest.raises(UserError, match=r"^mine\.yaml"):
        parse_task(source, "mine.yaml")


def test_an_unknown_task_lists_the_known_ones():
    with pytest.raises(UserError, match=r"no task 'respones'.*response, rubric, triplet"):
        load_task("respones")
