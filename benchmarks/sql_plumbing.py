"""Each hand-written helper in annotate/store/sql, beside plain SQLAlchemy or pandas, in CPU time.

    python -m benchmarks.sql_plumbing [--items N] [--postgres URL]

The two ways take turns, and each figure is the median of its rounds. It is this process's time, so
SQLite's own work is in it and the PostgreSQL server's is not.
"""

import json
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import cache
from typing import Any
from unittest.mock import patch

import pandas as pd
from sqlalchemy import BindParameter, bindparam, insert, update
from sqlalchemy.sql import visitors
from sqlmodel import Session, col, select

from annotate.store import Database
from annotate.store.sql import prepared
from annotate.store.sql.bulk import insert_rows, json_text
from annotate.store.sql.frames import fetch_frame
from annotate.store.sql.prepared import Prepared, given
from annotate.store.tables.studies import Item, Rating
from annotate.studies.access import OpenStudy
from annotate.studies.submissions import ensure_rater
from benchmarks.databases import new_database, parser_for, print_columns
from tests.store.postgres import Databases
from tests.studies.making import Labeller, make_study

BULK_ROUNDS, LABEL_ROUNDS = 5, 41
Work = Callable[[], object]


def compare(ours: Work, plain: Work, rounds: int = BULK_ROUNDS, per: int = 1) -> str:
    seconds: dict[Work, list[float]] = {ours: [], plain: []}
    for _ in range(rounds):
        for work, taken in seconds.items():
            start = time.process_time()
            work()
            taken.append(time.process_time() - start)
    ratio = statistics.median(b / a for a, b in zip(*seconds.values(), strict=True))
    return f"{1000 * statistics.median(seconds[ours]) / per:.1f}, x{ratio:.2f}"


@cache
def _for_core(query: Prepared) -> Any:
    """SQLAlchemy lets no value of an update have the name of a column."""

    def renamed(part: Any, **_: Any) -> Any:
        is_given = isinstance(part, BindParameter) and part.required
        return bindparam(f"given_{part.key}", type_=part.type) if is_given else None

    return visitors.replacement_traverse(query._statement, {}, renamed)


def _execute(query: Prepared, session: Session, rows: list[Any]) -> Any:
    session.flush()
    connection = session.connection()
    rows = [prepared._for_driver(connection.dialect, row) for row in rows]
    for row in rows:
        if "answers" in row and isinstance(row["answers"], str):  # SQLAlchemy encodes JSON itself.
            row["answers"] = json.loads(row["answers"])
    named = [{f"given_{name}": value for name, value in row.items()} for row in rows]
    return connection.execute(_for_core(query), named) if rows else None


def _look_up_in_a_session(db: Database, query: Prepared, **values: Any) -> Any:
    with db.read() as session:
        return query.first(session, **values)


SESSIONS = [(Database, "look_up", _look_up_in_a_session)]
SQLALCHEMY = [
    *SESSIONS,
    (Prepared, "rows", lambda query, session, **row: _execute(query, session, [row]).all()),
    (Prepared, "run_each", lambda query, session, rows: _execute(query, session, list(rows))),
]


def labelling(study: OpenStudy) -> dict[str, str]:
    person = Labeller(study, "rater-1")

    def label(changes: list[Any]) -> None:
        with ExitStack() as stack:
            for change in changes:
                stack.enter_context(patch.object(*change))
            for card in person.cards():
                person.save(card, "A1", 1, 0)

    ways = {"Prepared": SQLALCHEMY, "its look_up": SESSIONS}
    each = len(person.cards())
    return {
        f"A label: {name}": compare(
            lambda: label([]), lambda way=way: label(way), LABEL_ROUNDS, each
        )
        for name, way in ways.items()
    }


def in_bulk(study: OpenStudy) -> dict[str, str]:
    with study.write() as session:
        owner = {"study_id": study.id, "rater_id": ensure_rater(session, study.id, "j", "judge").id}
        items = session.exec(select(Item.id)).all()
    names = ("item_id", "question", "part", "value")
    rows = [(item, question, "", "1") for item in items for question in study.task.by_name]

    def ours(session: Session) -> None:
        insert_rows(session, Rating, rows, *names, **owner)

    def plain(session: Session) -> None:
        named = [dict(zip(names, row, strict=True), **owner) for row in rows]
        session.connection().execute(insert(Rating), named)

    def undone(add: Callable[[Session], object]) -> None:
        with study.write() as session, session.begin_nested() as attempt:
            add(session)
            attempt.rollback()

    figures = {"Insert ratings: insert_rows": compare(lambda: undone(ours), lambda: undone(plain))}
    # An import encodes its JSON before it takes the lock, which plain SQLAlchemy cannot do.
    describe = update(Item).filter_by(id=given("item")).values(meta=given("facts"))
    facts = [{"item": item, "facts": {"domain": "Fraud", "words": item}} for item in items]
    encoded = [{**row, "facts": json_text(row["facts"])} for row in facts]
    figures["Update JSON: Prepared"] = compare(
        lambda: undone(lambda session: Prepared(describe).run_each(session, encoded)),
        lambda: undone(lambda session: session.connection().execute(describe, facts)),
    )
    with study.write() as session:
        ours(session)
    ratings = select(Rating.item_id, Rating.rater_id, Rating.part, Rating.question).add_columns(
        col(Rating.value), col(Rating.raw)
    )
    with study.read() as session:
        connection = session.connection()
        figures["Load ratings: fetch_frame"] = compare(
            lambda: fetch_frame(session, ratings), lambda: pd.read_sql(ratings, connection)
        )
    return figures


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--items", type=int, default=20_000)
    parser.add_argument("--postgres", metavar="URL", help="Use this server, and start none.")
    options = parser.parse_args()
    columns = {}
    for kind in options.database:
        with ExitStack() as stack:
            if kind == "postgresql" and options.postgres:
                url = stack.enter_context(
                    stack.enter_context(Databases(options.postgres)).temporary()
                )
                db = stack.enter_context(closing(Database(url)))
            else:
                db, _ = stack.enter_context(new_database(kind))
            study = make_study(db, options.items)
            columns[kind] = labelling(study) | in_bulk(study)
    print("Our CPU ms, and how many times that the plain way takes")
    print_columns(columns)


if __name__ == "__main__":
    main()
