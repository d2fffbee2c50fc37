import gc
import random
import re
import shutil
from contextlib import ExitStack, closing
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings

from annotate.cli import main
from annotate.store import Database
from annotate.studies.people.sign_in import owner_link, redeem
from tests.store.postgres import TEST_SERVER, Databases
from tests.store.quick import quick_engine
from tests.support import ROOT, SHARED_DATA

ON_BOTH_DATABASES = [ROOT / "tests" / name for name in ("store", "studies", "live", "access")]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips", action="store_true", help="Fail a test that skips, except for absent data."
    )
    parser.addoption(
        "--machine-examples",
        type=int,
        default=6,
        help="How many histories the state machine tries.",
    )


def pytest_configure():
    """Collect garbage as seldom as the `annotate` command does."""
    gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()  # The modules stay to the end, so no collection need walk them.


def pytest_report_header():
    more = " and PostgreSQL" if TEST_SERVER else " (ANNOTATE_TEST_POSTGRES=URL adds PostgreSQL)"
    return f"databases: SQLite{more}"


def pytest_generate_tests(metafunc):
    test = metafunc.definition
    if (
        TEST_SERVER
        and "database_kind" in metafunc.fixturenames
        and any(test.path.is_relative_to(folder) for folder in ON_BOTH_DATABASES)
        and not test.get_closest_marker("sqlite_only")
    ):
        metafunc.parametrize("database_kind", ["sqlite", "postgresql"])


def _lacks_its_data(item):
    return item.get_closest_marker("shared_data") and not SHARED_DATA.is_dir()


def pytest_runtest_setup(item):
    if _lacks_its_data(item):
        pytest.skip("needs the public data sets in ../shared/data")


def _refuse_skip(report, config):
    if report.skipped and config.getoption("--no-skips"):
        # An expected failure counts as a skip, and is refused too.
        reason = vars(report).pop("wasxfail", None) or report.longrepr
        report.outcome, report.longrepr = "failed", f"No test may skip here: {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = yield
    return report if _lacks_its_data(item) else _refuse_skip(report, item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _refuse_skip((yield), collector.config)


@pytest.fixture(autouse=True)
def _no_settings_from_the_environment(monkeypatch):
    for name in ("ANNOTATE_DB", "ANNOTATE_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def _seeded_by_the_tests_name(request, monkeypatch):
    """A study's secret orders its queue and shuffles its cards, so it is the same on every run.

    It is also the same on both databases. Another process, such as a server, draws its own.
    """
    seed = re.sub(r"sqlite|postgresql|[-\[\]]", "", request.node.nodeid)
    generator = random.Random(seed)
    drawn = SimpleNamespace(token_hex=lambda size: generator.randbytes(size).hex())
    monkeypatch.setattr("annotate.studies.manage.secrets", drawn)
    random.seed(seed)


@pytest.fixture(scope="session", autouse=True)
def _quick_engines():
    with patch("annotate.store.database.make_engine", quick_engine):
        yield


@pytest.fixture
def database_kind():
    """With ANNOTATE_TEST_POSTGRES set, the tests in ON_BOTH_DATABASES also get `postgresql`."""
    return "sqlite"


@pytest.fixture(scope="session")
def postgres():
    with Databases(TEST_SERVER) as databases:
        yield databases


@pytest.fixture
def empty_location(database_kind, tmp_path, postgres):
    """Where a database of this test's kind can be made."""
    if database_kind == "sqlite":
        yield str(tmp_path / "empty.db")
    else:
        with postgres.temporary(with_tables=False) as url:
            yield url


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    """A file with empty tables, which is quicker to copy than to make."""
    path = tmp_path_factory.mktemp("template") / "annotate.db"
    Database(path).close()
    return path


@pytest.fixture
def db(database_kind, tmp_path, postgres, sqlite_template, monkeypatch):
    """It is also the database that `cli` opens by default."""
    with ExitStack() as stack:
        location = tmp_path / "annotate.db"
        if database_kind == "postgresql":
            location = stack.enter_context(postgres.temporary())
            monkeypatch.setenv("ANNOTATE_DB", location)
        elif not location.exists():
            shutil.copy(sqlite_template, location)
        yield stack.enter_context(closing(Database(location)))


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run `annotate ARGS` in this process, in a folder of its own."""
    monkeypatch.chdir(tmp_path)

    def run(*args, ok=True):
        monkeypatch.setattr("sys.argv", ["annotate", *map(str, args)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_:
            main()
        output = capsys.readouterr()
        assert (not exit_.value.code) == ok, output
        return output

    return run


@pytest.fixture
def open_page(db, monkeypatch):
    """Run one page in this process, as the owner or as the holder of a sign-in token."""
    from streamlit import config
    from streamlit.components.v2.component_manager import BidiComponentManager
    from streamlit.testing.v1 import AppTest

    from annotate.web.site import Site, set_site

    # As in the server. Otherwise each run of a page ends by walking every object in the process.
    config.set_option("runner.postScriptGC", False)
    # Each new AppTest would read every installed package's metadata, looking for components.
    monkeypatch.setattr(
        BidiComponentManager, "discover_and_register_components", lambda *_, **__: None
    )

    def script(module, study):
        import streamlit as st

        from annotate.web import navigation
        from annotate.web.context import explained

        st.navigation([navigation.streamlit_page(page) for page in navigation.PAGES])
        with explained():
            navigation.run_page(
                next(p for p in navigation.PAGES if p.module == module), None, study
            )

    def run(module, study=None, token=None):
        set_site(Site(db, "http://127.0.0.1:8501"))
        token = token or redeem(db, owner_link(db))[0]
        monkeypatch.setattr("annotate.web.context.sign_in_token", lambda: token)
        page = AppTest.from_function(script, args=(module, study), default_timeout=60).run()
        assert not page.exception, page.exception[0].stack_trace
        return page

    return run
