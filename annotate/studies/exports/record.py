"""Write a release's record: the rows that the figures rest on, naming nobody.

It has no note, reason, history or clock time, no earlier text, and no text of a withdrawn item.
"""

import io
import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa
from sqlalchemy import JSON, Text, cast
from sqlmodel import Session, col, select

from annotate.formats.endings import BLOCKED
from annotate.formats.releases import (
    STUDY,
    TABLES,
    RecordedCertification,
    RecordedDecision,
    RecordedDraw,
    RecordedRater,
    RecordedStudy,
    RecordedText,
    table_path,
    without_servers,
)
from annotate.store.sql.bulk import json_text
from annotate.store.tables.people import Member
from annotate.store.tables.review import Certification, Decision, SecondLook
from annotate.store.tables.studies import (
    IS_OF_THE_STUDY,
    Item,
    ItemText,
    PastText,
    Rater,
    Rating,
    Sample,
    Submission,
)
from annotate.studies.access import stored_task
from annotate.studies.exports.contents import WITHHELD, Contents
from annotate.studies.items.browsing import StoredItem
from annotate.studies.pseudonyms import without_folders
from annotate.tasks.sentences import split_sentences

Cells = dict[str, list[Any]]
_TIMES = (
    *(("items", "origin_at"), ("items", "set_aside_at")),
    *(("submissions", "created_at"), ("second_looks", "created_at")),
)
_OF_THE_ITEM = ("key", "source_id", "model", "cluster", "purpose", "probability", "withdrawn")
_REMARKS = ("provenance", "recruitment", "pay", "notice")
_NAMES = {"stress", "model", "name", "label", "key", "cluster", "served", "fingerprints", "quoted"}
_NAMES |= {"prompt_hash", "judge_digest", "audited"}
"""The keys of a judge's details that hold names, and no prose."""


def record_files(contents: Contents) -> dict[str, bytes]:
    with contents.study.read() as session:
        recording = _Recording(contents, session)
        tables = {
            "items": recording.item_cells(),
            "submissions": recording.submission_cells(),
            "second_looks": recording.look_cells(),
        }
        study = recording.study()
    _rank([tables[table][name] for table, name in _TIMES])
    _rank([tables["submissions"]["sequence"]])
    files = {table_path(name): _parquet(name, cells) for name, cells in tables.items()}
    return {STUDY: study.model_dump_json(exclude_defaults=True).encode() + b"\n"} | files


