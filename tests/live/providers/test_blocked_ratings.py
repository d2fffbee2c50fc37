import pytest

from annotate.tasks import load_task


@pytest.mark.parametrize("task", ["response", "recovery", "clarification"])
def test_the_guidelines_say_how_to_rate_one(task):
    assert "content filter blocked" in load_task(task).guidelines
