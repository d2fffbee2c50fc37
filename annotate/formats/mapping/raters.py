"""Who gave a file's labels: their names, whether they are people, and a judge's reasons."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from annotate.errors import UserError
from annotate.formats.choices import ChoiceError
from annotate.formats.names import snake, squash
from annotate.formats.records import Columns
from annotate.formats.table import Table
from annotate.options import option
from annotate.tasks import Task
from annotate.tasks.loading import tasks_known_by_answers
from annotate.wording import listing

EVERYONE = ""
"""The key in `Columns.kinds` for each rater who is not named there."""
RATIONALE = "rationale"
_MODEL_NAME = re.compile(
    r"gpt|claude|gemini|gemma|llama|mistral|mixtral|qwen|deepseek|sonnet|haiku|classifier"
    r"|(?<![a-z])(llms?|grok|opus)(?![a-z])|guard(?![a-z])|grader$|^o[134]\b"
    r"|^(auto_?|ai_?|model_?)?judge$|^model$",
    re.IGNORECASE,
)
_ACCOUNT = re.compile(r".*@.*|[A-Z0-9]{12,}")
"""An address, or a crowd worker's id, which may spell anything."""
_PERSON_NAME = re.compile(r"annotat|rater|human|coder|worker|reviewer|expert|^ann_?\d")
_RATER_FIRST = re.compile(r"(?P<rater>.+)[_. ](?P<question>[^\W\d_]{3,})")
_QUESTION_FIRST = re.compile(r"(?P<question>[^\W\d_]{3,})[_. ](?P<rater>.+)")
REASONS = ("rationale", "reason", "reasons", "reasoning", "explanation", "justification")


def is_models_name(name: str) -> bool:
    return bool(_MODEL_NAME.search(name)) and not _ACCOUNT.fullmatch(name)


def is_raters_name(name: str) -> bool:
    return bool(_PERSON_NAME.search(name.lower()) or is_models_name(name))


def renamed(labels: pd.DataFrame, name: str) -> pd.DataFrame:
    """`name` replaces the name of the file's one person, or goes before each of several.

    In a file without people it does so for the judges.
    """
    kinds = set(labels["kind"].unique())
    own = labels["kind"] == next((k for k in ("human", "judge") if k in kinds), "gold")
    names = labels["rater"][own]
    new = name if names.nunique() <= 1 else f"{name}/" + names
    return labels.assign(rater=labels["rater"].mask(own, new))


def with_kinds(labels: pd.DataFrame, kinds: dict[str, str]) -> pd.DataFrame:
    if not kinds:
        return labels
    said = {rater: kinds.get(rater, kinds.get(EVERYONE)) for rater in labels["rater"].unique()}
    return labels.assign(kind=labels["rater"].map(said).fillna(labels["kind"]).astype("str"))


def check_kinds(labels: pd.DataFrame, kinds: dict[str, str]) -> None:
    raters = list(labels["rater"].unique()) if kinds else []
    if unknown := [name for name in kinds if name != EVERYONE and name not in raters]:
        raise UserError(
            f"{option('kind')} names {unknown[0]!r}, and the file's raters are {listing(raters)}."
        )


def check_case(
    uses: Mapping[str, int], known: Collection[str], rename: Mapping[str, str], noun: str
) -> None:
    """`uses` counts the file's names, after `rename`; `known` are those of its study."""
    spellings: dict[str, list[str]] = defaultdict(list)
    for name in dict.fromkeys([*sorted(known), *sorted(uses, key=lambda n: (-uses[n], n))]):
        spellings[name.casefold()].append(name)
    merged = {
        name: first
        for first, *others in spellings.values()
        for name in others
        if name not in known and name not in rename.values() and rename.get(first) != first
    }
    if merged:
        old, new = next(iter(merged.items()))
        raise ChoiceError(
            f"the {noun}s {old!r} and {new!r} differ only in case. If they are one, give "
            f"{option('rename', f'{old}={new}')}, and if they are two, "
            f"{option('rename', f'{old}={old}')}.",
            rename=merged,
        )


def detail_column(table: Table, columns: Columns, detail: str, names: Sequence[str]) -> str | None:
    """The column that the user named for a `detail` of the rater who goes by `names`."""
    for field in (*(f"{detail}.{name}" for name in names), detail):
        if field in columns.fields:
            return table.require(columns.fields[field]) if columns.fields[field] else None
    return None


def rationale_column(table: Table, columns: Columns, names: Sequence[str]) -> str | None:
    """The column of reasons of the judge that goes by `names`: as named, or `JUDGE_reason`."""
    if {RATIONALE, *(f"{RATIONALE}.{name}" for name in names)} & columns.fields.keys():
        return detail_column(table, columns, RATIONALE, names)
    return table.find(*(f"{name}_{word}" for name in names for word in REASONS))


def check_details(columns: Columns, detail: str, judges: Sequence[Sequence[str]]) -> None:
    """`judges` has the names of each judge's column: its own, and the judge's."""
    known = {name for names in judges for name in names}
    for field in columns.fields:
        if field.startswith(f"{detail}.") and field.partition(".")[2] not in known:
            there = f"The judges are {listing(sorted(known))}" if known else "The file has none"
            raise UserError(f"{field!r} names no judge. {there}.")
    if columns.fields.get(detail) and len(raters := {names[-1] for names in judges}) > 1:
        raise UserError(
            f"there are several judges. Say whose {detail} this is: "
            f"{option('field', f'{detail}.{min(raters)}=COLUMN')}."
        )


def split_names(names: Sequence[str], task: Task | None, columns: Columns) -> list[tuple[str, str]]:
    """The rater and the question of each column of labels, as in `gpt4_harm`."""
    whole = [(name, "") for name in names]
    if columns.question or (task and len(task.questions) == 1):
        return whole
    lists = [re.fullmatch(r"(.+)\.\*\.(.+)", name) for name in names]
    if len({match[2] for match in lists if match}) > 1 and all(lists):
        return [(match[1], match[2]) for match in lists if match]
    if task:
        return [_split_name(name, list(task.by_name)) for name in names]
    for builtin in tasks_known_by_answers():
        split = [_split_name(name, list(builtin.by_name)) for name in names]
        if len({question for _, question in split} - {""}) > 1:
            return split
    if columns.rater and len(names) > 1:
        own = re.compile(rf"^{re.escape(columns.rater)}[\W_]+", re.IGNORECASE)
        return [(columns.rater, own.sub("", name)) for name in names]
    return _as_grid(names) or whole


def _split_name(column: str, questions: list[str]) -> tuple[str, str]:
    words = f"_{snake(column).replace('.', '_')}_"
    for question in sorted(questions, key=len, reverse=True):
        if f"_{snake(question)}_" in words:
            return words.replace(f"_{snake(question)}_", "_", 1).strip("_"), question
    return column, ""


def _as_grid(names: Sequence[str]) -> list[tuple[str, str]] | None:
    """As in `rater1_tone`, `rater1_pace`, `gpt_tone`, `gpt_pace`: each rater on each question."""
    for pattern in (_RATER_FIRST, _QUESTION_FIRST):
        found = [pattern.fullmatch(name) for name in names]
        split = [(match["rater"], match["question"]) for match in found if match]
        raters, questions = ({pair[side] for pair in split} for side in (0, 1))
        is_whole = len(split) == len(raters) * len(questions) == len(names)
        by_people = any(_PERSON_NAME.search(squash(rater)) for rater in raters)
        asked = not any(map(is_raters_name, questions))
        if is_whole and min(len(raters), len(questions)) > 1 and by_people and asked:
            return split
    return None