@dataclass
class _Recording:
    contents: Contents
    session: Session

    @cached_property
    def items(self) -> list[StoredItem]:
        both = [*self.contents.items.values(), *self.contents.withdrawn]
        return sorted(both, key=lambda item: item.id)

    @cached_property
    def item_at(self) -> dict[int, int]:
        return {item.id: at for at, item in enumerate(self.items)}

    @cached_property
    def raters(self) -> list[Rater]:
        """Without the people who never answered."""
        has_answered = select(Submission.id).where(Submission.rater_id == Rater.id).exists()
        is_needed = has_answered | (col(Rater.kind) != "human") | col(Rater.excluded)
        query = select(Rater).where(Rater.study_id == self.contents.study.id, is_needed)
        return [*self.session.exec(query.order_by(col(Rater.id)))]

    @cached_property
    def rater_at(self) -> dict[int, int]:
        return {rater.id: at for at, rater in enumerate(self.raters)}

    @cached_property
    def submissions(self) -> Cells:
        own = [name for name in TABLES["submissions"] if name in Submission.model_fields]
        return self._cells(
            Submission,
            ["id", "item_id", "rater_id", *own],
            Submission.item_id == Item.id,
            Item.study_id == self.contents.study.id,
            IS_OF_THE_STUDY,
        )

    @cached_property
    def free_text(self) -> set[str]:
        return {q.name for q in self.contents.study.task.questions if not q.comparable}

    def _cells(self, table: Any, names: Sequence[str], *where: Any) -> Cells:
        """In the order of the rows' ids. JSON stays text."""
        columns = (table.__table__.columns[name] for name in names)
        wanted: Any = (cast(c, Text) if isinstance(c.type, JSON) else c for c in columns)
        query = select(*wanted).where(*where).order_by(table.id)
        rows = self.session.connection().execute(query).all()
        cells = zip(*rows, strict=True) if rows else [()] * len(names)
        return {name: [*own] for name, own in zip(names, cells, strict=True)}

    def item_cells(self) -> Cells:
        contents, items = self.contents, self.items
        made = (*_OF_THE_ITEM, "meta", "hidden", "content")
        stored = [name for name in TABLES["items"] if name not in made]
        cells = self._cells(Item, stored, Item.study_id == contents.study.id, IS_OF_THE_STUDY)
        cells |= {name: [*map(attrgetter(name), items)] for name in _OF_THE_ITEM}
        plain = {field for field, kind in contents.fields.items() if kind == "text"}
        cells["content"] = [
            None
            if item.content.keys() <= plain and None not in item.content.values()
            else json_text(item.content)
            for item in items
        ]
        cells["meta"] = [json_text(item.metadata) for item in items]
        cells["hidden"] = [json_text(item.hidden) if item.hidden else "{}" for item in items]
        for at, item in enumerate(items):
            if item.withdrawn:
                content = self._stand_in(item)
                cells["content"][at] = json_text(content)
                cells["has_text"][at] &= bool(content)
            if item.purpose != "study":
                cells["hidden"][at] = json_text(self._for_practice(item) | item.hidden)
        return cells

    def _for_practice(self, item: StoredItem) -> dict[str, Any]:
        hidden = self.session.get_one(ItemText, item.id).hidden
        expected = self._answers(hidden.get("expected", []), is_shown=not item.withdrawn)
        return {"expected": expected, "explanation": ""}

    def _stand_in(self, item: StoredItem) -> dict[str, Any]:
        """Figures read a text's length, how many sentences it has, and whether it was blocked."""
        if self.contents.dataset.hindsight.past is None:
            return {}

        def masked(value: Any) -> Any:
            if isinstance(value, dict):
                return {
                    k: v if k in ("role", "call_id", "tags") else masked(v)
                    for k, v in value.items()
                }
            if isinstance(value, list):
                return [*map(masked, value)]
            if not isinstance(value, str) or value.strip() in ("", BLOCKED):
                return value
            return "\n".join("x" * len(split_sentences(value))).ljust(len(value), "-")

        return dict(masked(item.content))

    def submission_cells(self) -> Cells:
        cells = {**self.submissions, "answers": [*self.submissions["answers"]]}
        spellings = defaultdict(list)
        query = select(Rating.item_id, Rating.rater_id).add_columns(
            col(Rating.question), col(Rating.part), col(Rating.raw)
        )
        query = query.where(col(Rating.study_id) == self.contents.study.id)
        query = query.where(col(Rating.raw).is_not(None))
        for item, rater, *spelled in self.session.connection().execute(query):
            spellings[item, rater].append(spelled)
        cells["spellings"] = ["[]"] * len(cells["id"])
        withdrawn = {item.id for item in self.contents.withdrawn}
        raters = {rater.id: (rater.kind, rater.excluded) for rater in self.raters}
        is_past_needed = self.contents.dataset.hindsight.past is not None
        for at, whose in enumerate(zip(cells["item_id"], cells["rater_id"], strict=True)):
            kind, is_excluded = raters[whose[1]]
            is_left_out = is_excluded or whose[0] in withdrawn
            if is_left_out and not is_past_needed:
                for name in ("answers", "probabilities", "votes"):
                    cells[name][at] = "[]"
                continue
            is_shown = cells["current"][at] and not is_left_out
            if whose in spellings and cells["current"][at]:
                own = sorted(spellings[whose])
                cells["spellings"][at] = json_text(own if is_shown else self._unspelled(own))
            if self.free_text and not (is_shown and kind == "judge"):
                is_undoable = kind == "gold" and not (is_left_out or cells["outdated"][at])
                answers = json.loads(cells["answers"][at])
                cells["answers"][at] = json_text(self._answers(answers, is_shown or is_undoable))
                if not is_shown:
                    cells["votes"][at] = json_text(self._answers(json.loads(cells["votes"][at])))
        return self._placed(cells)

    def _unspelled(self, spellings: list[list[Any]]) -> list[list[Any]]:
        """A judge's invalid reply may quote the item."""
        return [[*place, raw if len(raw) <= 20 else WITHHELD] for *place, raw in spellings]

    def look_cells(self) -> Cells:
        names = ["item_id", "rater_id", "action", "answers", "gold_method", "created_at"]
        cells = self._cells(SecondLook, names, SecondLook.study_id == self.contents.study.id)
        kept = [item is None or item in self.item_at for item in cells["item_id"]]
        cells = {
            n: [c for c, keep in zip(own, kept, strict=True) if keep] for n, own in cells.items()
        }
        if self.free_text:
            cells["answers"] = [json_text(self._answers(json.loads(a))) for a in cells["answers"]]
        return self._placed(cells)

    def _placed(self, cells: Cells) -> Cells:
        items, raters = cells["item_id"], cells["rater_id"]
        return cells | {
            "item": [*map(self.item_at.get, items)],
            "rater": [*map(self.rater_at.get, raters)],
        }

    def _answers(self, answers: list[list[Any]], is_shown: bool = False) -> list[Any]:
        """Free text is shown only where the ratings have it, or where gold may return to it."""
        change = self.contents.answer if is_shown else self._withheld
        return [
            [name, part, change(value) if value and name in self.free_text else value, *rest]
            for name, part, value, *rest in answers
        ]

    def _withheld(self, text: str) -> str:
        """Equal texts stay equal and others differ, since a change of wording counts as one."""
        shown = self.contents.answer(text)
        return self._stand_ins.setdefault(shown, f"[withheld {len(self._stand_ins)}]")

    @cached_property
    def _stand_ins(self) -> dict[str, str]:
        """A text that the table of ratings has stands for itself."""
        ratings = self.contents.dataset.ratings
        published = ratings.loc[ratings["question"].isin(self.free_text), "value"].dropna()
        return {text: text for text in published.unique().tolist()}

    def study(self) -> RecordedStudy:
        contents, study = self.contents, self.contents.study
        settings = study.settings.model_dump(mode="json", exclude={"consent"})
        earlier = (stored_task(self.session, study.id, n) for n in range(1, study.task_version))
        certifications = select(Certification).filter_by(study_id=study.id)
        draws = select(Sample.design).filter_by(study_id=study.id).order_by(col(Sample.id))
        columns = zip(contents.fields.items(), contents.text_columns(), strict=True)
        return RecordedStudy(
            settings=settings | {name: contents.remark(settings[name]) for name in _REMARKS},
            earlier_tasks=[
                task.model_copy(update={"guidelines": contents.withheld(task.guidelines)})
                for task in earlier
            ],
            columns=contents.published_columns,
            text_columns={field: column for (field, kind), column in columns if kind == "text"},
            raters=[*map(self._rater, self.raters)],
            decisions=self._decisions(),
            earlier_texts=self._earlier_texts(),
            draws=[*map(self._draw, self.session.exec(draws))],
            certifications=[
                RecordedCertification.model_validate(row.model_dump())
                for row in self.session.exec(certifications.order_by(col(Certification.id)))
            ],
        )

    def _rater(self, rater: Rater) -> RecordedRater:
        contents = self.contents
        details = _prose_changed(without_servers(rater.details), cache(contents.withheld))
        if served := details.get("served"):
            own = (
                served
                if contents.real_names
                else {k: without_folders(v) for k, v in served.items()}
            )
            details["served"] = own
        if (shown := contents.dataset.hindsight.shown.get(rater.name)) and shown.picked:
            details["quoted"] = sorted(shown.picked)
        return RecordedRater.model_validate(
            {
                "name": contents.rater(rater.name, rater.kind),
                "kind": rater.kind,
                "pseudonym": rater.pseudonym if contents.real_names else "",
                "excluded": rater.excluded,
                "details": details,
            }
        )

    def _decisions(self) -> list[RecordedDecision]:
        """Who decided is not published, so one by an excluded adjudicator counts as undone."""
        study_id, own = self.contents.study.id, self.submissions
        excluded = select(Member.person_id).where(
            Member.study_id == study_id, Rater.id == Member.rater_id, col(Rater.excluded)
        )
        query = select(Decision, col(Submission.person_id).in_(excluded)).where(
            Decision.study_id == study_id, Submission.id == Decision.submission_id
        )
        rows = self.session.exec(query.order_by(col(Submission.id))).all()
        places = {id_: at for at, id_ in enumerate(own["id"])} if rows else {}
        found = []
        for row, is_excluded in rows:
            if (at := places.get(row.submission_id)) is None:
                continue
            is_withdrawn = self.items[self.item_at[own["item_id"][at]]].withdrawn
            if is_withdrawn and self.contents.dataset.hindsight.past is None:
                continue
            answers = self._answers(row.answers, not (is_withdrawn or own["outdated"][at]))
            undone = row.undone or bool(is_excluded and row.kind == "card")
            fields = {"submission": at, "kind": row.kind, "answers": answers, "undone": undone}
            found.append(RecordedDecision.model_validate(fields))
        return found

    def _earlier_texts(self) -> list[RecordedText]:
        is_as_now = cast(PastText.content, Text) == cast(ItemText.content, Text)
        query = (
            select(PastText.item_id, PastText.revision, PastText.basis, is_as_now)
            .where(PastText.item_id == Item.id, ItemText.item_id == Item.id)
            .where(Item.study_id == self.contents.study.id, IS_OF_THE_STUDY)
            .order_by(col(PastText.item_id), col(PastText.revision))
        )
        return [
            RecordedText(item=self.item_at[item], revision=revision, basis=basis, is_as_now=same)
            for item, revision, basis, same in self.session.exec(query)
        ]

    def _draw(self, design: Mapping[str, Any]) -> RecordedDraw:
        def places(items: list[int]) -> list[int]:
            return [self.item_at[item] for item in items if item in self.item_at]

        def published(column: str, values: list[str]) -> tuple[str, list[str]]:
            own = (
                {column: values} if column == "model" else self.contents.passed_on({column: values})
            )
            return next(iter(own.items()), (WITHHELD, [WITHHELD]))

        where = [published(*condition) for condition in design["request"].get("where", ())]
        return RecordedDraw(
            request=design["request"] | ({"where": where} if where else {}),
            drawn=places(design["drawn"]),
            gains=[(gain, places(some)) for gain, some in design["gains"]],
            for_certify="for_certify" in design,
        )


def _prose_changed(value: Any, change: Callable[[str], str], key: str = "") -> Any:
    if key in _NAMES or (key == "panel" and isinstance(value, str)):
        return value
    if isinstance(value, dict):
        return {name: _prose_changed(inner, change, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [_prose_changed(inner, change, key) for inner in value]
    return change(value) if isinstance(value, str) else value


def _rank(columns: list[list[Any]]) -> None:
    """In place, and across the columns. Ties stay ties."""
    known = np.unique([cell for cells in columns for cell in cells if cell is not None])
    ranks = {cell: rank for rank, cell in enumerate(known.tolist())}
    for cells in columns:
        cells[:] = map(ranks.get, cells)


def _parquet(name: str, cells: Cells) -> bytes:
    import pyarrow.parquet as pq

    table = pa.table({column: pa.array(cells[column], t) for column, t in TABLES[name].items()})
    pq.write_table(table, buffer := io.BytesIO(), compression="zstd")
    return buffer.getvalue()
