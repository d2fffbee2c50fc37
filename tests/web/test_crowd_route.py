import re

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from annotate.studies.crowds.links import crowd_url
from annotate.studies.progress import list_members
from annotate.web.routes.crowd import ROUTES
from annotate.web.site import Site, set_site
from tests.studies.crowding import crowd_link
from tests.studies.making import make_study


@pytest.fixture
def browser(db):
    set_site(Site(db))
    return lambda: TestClient(Starlette(routes=ROUTES), follow_redirects=False)


def start(client, url, **typed):
    ticket = re.search(r'name="ticket" value="(.+?)"', client.get(url).text)[1]
    return client.post(url, data={"ticket": ticket, **typed})


def test_opening_the_link_takes_no_place_until_start_is_pressed(db, browser):
    study = make_study(db)
    url = f"/join?token={crowd_link(study, 1)}&prolific_pid=p1"
    own = browser()
    assert own.get(url).status_code == 200
    assert list_members(study) == []
    assert "HttpOnly" in start(own, url, id="someone-else").headers["set-cookie"]
    assert [member.participant for member in list_members(study)] == ["p1"]
    assert own.get(url).headers["location"] == "/?study=study"
    for refused in (browser().get(url), browser().post(url)):
        assert (refused.status_code, "set-cookie" in refused.headers) == (403, False)
    assert "is full" in browser().get(url.replace("pid=p1", "pid=p2")).text


def test_unfilled_placeholders_ask_for_an_id_and_a_bad_one_is_asked_again(db, browser):
    study = make_study(db)
    url = crowd_url("", crowd_link(study))
    for typed in ("", "two words", "<script>", "a\0b"):
        reply = start(browser(), url, id=typed)
        assert (reply.status_code, "Type your participant id" in reply.text) == (400, True)
    assert start(browser(), url, id=" worker-7 ").status_code == 303
    assert [member.participant for member in list_members(study)] == ["worker-7"]
    assert browser().get("/join").status_code == 403
