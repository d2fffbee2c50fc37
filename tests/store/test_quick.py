from annotate.store.engines import database_url, make_engine

FULL = 2


def test_outside_the_tests_a_commit_waits_for_the_disk(tmp_path):
    engine = make_engine(database_url(tmp_path / "annotate.db"), writing=True)
    with engine.connect() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar_one() == FULL
    engine.dispose()
