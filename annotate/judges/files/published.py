"""A study's judges as a release has them: with no address, no name and no withdrawn text."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from sqlmodel import col, select

from annotate.errors import UserError
from annotate.judges.audited import Audited, digest_of, stored_details, without_folder
from annotate.judges.files.saving import SavedJudge, saved_judge, spec_in
from annotate.llm.models import LEARNED
from annotate.reports.layout.escaping import slug
from annotate.store.tables.studies import Item, ItemText, PastText
from annotate.studies.access import OpenStudy
from annotate.studies.exports.contents import Contents
from annotate.studies.pseudonyms import unused

_PROSE = ("instructions", "template", "messages", "examples")
_LONGEST_STEM = 80
_UNKNOWN = "The study has its answers, but not the very prompt that gave them."
_CHANGED = (
    "A person's name or a withdrawn item's text was taken out of its prompt, so this file is not "
    "quite the judge that answered, and no audit holds for it."
)


@dataclass(frozen=True)
class PublishedJudge:
    name: str
    stem: str = ""
    """Its file's name, without the extension. Empty where it has no file."""
    text: str = ""
    audit: Audited | None = None
    """Of the judge as it answered in this study."""
    caveat: str = ""
    """Why it has no file, or why the file is not that judge."""
    needs_address: bool = False


def published_judges(contents: Contents, audit: Mapping[str, Any]) -> list[PublishedJudge]:
    """Each judge that has answers in the release. `audit` is the JSON of its dataset's."""
    ratings = contents.dataset.ratings
    present = set(ratings["rater"][ratings["kind"] == "judge"].unique())
    judges = [
        _published(contents, name, details, audit)
        for name, details in sorted(stored_details(contents.study).items())
        if name in present
    ]
    stems, taken = Counter(judge.stem for judge in judges), set[str]()
    for at, judge in enumerate(judges):
        if judge.stem:
            version = f"-{slug(judge.name.rpartition('@')[2])}" * (stems[judge.stem] > 1)
            judges[at] = replace(judge, stem=unused(judge.stem + version, taken))
            taken.add(judges[at].stem)
    return judges


def _published(
    contents: Contents, name: str, details: Mapping[str, Any], audit: Mapping[str, Any]
) -> PublishedJudge:
    if not details.get("model"):
        return PublishedJudge(name, caveat="It was imported: the study has only its answers.")
    if details["model"] == LEARNED and not details.get("instructions"):
        return PublishedJudge(
            name, caveat="It is fitted to a study's labels: import the release, and fit it there."
        )
    saved = saved_judge(contents.study, name)
    if not saved.digest:
        return PublishedJudge(name, caveat=_UNKNOWN)
    if _shows_removed_text(contents.study, saved.definition):
        caveat = "One of its examples has since been withdrawn or edited, and is not published."
        return PublishedJudge(name, caveat=caveat)
    guidelines = contents.withheld(saved.task.guidelines)
    clean = SavedJudge(
        _cleaned(saved.definition, contents.withheld),
        saved.task.model_copy(update={"guidelines": guidelines}),
        saved.digest,
        saved.carried,
    )
    try:
        is_same = digest_of(spec_in(clean.definition, clean.task)) == saved.digest
    except UserError:
        return PublishedJudge(name, caveat=_UNKNOWN)
    own = Audited.of(name, saved.digest, contents.dataset, audit)
    stem = slug(without_folder(name.rpartition("@")[0] or name))[:_LONGEST_STEM]
    return PublishedJudge(
        name,
        stem or "judge",
        clean.text([own] if own else []),
        own,
        "" if is_same else _CHANGED,
        any(one.get("needs_address") for one in _members(clean.definition)),
    )


def _members(definition: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    yield definition
    for member in definition.get("panel", ()):
        yield from _members(member) if isinstance(member, dict) else ()


def _cleaned(definition: Mapping[str, Any], withheld: Callable[[str], str]) -> dict[str, Any]:
    """Nobody can tell a private address from a public one, so every address goes."""
    clean: dict[str, Any] = {}
    for key, value in definition.items():
        if key in ("name", "model"):
            clean[key] = without_folder(value)
        elif key == "panel":
            clean[key] = [_cleaned(m, withheld) if isinstance(m, dict) else m for m in value]
        elif key not in ("api_base", "key_env"):
            clean[key] = _throughout(value, withheld) if key in _PROSE else value
        if key == "api_base" or (key == "model" and clean[key] != value):
            clean["needs_address"] = True
    return clean


def _throughout(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        kept = ("key", "cluster", "role")
        return {k: v if k in kept else _throughout(v, change) for k, v in value.items()}
    if isinstance(value, list):
        return [_throughout(entry, change) for entry in value]
    return change(value) if isinstance(value, str) else value


def _shows_removed_text(study: OpenStudy, definition: Mapping[str, Any]) -> bool:
    """An example from another study may have the key of an item here, so the text decides."""
    drawn = [e for one in _members(definition) for e in one.get("examples", {}).get("drawn", ())]
    if not drawn:
        return False
    own = (Item.study_id == study.id, col(Item.key).in_([e.get("key", "") for e in drawn]))
    now = select(Item.withdrawn, ItemText.content).where(*own, ItemText.item_id == Item.id)
    earlier = select(PastText.content).where(*own, PastText.item_id == Item.id)
    with study.read() as session:
        texts = [(withdrawn, dict(content)) for withdrawn, content in session.exec(now)]
        past = [dict(content) for content in session.exec(earlier)]
    shown = [example["content"] for example in drawn]
    return any(
        (False, content) not in texts and (content in past or (True, content) in texts)
        for content in shown
    )
