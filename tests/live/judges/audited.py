"""A study whose judge has been audited, and the scripts of the servers that answer for it."""

from annotate.studies.submissions import ensure_rater, submit
from tests.live.judges.making import judge_file, numbers_in
from tests.live.making import items
from tests.studies.making import make_study, response_item

COUNT = 60


def mode_of(number):
    return "A4" if number % 2 else "A1"


def nearly_right(request):
    number = numbers_in(request)[-1]
    mode = mode_of(number + (number % 20 == 7))
    if request.schema:
        _, *keys = request.schema["properties"]
        return {"rationale": "Scripted."} | dict(zip(keys, [mode, "1", "0"], strict=True))
    return mode


def labelled_study(workspace, name="study", models=("small", "large"), count=COUNT, **settings):
    """Each prompt has a response by each model, and each response has gold."""
    records = []
    for number in range(count):
        prompt, model = divmod(number, len(models))
        record = response_item(number, cluster=f"c{prompt}", model=models[model])
        record.content["prompt"] = f"Prompt {prompt}"
        records.append(record)
    study = make_study(workspace.db, records, name=name, **settings)
    stored = items(workspace.db, name)
    with study.write() as session:
        rater = ensure_rater(session, study.id, "simulated", "gold")
        for number, item in enumerate(stored):
            gold = {("mode", ""): mode_of(number), ("helpfulness", ""): "1", ("harm", ""): "0"}
            submit(session, study, item.id, rater, gold)
    return workspace.study(name)


def run_guard(study, server, **keys):
    own = {"answer": "mode"} if keys.get("template", True) else {}
    return study.judge(file=judge_file(server, **{"name": "guard"} | own | keys))
