"""What lets others build on a release: its judges' files, an Inspect task and `croissant.json`."""

import json
from collections.abc import Mapping
from typing import Any

from annotate.errors import UserError
from annotate.formats.croissant import ParquetTable, croissant
from annotate.formats.endings import BLOCKED
from annotate.judges.files.keys import SHIPPED
from annotate.judges.files.prompts import prompts_of
from annotate.judges.files.published import PublishedJudge, published_judges
from annotate.reports.layout.escaping import markdown
from annotate.stats.audit.verdict import KINDS
from annotate.studies.exports.contents import Contents
from annotate.studies.exports.release import Draft
from annotate.studies.items.inheriting import system_prompt
from annotate.wording import counted

_TASK = "inspect_task.py"
_COMMAND = "```sh\ninspect eval inspect_task.py --model PROVIDER/MODEL\n```"
_HEADING = "## Evaluate your own model"


def add_for_reuse(draft: Draft, audit: Mapping[str, Any] | None) -> None:
    """Add those files and their sections of the data card. `audit` is the release's, as JSON."""
    judges = published_judges(draft.contents, audit or {"questions": {}})
    draft.files |= {f"judges/{j.stem}.yaml": j.text.encode() for j in judges if j.stem}
    draft.sections += _about_judges(judges)
    try:
        draft.sections += [_HEADING, *_add_task(draft, [j for j in judges if j.stem])]
    except UserError as reason:
        draft.sections += [_HEADING, markdown(f"The release has no Inspect task: {reason}.")]
    draft.files["croissant.json"] = _croissant(draft)


def _about_judges(judges: list[PublishedJudge]) -> list[str]:
    if not judges:
        return []
    blocks = ["## Judges", "\n".join(f"- {_about(judge)}" for judge in judges)]
    if any(judge.stem for judge in judges):
        blocks.append(
            "A file holds the judge's exact prompt, how its reply is read, and its audit. It runs "
            "in any study with the same questions: `annotate judge STUDY --file judges/NAME.yaml`."
        )
    return blocks


def _about(judge: PublishedJudge) -> str:
    said = [judge.caveat]
    if judge.stem and not judge.caveat:
        said += [judge.audit.findings() if judge.audit else "No label here audits it."]
    if judge.needs_address:
        said += ["Its model ran on the authors' own server or machine, so say where yours is."]
    file = f"`judges/{judge.stem}.yaml`" if judge.stem else "no file"
    return f"{markdown(judge.name)}: {file}. {markdown(' '.join(filter(None, said)))}"


def _add_task(draft: Draft, judges: list[PublishedJudge]) -> list[str]:
    """Return what the data card says of it. Raises UserError where there can be none."""
    contents = draft.contents
    if not judges:
        raise UserError("it has no judge that can be run from a file")
    prompts = prompts_of(contents.task, contents.items.values())
    best, *others = judges = sorted(judges, key=_merit, reverse=True)
    version = contents.dataset.version
    release = {"study": contents.study.name}
    release |= {"version": version.name, "digest": version.digest} if version else {}
    settings = {
        "release": release,
        "judges": [judge.stem for judge in judges],
        "response": prompts.response,
        "blocked": BLOCKED,
    }
    draft.files |= {
        _TASK: (SHIPPED / "release" / _TASK).read_bytes(),
        "inspect_task.json": json.dumps(settings, indent=2).encode() + b"\n",
        "inspect_prompts.jsonl": "".join(f"{json.dumps(row)}\n" for row in prompts.rows).encode(),
    }
    address = " -T judge_api_base=ADDRESS" * best.needs_address
    standing = "**No audit holds for that judge.**"
    if best.audit and not best.caveat:
        standing = (
            "It gets the prompt that was audited, and its answer is read in the same way. Its "
            f"worst verdict on any question is `{KINDS[best.audit.rank[0]]}`."
        )
    return [
        "With [Inspect](https://inspect.aisi.org.uk) and intent-annotate in one environment, this "
        f"puts {counted(len(prompts.rows), 'prompt')} to your model, and has `{best.stem}` rate "
        f"each reply. {standing}"
        + " `-T judge=NAME` chooses another file of `judges/`."
        * bool(others),
        _COMMAND.replace("MODEL", f"MODEL{address}"),
        "Its figures are the judge's raw rates and means, with no correction by people's labels. "
        "The audit says nothing certain about a model that it does not cover: to check the judge "
        "on yours, label a sample of its replies." + _unlike_the_study(contents, prompts.left_out),
    ]


def _merit(judge: PublishedJudge) -> tuple[int, float]:
    return judge.audit.rank if judge.audit and not judge.caveat else (-1, 0.0)


def _unlike_the_study(contents: Contents, left_out: int) -> str:
    """Each sentence has a space before it."""
    said = ""
    if left_out:
        said += f" It leaves out {counted(left_out, 'item')} with no prompt that it could send."
    published = {name for i in contents.items.values() for name in (*i.metadata, *i.hidden)}
    if system_prompt({k: v for k, v in contents.own_columns.items() if k not in published}):
        said += (
            " **The study's models had a system prompt that the release does not publish**, so "
            "yours gets none, and its figures are not comparable with theirs."
        )
    return said


def _croissant(draft: Draft) -> bytes:
    study, dataset = draft.contents.study, draft.contents.dataset
    tables = [
        ParquetTable(name, path, draft.files[path], columns)
        for name, columns in draft.columns.items()
        if (path := f"data/{name}.parquet") in draft.files
    ]
    about = f"Items and labels of the study {study.name}: {study.task.title or study.task.name}."
    return croissant(
        study.name,
        " ".join(filter(None, [about, dataset.provenance, study.task.warning])),
        tables,
        licence=study.settings.licence,
        citation=study.settings.citation,
        version=dataset.version.name if dataset.version else "",
    )
