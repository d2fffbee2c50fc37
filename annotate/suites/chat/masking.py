"""Keep a model from naming itself to the person who rates it.

Only self-naming is hidden, and by the same rule whichever model wrote it. A mask that met one
model's ordinary words alone would spoil its replies, and give it away.
"""

import re
from functools import lru_cache

from annotate.llm.models import Model

MASK = "[name hidden]"
_COINED = (
    *("chatgpt", "qwen", "qwq", "deepseek", "smollm", "mixtral", "ministral", "olmo"),
    *("nemotron", "gpt", "glm", "chatglm"),
)
"""Families whose names are no words, and so may be written in any case."""
_WORDLIKE = ("llama", "claude", "gemini", "gemma", "mistral", "grok", "kimi", "phi", "nova")
_MAKERS = (
    "OpenAI|Anthropic|Google(?: DeepMind)?|Meta(?: AI)?|Alibaba(?: Cloud| Group)?|Mistral(?: AI)?"
    "|Microsoft|DeepSeek(?: AI)?|xAI|Cohere|Amazon|IBM|NVIDIA|Hugging ?Face|Moonshot(?: AI)?"
)
_GAP = r"[\s*_\"'`\u201c\u201d]{1,4}"
_DRESS = r"[*_\"'`\u201c\u201d]{0,3}"
_I_AM = r"\b(?:I am|I['\u2019]m)(?: actually| just| simply| really)?"
_ASSISTANT = r"(?:(?:large |small )?language )?(?:model|AI|assistant|LLM|series|family|chatbot)s?\b"
_DESCRIBED = rf"an? (?:[\w-]+ ){{0,3}}?{_ASSISTANT}(?: {_ASSISTANT})?"
_GREETING = r"\b(?:hi|hello|hey|greetings)(?: there)?[,!.]?\s+"
_OPENS = rf"(?:(?:\A|(?<=[.!?\n]))\s*|{_GREETING}){_DRESS}"
_SELF = rf"(?:{_I_AM}|\bas) (?:{_DESCRIBED}|{_DRESS}{re.escape(MASK)}{_DRESS}(?:,? {_DESCRIBED})?)"
_VARIANT = (
    r"(?:\d+(?:\.\d+)+\w*|\d+(?:\.\d+)?[a-z]\w*|(?-i:[VRK]\d[\w.]*(?<!\.))"
    r"|(?-i:Instruct|Chat|Mini|Nano|Pro|Flash|Turbo|Max|Plus|Large|Small|Opus|Sonnet|Haiku)\b)"
)
_VERSION = (
    rf"(?:[-.:]?\d[\w-]*(?:\.\d[\w-]*)*|-{_VARIANT}[\w-]*)?"
    rf"(?:(?: \d+)? {_VARIANT}(?:-\w+)*)*(?: \d(?![\w.]\w))?(?!\w)"
)
_BUILT_ON = r"(?:based on|built on|powered by|running on)(?: the)?(?: \w+['\u2019]s)?"
_NAMED = r"(?:named|called|known as)"
_PLACES = (
    (rf"(?:{_I_AM}(?: {_NAMED})?|\bmy name(?: is|['\u2019]s)|\bcall me){_GAP}", r"(?!['\u2019]s)"),
    (rf"{_I_AM}(?: an?| the)? (?:version|one|part|member) of(?: the| \w+['\u2019]s)?{_GAP}", ""),
    (rf"{_I_AM} (?:an?|the|\w+['\u2019]s){_GAP}", rf"{_DRESS}(?:-based)?(?: {_ASSISTANT})"),
    (rf"{_I_AM} \w+['\u2019]s{_GAP}", ""),
    (rf"(?:{_I_AM}|{_SELF},?) (?:{_NAMED}|{_BUILT_ON}){_GAP}", ""),
    (rf"\byou(?: are|['\u2019]re) (?:talking|chatting|speaking) (?:to|with){_GAP}", ""),
    (rf"\bas(?: an?)?{_GAP}", rf"{_DRESS}(?: {_ASSISTANT}|, {_DESCRIBED}[^.!?\n,]{{0,40}})?, I\b"),
    (rf"{_GREETING}(?:this is|it['\u2019]s){_GAP}", ""),
    (rf"\b(?:this is|it['\u2019]s){_GAP}", rf"{_DRESS}(?: here| speaking|, your {_ASSISTANT})"),
    (_OPENS, rf"{_DRESS} (?:here|speaking)(?:\s*(?:[^\w\s]|$)| to | again| and I\b)"),
    (_OPENS, rf"{_DRESS} (?:is me|is my name|at your service)\b"),
    (r"(?:\n\s*[\u2014\u2013~]|(?:regards|best|sincerely|cheers),)\s*", r"[\s*_]*\Z"),
)
"""What stands before a name and what after it, where the writer means itself."""
_MADE_BY = re.compile(
    rf"(?P<before>(?:\bI was|{_I_AM}|{_SELF},?(?: that was| which was)?)"
    rf" (?:(?:created|developed|trained|made|built)(?: and \w+)? by){_GAP}"
    rf"|{_SELF},? (?:by|from){_GAP})(?:{_MAKERS})\b",
    re.I,
)
_WORDS_TO_WAIT = 12
"""After a name in a stream, since what follows it may show that it is the writer's own."""


def masked(text: str, *models: Model, is_partial: bool = False) -> str:
    """`models` are all those of the chat, and not only the one that wrote `text`.

    A partial text loses its end for as long as that could turn out to be self-naming.
    """
    name, places = _patterns(frozenset(n for model in models for n in (model.name, model.label)))
    if is_partial:
        text = text[: max(text.rfind(" "), text.rfind("\n"), 0)]
    if name.search(text):
        for pattern in places:
            text = pattern.sub(rf"\g<before>{MASK}", text)
    text = _MADE_BY.sub(rf"\g<before>{MASK}", text)
    for found in name.finditer(text) if is_partial else ():
        rest = text[found.end() :]
        if len(rest.split()) < _WORDS_TO_WAIT and not re.search(r"[.!?]\s", rest):
            return text[: found.start()]
    return text


@lru_cache(maxsize=64)
def _patterns(given: frozenset[str]) -> tuple[re.Pattern[str], list[re.Pattern[str]]]:
    """One that finds any model's name, and those that find it after a group `before`."""
    names = {*_COINED, *_WORDLIKE, *given}
    for full in given:
        bare = full.rstrip("/").rpartition("/")[2]
        words = re.split(r"[\W\d_]+", bare)
        # The family is not always first, as in Meta-Llama-3 and us.anthropic.claude-haiku.
        is_known = any(word.lower() in _COINED + _WORDLIKE for word in words)
        names |= {bare} if is_known else {bare, words[0], bare.partition("-")[0]}
    longest_first = sorted((name for name in names if len(name) > 1), key=lambda n: (-len(n), n))
    name = rf"\b(?:{'|'.join(map(_spelled, longest_first))}){_VERSION}"
    places = [rf"(?P<before>{before}){name}(?={after})" for before, after in _PLACES]
    return re.compile(name, re.I), [re.compile(place, re.I) for place in places]


def _spelled(name: str) -> str:
    """A name that could be an ordinary word counts only with a capital, or with a version."""
    if name.isalpha() and name[1:].islower() and name.lower() not in _COINED:
        return rf"(?:(?-i:{name[0].upper()}){name[1:]}|{name}(?=-?\d))"
    return re.escape(name)
