"""The choices that the Import page leaves to the researcher."""

from tests.web.test_import_and_export import labelled, upload


def test_how_items_were_picked_is_asked_only_of_a_partly_labelled_file(open_page):
    whole = b"id,ann_1,judge\na,x,x\nb,y,y\n"
    page = upload(open_page("import_file"), "whole.csv", whole)
    assert not [radio for radio in page.radio if "picked" in radio.label]
    page = upload(open_page("import_file"), "part.csv", whole + b"c,,y\n")
    assert labelled(page.radio, "picked").value is None
