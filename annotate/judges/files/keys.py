"""The keys of a judge file, and reading one."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from annotate.errors import UserError
from annotate.judges.audited import Audited
from annotate.judges.examples import MOST_EXAMPLES, GoldExample
from annotate.judges.files.patterns import pattern_fault
from annotate.judges.model import MAX_INSTRUCTION_CHARACTERS
from annotate.judges.votes import MOST_VOTERS, Rule
from annotate.tasks import Task
from annotate.tasks.keys import Keys, Name, Names, PlacedError
from annotate.tasks.loading import MAX_TASK_CHARACTERS, parse_keys
from annotate.tasks.options import fold

SHIPPED = Path(__file__).parent
Text = Annotated[str, Field(max_length=MAX_INSTRUCTION_CHARACTERS)]


class Turn(Keys):
    role: Literal["system", "user", "assistant"]
    content: Text
    """A template."""

    @model_validator(mode="before")
    @classmethod
    def _other_forms(cls, keys: Any) -> Any:
        """`{role: user, template: ...}` and `{user: ...}` mean the same."""
        if not isinstance(keys, dict):
            return keys
        if len(keys) == 1 and (role := next(iter(keys))) in ("system", "user", "assistant"):
            return {"role": role, "content": keys[role]}
        is_renamed = "content" not in keys
        return {"content" if k == "template" and is_renamed else k: v for k, v in keys.items()}


class AnswerRule(Keys):
    """How one question's answer is found in a reply. The steps apply in the order of the keys."""

    question: str = ""
    """The default is the task's first."""
    key: str = ""
    """Of the one JSON object in the reply. `a.b` goes into an object."""
    pattern: str = Field(default="", max_length=2000)
    """A regular expression. Its first group that matched, or else all of it, is the answer."""
    match: Literal["first", "last"] | None = None
    """Which counts where the pattern finds different answers. Without it, none does."""
    number: bool = False
    """Take the one number in the text."""
    ranges: dict[Name, tuple[float, float]] = Field(default_factory=dict)
    """The lowest and highest number that gives each label. On a shared end, the later one wins."""
    map: dict[Name, Name] = Field(default_factory=dict)
    """The label for each thing that the judge may write, in either case."""
    confidence: str = Field(default="", max_length=2000)
    """A regular expression that finds, in the whole reply, how sure the judge says that it is."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key, pattern in (("pattern", self.pattern), ("confidence", self.confidence)):
            if fault := pattern_fault(pattern):
                raise PlacedError(fault, key)
        if self.match and not self.pattern:
            raise PlacedError("`match` goes with a `pattern`", "match")
        if self.ranges and self.map:
            raise PlacedError("give `ranges` or `map`, and not both", "ranges")
        if any(not low <= high for low, high in self.ranges.values()):
            raise PlacedError("a range is [lowest, highest]", "ranges")
        if len({(fold(k), v) for k, v in self.map.items()}) > len(set(map(fold, self.map))):
            raise PlacedError("two keys differ only in case, which does not count", "map")
        return self


class Examples(Keys):
    count: int = Field(ge=0, le=MOST_EXAMPLES)
    reply: Text = ""
    """How an example's answer is written, with `{answer}` in its place."""
    drawn: tuple[GoldExample, ...] = ()
    """A saved judge carries its own. Without them, they are drawn from the study's dev split."""


def _counted(given: Any) -> Any:
    return given if isinstance(given, dict | Examples) else {"count": given or 0}


def _readings(given: Any) -> Any:
    listed = given if isinstance(given, list | tuple) else [given] if given else []
    return [{"question": one} if isinstance(one, str) else one for one in listed]


# As plain unions, these two would report a mistake once for each of their shapes.
def _member(given: Any) -> Any:
    return given if isinstance(given, str) else JudgeFile.model_validate(given)


def _task(given: Any) -> Any:
    return given if isinstance(given, str) else Task.model_validate(given)


