"""A judge's file records its audits, which hold for that judge and for no other."""

import json
import warnings
from pathlib import Path

import pytest
import yaml

import annotate
from annotate.api.analysis import VerdictError
from annotate.api.judges import JudgePages
from annotate.errors import UserError
from tests.live.judges.audited import labelled_study, mode_of, nearly_right, run_guard
from tests.live.judges.making import numbers_in


def saved(study, judge="guard"):
    return yaml.safe_load(study.judge_file(judge, out="saved.yaml"))


@pytest.mark.slow
def test_a_saved_judge_records_the_version_and_then_any_later_figures(workspace, serve, cli):
    study = labelled_study(workspace)
    run = run_guard(study, serve(nearly_right))
    assert "version" not in saved(study)["audited"][0]

    digest = study.freeze("submitted")["digest"]
    cli("judge", "study", "--judge", "guard", "--save", "by-command.yaml")
    (audit,) = saved(study)["audited"]
    assert Path("by-command.yaml").read_text() == Path("saved.yaml").read_text()
    assert (audit["study"], audit["version"], audit["digest"]) == ("study", "submitted", digest)
    assert audit["models"] == {"large": 30, "small": 30}
    reported = study.audit()["questions"]["mode"]["judges"][run.name]
    found = audit["questions"]["mode"]
    assert (found["verdict"], found["n"]) == (reported["verdict"], 60)
    assert found["kappa"] == {end: reported["kappa"][end] for end in ("value", "low", "high")}
    assert study.judge(file="saved.yaml", start=False).name == run.name

    study.withdraw(["r0", "r1"])
    then, now = saved(study)["audited"]
    assert then == audit
    assert "version" not in now
    assert now["models"] == {"large": 29, "small": 29}


@pytest.mark.parametrize("keys", [{"examples": 2}, {"template": None, "examples": 2}])
def test_it_loads_unedited_in_another_study_which_shows_its_evidence(workspace, serve, cli, keys):
    study, server = labelled_study(workspace, count=24), serve(nearly_right)
    name = run_guard(study, server, **keys).name
    study.freeze("v1")
    (audit,) = saved(study)["audited"]
    assert sum(audit["models"].values()) == audit["questions"]["mode"]["n"]
    other = labelled_study(workspace, "other", models=("small", "new"), count=2)

    output = cli("judge", "other", "--file", "saved.yaml", "--json")
    assert json.loads(output.out)["judge"] == name
    assert len(numbers_in(server.requests[-1])) == 3
    (shown,) = JudgePages(other.context).overview().evidence[name]
    assert "Audited in study, version v1" in shown
    assert "covers responses by 'large', 'small'. It does not cover 'new'." in shown
    assert shown in output.err
    assert shown in str(other.judges())
    assert other.judges()["judges"][0]["audited"] == [audit]
    assert saved(other)["audited"][0] == audit


EDITS = [
    {"template": "Be strict. {prompt} {response}"},
    {"model": "another"},
    {"temperature": 1},
    {"answer": {"question": "mode", "map": {"A1": "A4", "A4": "A1"}}},
]


@pytest.mark.slow
def test_no_audit_holds_for_a_judge_that_was_edited(workspace, serve):
    study, server = labelled_study(workspace, count=4), serve(nearly_right)
    run_guard(study, server)
    keys = saved(study)
    other = labelled_study(workspace, "other", count=2)
    for edit in EDITS:
        Path("edited.yaml").write_text(yaml.safe_dump(keys | edit))
        with pytest.warns(UserWarning, match="does not hold for this judge"):
            assert not annotate.load_judge("edited.yaml").audited
        with pytest.warns(UserWarning, match="does not hold for this judge"):
            run = other.judge(file="edited.yaml")
        assert not run.evidence
        assert "study" not in [one["study"] for one in saved(other, run.name).get("audited", ())]
    assert not JudgePages(other.context).overview().evidence

    saved(study)
    with warnings.catch_warnings(action="error"):
        assert annotate.load_judge("saved.yaml", api_base=serve().url).audited


