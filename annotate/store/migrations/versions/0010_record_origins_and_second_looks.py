"""Record how items came to be labelled, and what was changed with a judge's answers in view.

The history and the submissions' times give both, for what has happened so far. Two kinds of answer
that earlier releases counted by mistake are taken out: an excluded adjudicator's, and practice.
"""

import secrets
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

Row = Any
Change = tuple[float, str, int | None]
"""When, the action, and for a file its place among the imports."""
ITEM_EVENTS = {
    "Withdrawn": "withdraw",
    "Assigned": "ask_more",
    "Reopened for ": "ask_more",
    "Reopened afresh": "set_aside",
}


def upgrade() -> None:
    op.add_column("item", sa.Column("origin", sa.String(), server_default="", nullable=False))
    op.add_column("item", sa.Column("origin_at", sa.Float(), nullable=True))
    op.create_table(
        "second_look",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=True),
        sa.Column("rater_id", sa.Integer(), nullable=False),
        sa.Column("action", sa.String(), nullable=False),
        sa.Column("answers", sa.JSON(), nullable=False),
        sa.Column("gold_method", sa.String(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.ForeignKeyConstraint(["item_id"], ["item.id"], name=op.f("fk_second_look_item_id")),
        sa.ForeignKeyConstraint(["rater_id"], ["rater.id"], name=op.f("fk_second_look_rater_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_second_look_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_second_look")),
    )
    op.create_index("ix_second_look_study_id", "second_look", ["study_id"])
    tables = sa.MetaData()
    tables.reflect(op.get_bind())
    for study in op.get_bind().execute(tables.tables["study"].select()).all():
        past = _Past(tables.tables, study)
        past.record_origins()
        past.record_looks()
        past.record_exclusions()
        past.drop_excluded_decisions()
        past.drop_practice_answers()


class _Past:
    """One study's history."""

    def __init__(self, tables: Any, study: Row) -> None:
        self.tables, self.study = tables, study
        self.raters = {row.id: row for row in self._rows("rater")}
        self.events = sorted(self._rows("event"), key=lambda row: row.id)
        self.decisions = {row.submission_id: row for row in self._rows("decision")}
        self.imports = sorted(e.created_at for e in self.events if e.action == "import")
        self.answers: dict[int, list[Row]] = defaultdict(list)
        names = "id item_id rater_id person_id uid sequence current skipped outdated answers"
        rows = self._rows("submission", *names.split(), "created_at", "task_version")
        for row in sorted(rows, key=lambda row: (row.sequence, row.id)):
            self.answers[row.item_id].append(row)
        self.items = {row.id: row for row in self._rows("item", "id", "key", "text_revision")}
        self.said: dict[int, list[tuple[float, str]]] = defaultdict(list)
        for event in self.events:
            if event.action == "item" and event.item_id in self.items:
                text = event.text.removeprefix(f"{self.items[event.item_id].key}: ")
                self.said[event.item_id].append((event.created_at, text.partition(". Reason:")[0]))

    def record_origins(self) -> None:
        found = []
        for item in self.items:
            labels = [row for row in self.answers[item] if self._is_label(row)]
            first = min(labels, key=lambda row: row.created_at, default=None)
            origin, since = "", None
            for at, text in self.said[item]:
                if first is not None and at > first.created_at:
                    break
                if text == "Assigned" and not origin:
                    origin, since = "assigned", at
                elif text in ("No longer assigned", "Withdrawn"):
                    origin, since = "", None
            if first is not None and not origin:
                if first.id in self.decisions:
                    origin, since = "gold", first.created_at
                elif first.person_id is None:
                    origin, since = "imported", first.created_at
            if origin:
                found.append({"own": item, "origin": origin, "origin_at": since})
        if found:
            table = self.tables["item"]
            op.get_bind().execute(table.update().where(table.c.id == sa.bindparam("own")), found)

    def record_looks(self) -> None:
        looks = []
        for item, answers in self.answers.items():
            for at, action, file in sorted(set(self._changes(item)), key=lambda c: c[:2]):
                earlier = (row for row in answers if row.created_at < at)
                # What one file brought came together, whichever rater was written first.
                stood = {r.rater_id: r for r in earlier if file is None or self._file(r) != file}
                kinds = {self.raters[rater].kind for rater, row in stood.items() if row.answers}
                if "judge" in kinds and (len(kinds) > 1 or action == "decide"):
                    looks += [self._look(r, action, at, item, stood[r].answers) for r in stood]
        self._add("second_look", looks)

    def _changes(self, item: int) -> Iterator[Change]:
        for at, text in self.said[item]:
            for start, action in ITEM_EVENTS.items():
                if text.startswith(start):
                    yield at, action, None
            if text.endswith("are set aside") or "and the ratings of revision" in text:
                yield at, "set_aside", None
        before: dict[int, dict[tuple[str, str], str]] = {}
        for row in self.answers[item]:
            rater, decision = self.raters[row.rater_id], self.decisions.get(row.id)
            now = {(question, part): value for question, part, value in row.answers}
            if decision is not None and decision.kind in ("researcher", "undo"):
                sent = any(value is None for *_, value in decision.answers)
                yield row.created_at, "refer" if sent else "decide", None
            elif rater.kind != "judge" and (file := self._file(row)) is not None:
                changed = any(now.get(at) != was for at, was in before.get(rater.id, {}).items())
                action = "replace" if changed else "ask_more"
                yield row.created_at, "import_gold" if rater.kind == "gold" else action, file
            before[rater.id] = now

    def record_exclusions(self) -> None:
        first: dict[int, float] = {}
        for row in (row for rows in self.answers.values() for row in rows):
            first[row.rater_id] = min(row.created_at, first.get(row.rater_id, row.created_at))
        judges = {rater for rater in first if self.raters[rater].kind == "judge"}
        looks: list[dict[str, Any]] = []
        excluded: set[int] = set()
        for event in self.events:
            if event.action != "exclusion" or event.rater_id in judges or not event.rater_id:
                continue
            if seen := {judge for judge in judges if first[judge] < event.created_at}:
                looks += [self._look(r, "team", event.created_at) for r in seen | excluded]
            excluded ^= {event.rater_id}
        self._add("second_look", looks)

    def drop_excluded_decisions(self) -> None:
        """Release 0.1.0 left them in the gold."""
        excluded = {m.person_id for m in self._rows("member") if self.raters[m.rater_id].excluded}
        author = next((r.id for r in self.raters.values() if r.name == "adjudication"), None)
        for answers in self.answers.values() if excluded else ():
            record = [row for row in answers if row.rater_id == author and not row.outdated]
            current = next((row for row in record if row.current), None)
            standing = self._standing(record, excluded)
            if current is not None and standing != _by_place(current.answers):
                rows = [[*place, value] for place, value in standing.items()]
                added = self._replace(current, rows, None, "Its adjudicator was excluded")
                restated = {"kind": "restated", "answers": [], "undone": False}
                self._add("decision", [{"submission_id": added, **restated}])

    def _standing(self, record: list[Row], excluded: set[int]) -> dict[tuple[str, str], Any]:
        standing: dict[tuple[str, str], Any] = {}
        before: dict[tuple[str, str], Any] = {}
        for row in record:
            held, decision = _by_place(row.answers), self.decisions.get(row.id)
            if decision is None:
                decided = {at: value for at, value in held.items() if before.get(at, "") != value}
                dropped, by_card, undone = before.keys() - held.keys(), True, False
            else:
                decided, dropped = _by_place(decision.answers), set()
                by_card, undone = decision.kind == "card", decision.undone
            if not undone and not (by_card and row.person_id in excluded):
                standing = {at: v for at, v in standing.items() if at not in dropped} | decided
            before = held
        return standing

    def drop_practice_answers(self) -> None:
        """They became ratings when their item went back to the study."""
        by_key = {item.key: item.id for item in self.items.values()}
        since: dict[int, float] = {}
        for event in (event for event in self.events if event.action == "practice"):
            key, _, rest = event.text.partition(": a ")
            if (item := by_key.get(key)) is None:
                continue
            if rest != "study item again":
                since.setdefault(item, event.created_at)
                continue
            start, answers = since.pop(item, event.created_at), self.answers[item]
            for row in (row for row in answers if row.current and self._is_label(row)):
                times = [other.created_at for other in answers if other.rater_id == row.rater_id]
                practised = start < min(times) and max(times) < event.created_at
                if practised and row.person_id and self.raters[row.rater_id].kind == "human":
                    self._replace(row, [], row.person_id, "")

    def _replace(self, old: Row, answers: list[list[Any]], person: int | None, why: str) -> int:
        submission, rating, run = self.tables["submission"], self.tables["rating"], op.get_bind()
        owner = {"study_id": self.study.id, "item_id": old.item_id, "rater_id": old.rater_id}
        run.execute(submission.update().filter_by(id=old.id).values(current=False))
        run.execute(rating.delete().filter_by(**owner))
        self._add("rating", [owner | {"question": q, "part": p, "value": v} for q, p, v in answers])
        new = submission.insert().values(
            **owner,
            **dict.fromkeys(("counts", "skipped", "flagged", "handled"), False),
            **dict.fromkeys(("note", "failure", "raw"), ""),
            person_id=person,
            uid=secrets.token_hex(8),
            sequence=old.sequence + 1,
            current=True,
            task_version=old.task_version,
            text_revision=self.items[old.item_id].text_revision,
            answers=answers,
            rationale=why,
            created_at=time.time(),
        )
        return int(run.execute(new.returning(submission.c.id)).scalar_one())

    def _is_label(self, row: Row) -> bool:
        return self.raters[row.rater_id].kind != "judge" and not row.skipped

    def _file(self, row: Row) -> int | None:
        """Which import brought this answer. Each wrote its line of the history last."""
        by_run = self.raters[row.rater_id].details and row.uid != "import"
        if row.person_id is not None or row.uid == "kept" or row.id in self.decisions or by_run:
            return None
        return bisect_left(self.imports, row.created_at)

    def _look(
        self, rater: int, action: str, at: float, item: int | None = None, answers: Any = ()
    ) -> dict[str, Any]:
        method = "" if item else self.study.settings.get("gold_method", "majority")
        own = {"item_id": item, "rater_id": rater, "answers": list(answers)}
        return own | {"action": action, "gold_method": method, "created_at": at}

    def _rows(self, name: str, *columns: str) -> list[Row]:
        table = self.tables[name]
        query = sa.select(*(table.c[column] for column in columns or table.c.keys()))
        return list(op.get_bind().execute(query.where(table.c.study_id == self.study.id)))

    def _add(self, name: str, rows: list[dict[str, Any]]) -> None:
        if rows:
            own = [row | {"study_id": self.study.id} for row in rows]
            op.get_bind().execute(self.tables[name].insert(), own)


def _by_place(answers: list[list[Any]]) -> dict[tuple[str, str], Any]:
    return {(question, part): value for question, part, value in answers}
