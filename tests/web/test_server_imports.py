"""The process that serves labelling stays light."""

import subprocess
import sys

import pytest


@pytest.mark.slow
def test_serving_with_the_demo_and_every_page_loads_no_model_library(tmp_path):
    script = """
import sys, annotate.cli.serve
from annotate.web import navigation

workspace = annotate.connect("demo.db")
workspace.add_demo(), workspace.owner_link(), workspace.worker
navigation.load_pages()
heavy = {"litellm", "torch"} & set(sys.modules)
assert not heavy, heavy
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path)