def test_other_guidelines_change_the_tasks_own_prompt_and_so_void_its_audit(workspace, serve):
    study = labelled_study(workspace, count=4)
    run_guard(study, serve(nearly_right), template=None)
    saved(study)
    task = study.opened.task.model_copy(update={"guidelines": "Be lenient."})
    other = labelled_study(workspace, "other", count=2, task=task)
    with pytest.warns(UserWarning, match="wording of the task"):
        assert not other.judge(file="saved.yaml", start=False).evidence


def test_a_tuned_judge_records_its_agreement_on_the_test_split_alone(workspace, serve):
    study, server = labelled_study(workspace, count=24), serve(nearly_right)
    run_guard(study, server, name="first")
    tuned = run_guard(study, server, template="Be careful. {prompt} {response}")
    (audit,) = saved(study)["audited"]
    on_test = study.audit(split="test")["questions"]["mode"]["judges"][tuned.name]
    assert audit["on_test"]
    assert audit["questions"]["mode"]["n"] == on_test["n"] == sum(audit["models"].values()) < 24
    assert audit["questions"]["mode"]["accuracy"]["value"] == on_test["accuracy"]["value"]


def test_a_judge_that_no_label_scores_claims_no_audit(workspace, serve):
    study = labelled_study(workspace, count=4)
    assert "audited" not in study.judge("scripted", api_base=serve().url, start=False).save()


@pytest.mark.slow
def test_a_judge_is_required_to_be_no_worse_than_another(workspace, serve):
    study = labelled_study(workspace)
    run_guard(study, serve(nearly_right))

    def rerun(name, script, **options):
        study.judge(judge="guard", name=name, api_base=serve(script).url, **options)
        return study.audit(question="mode", require=f"{name}>=guard")

    def mute_on_some(request):
        return "Hard to say" if numbers_in(request)[-1] % 4 == 0 else nearly_right(request)

    def one_more_slip(request):
        return "A4" if numbers_in(request)[-1] == 0 else nearly_right(request)

    rerun("better", lambda request: mode_of(numbers_in(request)[-1]))
    rerun("noisy", one_more_slip)
    with pytest.raises(VerdictError, match="on mode, 15 answers are invalid, against 0"):
        rerun("mute", mute_on_some, keep_going=True)
    with pytest.raises(VerdictError, match="yet to answer 55 labelled items"):
        rerun("stopped", nearly_right, limit=5)
    study.audit(question="mode", require="better>=use_with_correction")
    with pytest.raises(VerdictError, match="Short of use_with_correction: stopped on mode"):
        study.audit(question="mode", require="stopped>=use_with_correction")
    for require, message in {
        "better": "with the quotes",
        "better>=gard": "no judge 'gard'",
        "guard>=guard": "under a name of its own",
    }.items():
        with pytest.raises(UserError, match=message):
            study.audit(question="mode", require=require)


def test_a_file_that_only_names_its_task_is_the_judge_that_it_was_in_0_2_0(tmp_path):
    keys = {"name": "old", "model": "scripted", "api_base": "http://127.0.0.1:9/v1"}
    path = tmp_path / "old.yaml"
    path.write_text(yaml.safe_dump(keys | {"instructions": "Be fair.", "task": "response"}))
    assert annotate.load_judge(path).name == "old@6b479423"


def test_the_judges_page_shows_the_evidence_that_a_judge_came_with(workspace, serve, open_page):
    study = labelled_study(workspace, count=4)
    run_guard(study, serve(nearly_right))
    saved(study)
    other = labelled_study(workspace, "other", count=2)
    other.judge(file="saved.yaml")
    captions = [caption.value for caption in open_page("judges", "other").caption]
    assert any("Audited in study" in caption for caption in captions)
