"""Which encoding a text file has."""

import codecs
import io
import re

from annotate.errors import UserError
from annotate.formats.files.archives import CHUNK_BYTES

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_UTF8_CHARACTER = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|[\xe0-\xf4][\x80-\xbf]{2}")
_FOREIGN_WORD = re.compile(rb"[\x80-\xff]{5}")
_REMEDY = "Save it as UTF-8, or name its encoding with --encoding"


class EncodingError(UserError):
    """Naming the right encoding may help."""


def find_encoding(data: bytes, given: str | None = None) -> tuple[str, list[str]]:
    """An encoding that reads all of `data`, and a warning if it is a guess."""
    if encoding := given or _evident_encoding(data):
        if (line := _first_bad_line(data, encoding)) is not None:
            raise EncodingError(f"line {line}: the text is not valid {encoding}. {_REMEDY}.")
        return encoding, []
    if (line := _first_bad_line(data, "utf-8")) is None:
        return "utf-8", []
    if _FOREIGN_WORD.search(data) or _first_bad_line(data, "cp1252") is not None:
        raise EncodingError(f"line {line}: the text is not UTF-8. {_REMEDY}{_suggestion(data)}.")
    if _UTF8_CHARACTER.search(data):
        raise EncodingError(f"line {line}: this line is not UTF-8, though others are. {_REMEDY}.")
    return "cp1252", [
        "The file is not UTF-8, and was read as Western European text (cp1252). "
        "If accents look wrong, name its encoding with --encoding."
    ]


def open_text(data: bytes, encoding: str) -> io.TextIOWrapper:
    """A stream, since one string of a whole file can take four times its size."""
    text = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
    if text.read(1) != "\ufeff":
        text.seek(0)
    return text


def _evident_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    if re.match(rb"(?:[^\0]\0){4}", data):
        return "utf-16-le"
    return "utf-16-be" if re.match(rb"(?:\0[^\0]){4}", data) else None


def _first_bad_line(data: bytes, encoding: str) -> int | None:
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding)
    except LookupError:
        raise EncodingError(f"there is no encoding {encoding!r}. Try utf-8 or cp1252.") from None
    try:
        while text.read(CHUNK_BYTES):
            pass
    except UnicodeDecodeError as error:
        position = text.buffer.tell() - len(error.object) + error.start
        return data.count(b"\n", 0, max(position, 0)) + 1
    except UnicodeError:
        return 1
    return None


def _suggestion(data: bytes) -> str:
    from charset_normalizer import from_bytes

    guess = from_bytes(data[:100_000]).best()
    return f" (perhaps {guess.encoding})" if guess else ""
