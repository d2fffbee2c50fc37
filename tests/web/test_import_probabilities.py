"""The Import page takes a judge's probabilities from a column for each label."""

from tests.web.test_import_and_export import labelled, upload


def test_each_chosen_column_is_given_its_label(open_page):
    text = b"id,ann_1,judge,p_x,other\na,x,x,0.75,0.25\nb,y,y,0.125,0.875\n"
    page = upload(open_page("import_file"), "sure.csv", text)
    labelled(page.multiselect, "probabilities of judge").set_value(["p_x", "other"]).run()
    assert "has a probability for 'other'" in page.error[0].value.replace("\\", "")
    labelled(page.text_input, "label of other").set_value("y").run()
    assert not page.error
    assert [button for button in page.button if button.label.startswith("Import 2 items")]
