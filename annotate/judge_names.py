"""The names by which people know judges. A stored name, such as `grader@714f5bf1`, has a hash."""

import re
from collections.abc import Iterable, Mapping

from annotate.errors import UserError
from annotate.wording import listing

_HASHED = re.compile(r"(.+)@[0-9a-f]{8}(?:-[0-9a-f]{6})?", re.DOTALL)


def judge_titles(names: Iterable[str]) -> dict[str, str]:
    """Map stored names, oldest first, to `grader`, or to `grader-v1` and so on among versions.

    A judge whose title would be another's name keeps its stored name.
    """
    titles = {name: name for name in names}
    for label, versions in _versions(titles).items():
        is_alone = len(versions) == 1 and label not in titles
        for number, name in enumerate(versions, 1):
            title = label if is_alone else f"{label}-v{number}"
            if title not in titles.values():
                titles[name] = title
    return titles


def stored_name(name: str, names: Iterable[str]) -> str:
    """Find a judge by its title among stored names, oldest first. Any other name is returned."""
    titles = judge_titles(names)
    if name in titles:
        return name
    if found := [stored for stored, title in titles.items() if title == name]:
        return found[0]
    versions = [stored for stored in titles if stored.rpartition("@")[0] == name]
    if len(versions) > 1:
        known = listing(titles[stored] for stored in versions)
        raise UserError(f"{name!r} has several versions: {known}. Name one.")
    return versions[0] if versions else name


def find_judge(name: str, names: Iterable[str]) -> str:
    """As `stored_name`, but refuse a name that is no judge's."""
    titles = judge_titles(names)
    if (found := stored_name(name, titles)) in titles:
        return found
    known = f"The judges here are {listing(titles.values())}." if titles else "There is none here."
    raise UserError(f"There is no judge {name!r}. {known}")


def with_titles(text: str, titles: Mapping[str, str]) -> str:
    """Put each judge's title in place of its stored name."""
    if "@" not in text:
        return text
    stored = sorted((name for name in titles if name in text), key=len, reverse=True)
    pattern = "|".join(map(re.escape, stored))
    return re.sub(pattern, lambda found: titles[found[0]], text) if stored else text


def _versions(names: Iterable[str]) -> dict[str, list[str]]:
    versions: dict[str, list[str]] = {}
    for name in names:
        if hashed := _HASHED.fullmatch(name):
            versions.setdefault(hashed[1], []).append(name)
    return versions
