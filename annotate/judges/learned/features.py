"""Text as numbers. Nothing here sees a label, so all items are treated alike."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from annotate.stats.estimate import Ints
from annotate.tasks import Form, Slot

LONGEST = 4_000
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese: there, each character is a token."""
_SINGLE = re.compile(rf"[{_UNSPACED}?\uff1f]")
_IN_WORD = re.compile(rf"[^\W{_UNSPACED}]")
TOKEN = rf"{_SINGLE.pattern}|{_IN_WORD.pattern}+"
COLUMNS = 2**18
_TEXTS_AT_ONCE = 200
"""Few enough for their arrays to stay in the processor's cache."""

VIEWS = ((LONGEST, 1.4), (150, 0.8), (50, 0.6))
"""Characters from the start, and their weight. A refusal or a question shows in the first words."""
CONTEXT_WEIGHT = 0.55

Matrix = Any
"""A SciPy sparse matrix, with a row for each passage."""


class Passage(NamedTuple):
    subject: str
    """The part that a question is about, or else the last thing shown, such as the response."""
    context: str


def passage(form: Form, slot: Slot) -> Passage:
    """Only what a person sees when asked: no later turn of a dialogue that is revealed."""
    shown = [block for block in form.blocks if block.step <= slot.step]
    subject = [slot.block] if slot.block else shown[-1:]
    if not slot.block and subject and subject[0].part and not subject[0].role:
        # Shuffled parts have no last one.
        subject = sorted((b for b in shown if b.field == subject[0].field), key=lambda b: b.part)
    rest = sorted((b for b in shown if b not in subject), key=lambda b: (b.step, b.field, b.part))
    texts = ("\n".join(block.text for block in blocks) for blocks in (subject, rest))
    return Passage(next(texts), next(texts)[-LONGEST:])


def text_features(passages: Sequence[Passage]) -> dict[str, Matrix]:
    """Which 1- and 2-grams each has. Weighting rare ones more did worse: refusals share words."""
    subjects = [one.subject for one in passages]
    views = [weight * grams([text[:length] for text in subjects]) for length, weight in VIEWS]
    lengths = (np.log1p([[len(text)] for text in subjects]) - 6) / 4
    return {
        "subject": sparse.hstack([*views, sparse.csr_matrix(lengths)], format="csr"),
        "context": CONTEXT_WEIGHT * grams([one.context for one in passages]),
    }


def grams(texts: Sequence[str]) -> Matrix:
    """Each text's words and pairs of words, hashed to columns, as a row of length 1.

    It equals scikit-learn's `HashingVectorizer`, which makes a string of each pair and so takes
    several times as long.
    """
    starts = range(0, len(texts), _TEXTS_AT_ONCE)
    cells = np.concatenate([_cells(texts[at : at + _TEXTS_AT_ONCE], at) for at in starts])
    ends = np.searchsorted(cells, COLUMNS * np.arange(len(texts) + 1))
    sizes = np.diff(ends)
    values = np.repeat(1 / np.sqrt(np.maximum(sizes, 1)), sizes)
    return sparse.csr_matrix((values, cells & (COLUMNS - 1), ends), shape=(len(texts), COLUMNS))


def _cells(texts: Sequence[str], first_row: int) -> Ints:
    """Row times `COLUMNS` plus column, in order, for each gram that a text has."""
    spaced, rows = _words(texts)
    ends = np.flatnonzero(np.frombuffer(spaced, np.uint8) == ord(" "))
    starts = np.concatenate([[0], ends + 1])[:-1]
    pairs = np.flatnonzero(rows[:-1] == rows[1:])
    hashes = _murmur(spaced, np.append(starts, starts[pairs]), np.append(ends, ends[pairs + 1]))
    columns = np.abs(hashes.view(np.int32)).view(np.uint32) & (COLUMNS - 1)
    cells = np.sort(np.append(rows, rows[pairs]) * COLUMNS + columns)
    is_new = np.ones(len(cells), bool)
    is_new[1:] = cells[1:] != cells[:-1]
    return cells[is_new].astype(np.int64) + first_row * COLUMNS


def _words(texts: Sequence[str]) -> tuple[bytes, NDArray[np.uint32]]:
    """Each `TOKEN` and a space, so that a pair of words is a span too; and each one's row."""
    lowered = [f"{text.lower()} " for text in texts]
    codes = np.frombuffer("".join(lowered).encode("utf-32-le", "surrogatepass"), "<u4")
    kinds = np.zeros(codes.max() + 1, np.int8)
    for code in {*range(min(128, len(kinds))), *np.unique(codes[codes >= 128]).tolist()}:
        kinds[code] = 2 if _SINGLE.match(chr(code)) else bool(_IN_WORD.match(chr(code)))
    kind = kinds.take(codes)
    is_last = (kind == 2) | ((kind == 1) & (np.roll(kind, -1) != 1))
    lasts = np.flatnonzero(is_last)
    # Most words have a character after them that can become their space.
    is_kept, crowded = (kind > 0) | np.roll(is_last, 1), lasts[kind[lasts + 1] > 0] + 1
    spaced = np.insert(np.where(kind > 0, codes, ord(" ")), crowded, ord(" "))
    spaced = spaced[np.insert(is_kept, crowded, True)].astype("<u4", copy=False)
    rows = np.searchsorted(np.cumsum([len(text) for text in lowered]), lasts, side="right")
    return spaced.tobytes().decode("utf-32-le").encode(), rows.astype(np.uint32)


def _murmur(data: bytes, starts: Ints, ends: Ints) -> NDArray[np.uint32]:
    """MurmurHash3, of 32 bits and with the seed 0, of each span of `data`."""

    def rotated(values: Any, bits: int) -> Any:
        return values << bits | values >> (32 - bits)

    def scrambled(values: Any) -> Any:
        return rotated(values * 0xCC9E2D51, 15) * 0x1B873593

    # The four bytes from each place, as one number.
    quads = np.ndarray(len(data) + 1, "<u4", data + bytes(4), strides=(1,)).copy()
    lengths = (ends - starts).astype(np.uint32)
    hashes = np.zeros(len(starts), np.uint32)
    longer, done = np.flatnonzero(lengths >= 4), 0
    while len(longer):
        mixed = hashes[longer] ^ scrambled(quads[starts[longer] + done])
        hashes[longer] = rotated(mixed, 13) * 5 + 0xE6546B64
        done += 4
        longer = longer[lengths[longer] >= done + 4]
    rest = lengths & 3
    hashes ^= scrambled(quads[ends - rest] & ((1 << 8 * rest) - 1)) ^ lengths
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        hashes ^= hashes >> shift
        hashes *= factor
    return hashes
