import tomllib
from pathlib import Path


def test_the_version_is_the_projects_and_needs_no_database(cli, tmp_path):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert cli("--version").out == f"intent-annotate {project['version']}\n"
    assert not list(tmp_path.iterdir())
