import pytest

from tests.studies.making import Labeller, make_study


@pytest.mark.parametrize(("module", "text"), [("agreement", "Nothing"), ("audit", "No judge")])
def test_a_new_study_is_told_what_is_missing(db, open_page, module, text):
    make_study(db)
    assert open_page(module, "study").info[0].value.startswith(text)


def test_agreement_follows_new_labels(db, open_page):
    study = make_study(db)

    def shown():
        return " ".join(
            element.proto.body for element in open_page("agreement", "study").get("html")
        )

    Labeller(study, "rater-1").label_all("A1", 1, 0)
    assert "Only one person has answered" in shown()
    Labeller(study, "rater-2").label_all("A4", 1, 0)
    assert "Alpha is -0.67" in shown()
