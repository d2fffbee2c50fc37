"""The choices that the Import page leaves to the researcher."""

from tests.web.test_import_and_export import labelled, upload


def test_how_items_were_picked_is_asked_only_of_a_partly_labelled_file(open_page):
    whole = b"id,ann_1,judge\na,x,x\nb,y,y\n"
    page = upload(open_page("import_file"), "whole.csv", whole)
    assert not [radio for radio in page.radio if "picked" in radio.label]
    page = upload(open_page("import_file"), "part.csv", whole + b"c,,y\n")
    assert labelled(page.radio, "picked").value is None


def imports(page):
    return [button.label for button in page.button if button.label.startswith("Import")]


def test_the_page_starts_from_the_proposal(open_page):
    page = upload(open_page("import_file"), "names.csv", b"id,Maria,Jonas\n1,x,x\n2,y,y\n3,x,x\n")
    assert labelled(page.multiselect, "People").value == ["Maria", "Jonas"]
    sheet = b"id,rater,mode,helpfulness,harm\nr1,ann,A2,3,0\nr1,bo,A2,2,0\n"
    page = upload(open_page("import_file"), "sheet.csv", sheet)
    assert imports(page) == ["Import 1 item and 6 ratings"]


def test_repeated_answers_and_a_column_of_probabilities_are_asked_about(open_page):
    text = b"item,rater,value,probability\n1,a,x,0.5\n1,b,x,0.5\n1,b,y,0.5\n"
    page = upload(open_page("import_file"), "again.csv", text)
    assert imports(page) == []
    labelled(page.radio, "probability").set_value("probability").run()
    labelled(page.radio, "repeated answers").set_value("last").run()
    assert imports(page) == ["Import 1 item and 2 ratings"]
