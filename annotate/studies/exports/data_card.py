"""The README of a release, with the header that Hugging Face `datasets` reads."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import yaml
from sqlmodel import col, func, select

from annotate.reports.agreement import agreement_report
from annotate.reports.layout.document import Callout, Chapter, Section
from annotate.reports.layout.escaping import markdown, slug
from annotate.reports.methods import study_sentences
from annotate.reports.study_methods import VOTES
from annotate.stats.gold import STATUSES
from annotate.stats.gold.votes import method_for
from annotate.stats.summaries.agreement import Agreement
from annotate.store.tables.studies import IS_STUDY_ITEM, Item, Rater, Submission
from annotate.studies.exports.contents import Contents
from annotate.studies.exports.labels import certified_questions
from annotate.wording import counted

_TABLES = {
    "labelled": "Each labelled item, with any text, its gold labels and their status",
    "items": "Every item, with its text and the columns that are named below",
    "ratings": "Every answer by a person, a judge or a source of gold",
    "gold": "The gold label for each item, part and question, with its votes",
    "labels": "Every item's final label. Where its `source` is `judge`, no person gave it",
    "evidence": "Each marked sentence, with its offsets in Unicode code points",
}
_STATUSES = {
    "unanimous": "Two or more annotators, who all agreed",
    "majority": "The annotators differed, and gold is the label with the most votes",
    "adjudicated": "Decided by an adjudicator or a researcher",
    "imported": "Gold that came with an imported file",
    "single": "One annotator's answer",
    "unresolved": "No value: a tie, sources of gold that differ, or a pending adjudication",
}
_KINDS = {"human": "annotator", "judge": "judge", "gold": "source of gold"}
_HUB_LICENCES = re.compile(
    r"cc0-1\.0|cc-by(-sa|-nc|-nc-sa|-nc-nd)?-[34]\.0|cc-by-nd-4\.0|mit|apache-2\.0|bsd-[23]-clause"
    r"|[al]?gpl-3\.0|mpl-2\.0|odc-by|odbl|pddl|cdla-sharing-1\.0|cdla-permissive-[12]\.0|c-uda"
    r"|openrail|unlicense"
)
"""Licences for data that the Hugging Face Hub knows by id. It takes any other as `other`."""


def data_card(contents: Contents, rows: dict[str, int], result: Agreement, more: list[str]) -> str:
    """`more` are further blocks of Markdown, on what else the release holds."""
    study, task = contents.study, contents.study.task
    configs = [
        {"config_name": name, "data_files": f"data/{name}.parquet", "default": index == 0}
        for index, name in enumerate(rows)
    ]
    fields = {"pretty_name": study.name, **_licence_fields(study.settings.licence)}
    header = yaml.safe_dump(fields | {"configs": configs}, sort_keys=False)
    warning = task.warning or "The task gives none. Read some items before you pass them on."
    sections = [
        f"---\n{header}---",
        f"# {_text(study.name)}",
        f"**Content warning.** {_text(warning)}",
        *_version(contents),
        "## Provenance",
        _text(contents.dataset.provenance) or "The study records none.",
        "## Tables",
        _table(("Name", "Rows", "Holds"), ((n, f"{c:,}", _TABLES[n]) for n, c in rows.items())),
        '```python\nfrom datasets import load_dataset\n\nload_dataset("PATH/TO/THIS/FOLDER", '
        f'"{next(iter(rows), "items")}")\n```',
        _columns(contents),
        "Labels are text. `manifest.json` has each file's SHA-256 checksum.",
        *_task(contents),
        "## Methods",
        markdown(" ".join(study_sentences(result))),
        *_certification(contents),
        *_raters(contents),
        *_agreement(result),
        *_adjudication(contents),
        *_reproducing(contents),
        *more,
        "## Licence",
        _text(study.settings.licence) or "The study records none.",
        "## Citation",
        _verbatim(study.settings.citation) or "The study records none.",
    ]
    return "\n\n".join(sections) + "\n"


def _certification(contents: Contents) -> list[str]:
    if (final := contents.final_labels) is None:
        return []
    if not certified_questions(contents):
        return ["A certification of a judge's labels was begun, but no bound holds for them."]
    return [
        _text(final.sentence),
        "That bound is for the table `labels`. It is against the study's gold, and not against "
        "truth. The judge's labels there are no gold, and are in neither `gold` nor `labelled`.",
    ]


def _columns(contents: Contents) -> str:
    listed = _text(", ".join(contents.published_columns)) or "none"
    return f"Columns of the items besides their text, id, model and cluster: {listed}."


def _licence_fields(licence: str) -> dict[str, str]:
    """`CC BY 4.0` is `cc-by-4.0`."""
    spelled = "-".join(licence.lower().split())
    if not spelled or _HUB_LICENCES.fullmatch(spelled):
        return {"license": spelled} if spelled else {}
    name = slug(licence)
    return {"license": "other", "license_name": name if 0 < len(name) <= 60 else "custom"}


def _task(contents: Contents) -> list[str]:
    study = contents.study
    with study.read() as session:
        versions = session.exec(
            select(Submission.task_version, func.count())
            .join(Rater, col(Rater.id) == Submission.rater_id)
            .join(Item, col(Item.id) == Submission.item_id)
            .where(Submission.study_id == study.id, col(Submission.current))
            # An imported rating was not given under these guidelines.
            .where(col(Submission.seconds).is_not(None), ~col(Submission.skipped))
            .where(Rater.kind == "human", ~col(Rater.excluded), IS_STUDY_ITEM)
            .group_by(col(Submission.task_version))
            .order_by(col(Submission.task_version))
        ).all()
    used = "; ".join(f"{count:,} under version {version}" for version, count in versions)
    questions = (
        (q.name, q.text, q.level if q.options else q.type, ", ".join(map(q.describe, q.values)))
        for q in study.task.questions
    )
    return [
        "## Task",
        f"{_text(study.task.title or study.task.name)}. `task.yaml` holds the questions and the "
        f"guidelines, at version {study.task_version}."
        + (f" Answers given on the labelling card: {used}." if used else ""),
        _table(("Question", "Wording", "Level", "Values"), questions),
    ]


def _raters(contents: Contents) -> list[str]:
    ratings, study = contents.dataset.ratings, contents.study
    if ratings.empty:
        return []
    with study.read() as session:
        raters = session.exec(select(Rater).filter_by(study_id=study.id)).all()
    rows = (
        (rater, _KINDS[str(kind)], f"{own['item'].nunique():,}", f"{own['value'].count():,}")
        for (kind, rater), own in ratings.groupby(["kind", "rater"])
    )
    people = ratings.loc[ratings["kind"] == "human", "rater"].nunique()
    disguised = 0 if contents.real_names else people
    notes = [f"Pseudonyms stand for the names of {counted(disguised, 'annotator')}."] * bool(
        disguised
    )
    if excluded := sum(rater.excluded and rater.kind != "human" for rater in raters):
        notes.append(f"Judges or sources of gold excluded, with all their ratings: {excluded}.")
    return ["## Raters", *notes, _table(("Rater", "Kind", "Items", "Valid ratings"), rows)]


def _agreement(result: Agreement) -> Iterator[str]:
    """The Agreement report's own main tables, so that no figure can differ from it."""
    if result.dataset.ratings.empty:
        return
    yield "## Agreement"
    yield "Brackets hold 95% intervals."
    for chapter in agreement_report(result).chapters:
        # A callout advises the researcher, and a card is for those who use the data.
        main = [
            Section(one.title, [block for block in one.blocks if not isinstance(block, Callout)])
            for one in chapter.sections
            if not one.detail
        ]
        if main:
            yield Chapter(chapter.title, main).markdown(depth=3)


