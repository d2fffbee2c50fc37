import pytest
from hypothesis import HealthCheck, settings

from annotate.cli import main
from annotate.store import Database
from annotate.studies.sign_in import owner_link, redeem
from tests.support import SHARED_DATA

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("shared_data") and not SHARED_DATA.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")


@pytest.fixture(autouse=True)
def _no_settings_from_the_environment(monkeypatch):
    for name in ("ANNOTATE_DB", "ANNOTATE_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def db(tmp_path):
    database = Database(tmp_path / "annotate.db")
    yield database
    database.close()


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
    from streamlit.testing.v1 import AppTest

    from annotate.web.site import Site, set_site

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
