"""Bytes to text."""

import io
from itertools import islice

from annotate.errors import UserError
from annotate.formats.files.archives import CHUNK_BYTES
from annotate.options import option

ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258"),
    *("cp874", "cp932", "cp949", "gb18030", "big5hkscs"),
)
"""Unicode, and the code pages in which Windows saves."""
_SAMPLE_LINES = 2_000


class EncodingError(UserError):
    """Naming the right encoding may help."""


def find_encoding(data: bytes) -> str:
    import chardet

    # Among many lines of plain English, the few that tell would count for too little.
    telling = (line for line in io.BytesIO(data) if not line.isascii() or 0 in line)
    sample = b"".join(islice(telling, _SAMPLE_LINES))
    found = chardet.detect(sample, include_encodings=ENCODINGS, compat_names=False)
    return found["encoding"] or "utf-8"


def open_text(data: bytes, encoding: str) -> io.TextIOWrapper:
    """A stream, since one string of a whole file can take four times its size."""
    text = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
    if text.read(1) != "\ufeff":
        text.seek(0)
    return text


def check_text(data: bytes, encoding: str) -> None:
    remedy = f"Save it as UTF-8, or name its encoding with {option('encoding')}"
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding)
    except LookupError:
        raise EncodingError(f"there is no encoding {encoding!r}. Try utf-8 or cp1252.") from None
    try:
        while text.read(CHUNK_BYTES):
            pass
    except UnicodeDecodeError as error:
        position = text.buffer.tell() - len(error.object) + error.start
        line = data.count(b"\n", 0, max(position, 0)) + 1
        raise EncodingError(f"line {line}: the text is not valid {encoding}. {remedy}.") from None
    except UnicodeError:
        raise EncodingError(f"the text is not valid {encoding}. {remedy}.") from None
