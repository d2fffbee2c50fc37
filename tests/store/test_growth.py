"""The database's work for a card does not follow the number of labels. It is counted, not timed."""

from contextlib import contextmanager

import pytest
from sqlalchemy import event

from annotate.store.database import WriteSession
from annotate.studies.labelling import claiming
from annotate.studies.labelling.queue import COUNT_LIMIT
from tests.store.history import WANTED, add_history
from tests.studies.making import Labeller, make_study

ROWS_READ = "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables"


@contextmanager
def counted_work():
    """PostgreSQL's rows read, or SQLite's steps in tens."""
    work = []

    def begin(session, transaction, connection):
        if connection.dialect.name == "sqlite":
            connection.connection.set_progress_handler(lambda: work.append(1), 10)
        else:
            work.append(-connection.exec_driver_sql(ROWS_READ).scalar())

    def end(session):
        connection = session.connection()
        if connection.dialect.name == "sqlite":
            connection.connection.set_progress_handler(None, 0)
        else:
            work.append(connection.exec_driver_sql(ROWS_READ).scalar())

    event.listen(WriteSession, "after_begin", begin)
    event.listen(WriteSession, "before_commit", end)
    try:
        yield work
    finally:
        event.remove(WriteSession, "after_begin", begin)
        event.remove(WriteSession, "before_commit", end)


def work_of_each_request(db, name, labelled, analysed):
    study = make_study(db, labelled + COUNT_LIMIT + 50, name=name, wanted=WANTED)
    for n in range(WANTED):
        Labeller(study, f"earlier-{n}")
    add_history(study, labelled)
    person = Labeller(study, "rater-1")
    if analysed and not db.path:
        with db.write() as session:
            session.connection().exec_driver_sql("ANALYZE")
    card = person.cards()[0]
    requests = {
        "save": lambda: person.save(card, "A1", 1, 0),
        "claim": person.claim,
        "earlier": lambda: claiming.earlier_cards(person.study),
        "answered": lambda: claiming.own_answers(person.study, "label", [card["token"]]),
    }
    found = {}
    for route, request in requests.items():
        with counted_work() as work:
            request()
        found[route] = sum(work)
    return found


@pytest.mark.slow
@pytest.mark.parametrize("analysed", [False, True], ids=["just imported", "settled"])
def test_forty_times_the_labels_cost_no_request_much_more(db, analysed):
    few = work_of_each_request(db, "few", 100, analysed)
    many = work_of_each_request(db, "many", 4000, analysed)
    assert min(few.values()) > 0
    assert {route: n for route, n in many.items() if n > 2 * few[route] + 100} == {}, few
