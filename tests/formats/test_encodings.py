# ruff: noqa: RUF001
import pytest

from annotate.errors import UserError
from annotate.formats.preview import describe
from tests.formats.reading import read

GERMAN = "Größe ändern für 5 €"


def table(prompt):
    return f"prompt,response\n{prompt},Fine\n"


def prompt_of(data, **options):
    return read(data, **options).items[0].content["prompt"]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("prompt", ["Plain", GERMAN])
def test_each_encoding_gives_the_same_text_and_only_a_guess_is_mentioned(prompt, encoding):
    batch = read(table(prompt).encode(encoding))
    assert batch.items[0].content["prompt"] == prompt
    mentioned = any("cp1252" in note for note in batch.notes)
    assert mentioned == (encoding == "cp1252" and prompt == GERMAN)


@pytest.mark.parametrize(
    "prompt", ["b üaWord the", "éééa", "<meta charset=windows-1252> café", "cafÃ© is mojibake"]
)
def test_valid_utf8_is_never_taken_for_something_else(prompt):
    assert prompt_of(table(prompt).encode()) == prompt


@pytest.mark.parametrize(
    ("prompt", "encoding"),
    [
        ("Как дела у вас там", "cp1251"),
        ("Proszę podać łatwy przepis na żurek", "cp1250"),
        ("请给我一个简单的食谱", "gb18030"),
        ("簡単なレシピを教えて", "cp932"),
        ("Não há ação", "cp1252"),
    ],
)
def test_one_row_in_a_windows_code_page_is_read_and_the_preview_names_it(prompt, encoding):
    plain = "".join(f"It is day {n},Thanks\n" for n in range(500))
    batch = read((table(prompt) + plain).encode(encoding))
    assert batch.items[0].content["prompt"] == prompt
    assert f"Encoding: {encoding}" in describe(batch)


def test_a_named_encoding_is_taken_over_the_detected_one():
    assert prompt_of(table(GERMAN).encode("mac_roman"), encoding="mac_roman") == GERMAN


def test_utf8_that_was_cut_inside_a_character_is_not_read_as_cp1252():
    data = (table("A café") + "It is a fine day,Thanks\n" * 500 + "Five,5 €").encode()[:-1]
    with pytest.raises(UserError, match="line 503: the text is not valid utf-8"):
        read(data)


@pytest.mark.parametrize(
    ("encoding", "message"), [("ascii", "line 2.*not valid ascii"), ("klingon", "no encoding")]
)
def test_a_named_encoding_that_does_not_fit_is_refused(encoding, message):
    with pytest.raises(UserError, match=message):
        read(table(GERMAN).encode(), encoding=encoding)
