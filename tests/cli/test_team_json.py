"""The commands about people and upkeep print JSON, and ignore no option."""

import json
from pathlib import Path

import pytest

import annotate

CROWD = ("crowd", "pilot", "--participants", 2, "--items", 1, "--code", "DONE")


@pytest.fixture
def printed(db, cli):
    Path("items.csv").write_text("id,prompt,response\na,Why?,No.\n")
    cli("import", "items.csv", "--study", "pilot", "--task", "response")
    return lambda *words: json.loads(cli(*words, "--json").out)


def test_access_is_given_and_ended(printed, monkeypatch):
    monkeypatch.setenv("ANNOTATE_BASE_URL", "https://label.example")
    invited = printed("invite", "first", "--study", "pilot")
    assert invited["name"] == "first"
    assert invited["link"].startswith("https://label.example/signin?token=")
    own = printed("owner", "--base-url", "https://other.example")
    assert own["link"].startswith("https://other.example/signin?token=")

    revoked = printed("revoke", "first", "--study", "pilot")
    assert revoked == {"name": "first", "study": "pilot", "everywhere": False}
    assert not printed("people", "pilot")["people"][0]["can_sign_in"]
    erased = printed("erase", "first", "--study", "pilot", "--yes")
    assert (erased["pseudonym"], erased["scrubbed"]) == ("person-1", True)


def test_a_crowd_link_is_opened_replaced_and_closed(printed, monkeypatch):
    monkeypatch.setenv("ANNOTATE_BASE_URL", "https://label.example")
    opened = printed(*CROWD, "--contact", "Message us.")
    assert opened["plain_link"].startswith("https://label.example/join?token=")
    assert opened["link"].startswith(opened["plain_link"] + "&PROLIFIC_PID=")
    assert printed("crowd", "pilot", "--replace")["link"] != opened["link"]
    (before,) = printed("crowd", "pilot")["crowds"]
    (after,) = printed("crowd", "pilot", "--close")["crowds"]
    assert after["completion_code"] == "DONE"
    assert after["expires_at"] < before["expires_at"]


def test_settings_and_payment(printed):
    assert printed("configure", "pilot", "wanted=3")["wanted"] == 3
    printed("invite", "first", "--study", "pilot")
    assert printed("payment", "pilot", "--out", "pay.csv")["people"][0]["name"] == "first"
    assert "first" in Path("pay.csv").read_text()


def test_a_backup_is_made_and_restored(printed):
    made = printed("backup", "copy.db")
    assert made == {"path": "copy.db", "contents": "1 study (items: 1, ratings: 0)"}
    restored = printed("restore", "copy.db", "--db", "new.db")
    assert restored == {"contents": made["contents"], "links_kept": False}
    with annotate.connect("new.db") as workspace:
        assert workspace.studies() == ["pilot"]


def test_an_option_without_effect_is_not_passed_over(printed, cli):
    assert "--reason does not apply" in cli("people", "pilot", "--reason", "Why", ok=False).err
    closing = cli("crowd", "pilot", "--close", "--base-url", "https://label.example", ok=False)
    assert "--base-url does not apply" in closing.err
    printed("configure", "pilot", "consent=Our own page.")
    assert "--contact was not used" in cli(*CROWD, "--contact", "Message us.").err
    assert printed("configure", "pilot")["consent"] == "Our own page."