def _adjudication(contents: Contents) -> list[str]:
    counts = contents.gold["status"].value_counts()
    if counts.empty:
        return []
    meanings = _STATUSES | {"estimated": _estimated(contents)}
    rows = ((name, f"{counts[name]:,}", meanings[name]) for name in STATUSES if name in counts)
    notes = []
    if (contents.dataset.ratings["kind"] == "judge").any():
        notes.append("No judge's answer goes into gold.")
    free_text = [q.name for q in contents.study.task.questions if q.unit is None]
    if written := int(contents.gold["question"].isin(free_text).sum()):
        notes.append(f"These counts include {counted(written, 'free-text answer')}.")
    if waiting := len(contents.dataset.referred):
        notes.append(f"Answers that were sent to adjudication, and still wait there: {waiting:,}.")
    if partly := int(contents.gold["tied"].notna().sum()):
        notes.append(f"Unresolved sets whose other entries are settled, in `agreed`: {partly:,}.")
    if "unresolved" in counts:
        notes.append("A tie is never broken silently: it stays unresolved until it is adjudicated.")
    return ["## Gold", *notes, _table(("Status", "Labels", "Meaning"), rows)]


def _estimated(contents: Contents) -> str:
    """A question whose scale does not allow the study's method takes the next best."""
    gold, task, chosen = contents.gold, contents.study.task, contents.dataset.gold_method
    questions = defaultdict(list)
    for name in gold.loc[gold["status"] == "estimated", "question"].unique():
        questions[VOTES[method_for(task.by_name[name], chosen)]].append(name)
    ways = [way + f" ({', '.join(own)})" * (len(questions) > 1) for way, own in questions.items()]
    return f"The annotators differed, and gold is {' or '.join(ways)}"


def _version(contents: Contents) -> list[str]:
    if (version := contents.study.version) is None:
        return []
    return [f"This is the frozen version **{_text(version.name)}**, digest `{version.digest}`."]


def _reproducing(contents: Contents) -> list[str]:
    blocks = [
        "## Results",
        "`results/` has the headline figures as JSON, each report as Markdown, and each of its "
        "tables as CSV. With intent-annotate, the first command checks the checksums and computes "
        "them again, and the second starts a study that has the same gold and figures.",
        "```sh\nannotate reproduce PATH/TO/THIS/FOLDER\n"
        "annotate import PATH/TO/THIS/FOLDER --study NAME\n```",
        "Both read `record/`: the settings, how each item came to be labelled, the order of the "
        "answers, the decisions on gold and what stood before them. It has no note, no clock "
        "time, no earlier text of an item, and no text of a withdrawn one.",
    ]
    hindsight = contents.dataset.hindsight
    if hindsight.past and (hindsight.excluded or contents.withdrawn):
        blocks[-1] += (
            " It has the labels of excluded raters and of withdrawn items, since a judge is "
            "scored on the labels as they stood before anyone saw its answers."
        )
    blocks += [
        f"`{groups.name}` stands for a column that is not published, with a number for each of "
        "its groups. The labels are uneven over them, which bears on the corrected rates."
        for groups in contents.numbered.values()
    ]
    return blocks


def _verbatim(text: str) -> str:
    """A code block, whose fence nothing inside can close."""
    text = text.strip()
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 3)
    return text and f"{fence}{'bibtex' if text.startswith('@') else 'text'}\n{text}\n{fence}"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(_text(str(cell)) for cell in row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]) if lines[1:] else "None."


def _text(text: str) -> str:
    """One line of Markdown that shows `text` as it is."""
    return re.sub(r"[\\`*\[\]<>|$&~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
