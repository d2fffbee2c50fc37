import pandas as pd
import pytest
from playwright.sync_api import expect

import annotate
from tests.browser.card import Card
from tests.formats.test_rubric_files import LONGER, example


@pytest.mark.slow
def test_a_rater_ticks_criteria_and_is_sent_no_points_or_tags(server, visit, name):
    rubric = [
        {"criterion": f"Says thing {letter}", "points": points, "tags": ["secret-axis"]}
        for letter, points in zip("ABC", (4321, -1234, 679), strict=True)
    ]
    workspace = annotate.Workspace(server.db)
    workspace.add(pd.DataFrame([example(LONGER, response="Rest.", rubrics=rubric)]), name)
    study = workspace.study(name)
    card = Card(visit(server.link(study.opened, name))).on("welcome")
    card.start()
    with card.page.expect_response("**/api/claim") as claimed:
        card.page.reload()
    sent = claimed.value.text()
    assert "Says thing B" in sent
    assert not [secret for secret in ("secret-axis", "-1234", "theme:") if secret in sent]
    expect(card.on("working").root.get_by_text("Since when?")).to_be_visible()
    card.answer("12").on("finished").saved()
    score = study.metrics()["models"]["all"]["gold"]["rubric_score"]
    assert score["value"] == pytest.approx((4321 - 1234) / 5000)