class JudgeFile(Keys):
    """A judge: a model and what it is sent, or a panel of judges."""

    name: str = Field(default="", max_length=100, pattern=r"^[^@\x00-\x1f]*$")
    model: str = ""
    api_base: str = ""
    needs_address: bool = False
    """Its model ran at an address or in a folder that the file leaves out."""
    key_env: str = ""
    temperature: float | None = None
    max_tokens: int | None = None
    instructions: Text = ""
    """They open the task's own prompt, for a judge with neither `template` nor `messages`."""
    template: Text = ""
    messages: tuple[Turn, ...] = ()
    fields: dict[Name, Name] = Field(default_factory=dict)
    """The field that each of the template's own names stands for."""
    keep: Names = ()
    """Words in braces that are no placeholders."""
    answer: Annotated[tuple[AnswerRule, ...], BeforeValidator(_readings)] = ()
    logprobs: bool | None = None
    """By default they are asked for with a template, and not with the task's own prompt."""
    confidence: bool = False
    """The task's own prompt also asks how sure the judge is of each answer."""
    per_criterion: bool = False
    """The task's own prompt is sent once for each entry of a checklist."""
    examples: Annotated[Examples, BeforeValidator(_counted)] = Examples(count=0)
    repeats: int = Field(default=1, ge=1, le=MOST_VOTERS)
    panel: "tuple[Annotated[JudgeFile | str, PlainValidator(_member)], ...]" = ()
    """Whole judges, or the names of a study's judges."""
    vote: Rule = "majority"
    task: Annotated[Task | str | None, PlainValidator(_task)] = None
    """For use without a study, whose own task always counts: a name, a path or a whole task."""
    audited: tuple[Audited, ...] = ()
    """Where it was audited, and what was found. It is no part of what the judge is."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, keys: Any) -> Any:
        if not isinstance(keys, dict):
            return keys
        for key in ("template", "instructions"):
            if isinstance(keys.get(key), dict):
                raise PlacedError("text that starts with a brace needs quotes around it", key)
            if key in keys and not str(keys[key] or "").strip():
                raise PlacedError("this is empty. Write the prompt, or leave the key out", key)
        return {key: v for key, v in keys.items() if v is not None or key not in cls.model_fields}

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = [key for key in type(self).model_fields if key in self.model_fields_set]
        if "panel" in given:
            if not 2 <= len(self.panel) <= MOST_VOTERS:
                raise PlacedError(f"a panel has 2 to {MOST_VOTERS} judges", "panel")
            for key in set(given) - {"name", "panel", "vote", "task", "audited"}:
                raise PlacedError("a panel has none of its own: give it to a member", key)
            if len({isinstance(member, str) for member in self.panel}) > 1:
                raise PlacedError("give all of its members by name, or all of them whole", "panel")
        elif "vote" in given:
            raise PlacedError("`vote` goes with a `panel`", "vote")
        if len(prompts := [k for k in given if k in ("instructions", "template", "messages")]) > 1:
            raise PlacedError(f"give `{prompts[0]}` or `{prompts[1]}`, and not both", prompts[1])
        for key in ("answer", "fields", "keep"):
            if key in given and not self.turns:
                raise PlacedError("this goes with a `template` or `messages`", key)
        if self.confidence and self.turns:
            raise PlacedError(
                "nothing is added to a template. Ask for a confidence in it, and give the pattern "
                "that finds it in a judge file: `answer: {confidence: 'Confidence: (\\S+)'}`",
                "confidence",
            )
        if self.per_criterion and self.turns:
            raise PlacedError(
                "a template is sent as it is. Give `instructions` instead", "per_criterion"
            )
        if self.confidence and self.logprobs:
            raise PlacedError("give `confidence` or `logprobs`, and not both", "confidence")
        return self

    @property
    def turns(self) -> tuple[Turn, ...]:
        return (Turn(role="user", content=self.template),) if self.template else self.messages


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def read_judge_file(name_or_path: str | Path) -> JudgeFile:
    """A shipped judge by its name, or a researcher's own by its path."""
    is_shipped = str(name_or_path) in shipped_names()
    path = SHIPPED / f"{name_or_path}.yaml" if is_shipped else Path(name_or_path)
    try:
        with path.open("rb") as file:
            return parse_judge_file(file.read(MAX_TASK_CHARACTERS + 1), str(name_or_path))
    except OSError:
        raise UserError(
            f"There is no judge file {str(name_or_path)!r}. Give the path of one, "
            f"or one of: {', '.join(shipped_names())}."
        ) from None


def parse_judge_file(source: str | bytes, origin: str = "The judge file") -> JudgeFile:
    return parse_keys(JudgeFile, source, origin, "judge file", "`model`, `template` and `answer`")
