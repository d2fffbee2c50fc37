"""Freeze a study under a name, read it as it was, and see what has changed since."""

from typing import Any

import pandas as pd

from annotate.api.figures import ENDS, NAMING, figures_of, moved
from annotate.api.parts import AnyStudy, StudyPart
from annotate.api.results import Result
from annotate.api.summary import Summary
from annotate.options import command
from annotate.reports.layout.numbers import utc
from annotate.reports.versions import diff_report
from annotate.store.tables.versions import FrozenVersion
from annotate.studies.version_changes import State, changes_between
from annotate.studies.versions import freeze, kept_figures, unfreeze, versions_of
from annotate.wording import counted

_COLUMNS = ["name", "digest", "frozen_at", "release", "items", "labels", "judges"]


class Versions(StudyPart):
    """Freeze the study, and compare it with a frozen version."""

    def freeze(self, name: str, *, reason: str = "") -> Summary:
        """Keep the study as it is now under a name, with its headline figures.

        Work goes on meanwhile, and nothing that is done later changes the version's figures.

        Args:
            name: What to call the version, such as `submitted`.
            reason: Why, for the study's history.

        Returns:
            The version's `name` and `digest`, which its tables and figures carry.

        Example:
            >>> study.freeze("submitted")["items"]
            60
            >>> study.metrics(at="submitted")["version"]["name"]
            'submitted'
        """
        row = _row(freeze(self.opened, name, figures_of, reason=reason))
        how = command(f"metrics {self.name} --at {name}", f"study.metrics(at={name!r})")
        text = f"Froze {self.name!r} as {name!r}, with the digest {row['digest']}: {_held(row)}."
        return Summary({"study": self.name} | row, f"{text}\nRead it with {how}.")

    def unfreeze(self, name: str, *, reason: str = "") -> Summary:
        """Remove a frozen version for good. The study itself does not change.

        Args:
            name: The version's name.
            reason: Why, for the study's history.
        """
        unfreeze(self.opened, name, reason)
        return Summary({"study": self.name, "name": name}, f"Removed the version {name!r}.")

    def versions(self) -> Summary:
        """List the frozen versions, oldest first."""
        rows = [*map(_row, versions_of(self.opened))]
        lines = [f"{r['name']}  {r['digest']}  {r['frozen_at']} UTC  {_held(r)}" for r in rows]
        text = "\n".join(lines) or f"The study {self.name!r} has no frozen version."
        return Summary({"study": self.name, "versions": rows}, text, rows, _COLUMNS)

    def at(self, version: str) -> AnyStudy:
        """Return the study as it was frozen. It has every method that reads, and refuses changes.

        Args:
            version: The version's name.
        """
        return self.context.workspace.make_study(self.context.at(version))

    def diff(self, name: str, other: str | None = None) -> Result:
        """Say what has changed since a version was frozen, and which headline figures moved.

        Args:
            name: The version to start from.
            other: Another version to compare it with. The default is the study as it is now.

        Returns:
            The changes. `figures` has those that moved from what the version kept, and
            `recomputed` those that a later release computes differently from the same data.
            `to_frame("gold")` has the gold labels that changed.

        Example:
            >>> _ = study.freeze("submitted")
            >>> study.diff("submitted")["figures"]
            []
        """
        contexts = self.context.at(name), self.context.at(other)
        before, after = (State(each.open(), each.dataset()) for each in contexts)
        kept, listed = kept_figures(self.opened, name), self.versions()["versions"]
        later = figures_of(after.dataset) if other is None else kept_figures(self.opened, other)
        rows = {row["name"]: row for row in listed}
        values: dict[str, Any] = {
            "study": self.name,
            "from": rows[name],
            "to": rows.get(other),
            **changes_between(before, after),
            "figures": moved(kept, later),
            "recomputed": moved(kept, figures_of(before.dataset)),
        }
        captions = (state.study.version for state in (before, after))
        said = [self.opened.provenance, *(version.caption for version in captions if version)]
        # Gold on a free-text question is what a person wrote, and may name someone.
        answer = self._disguise().answer
        gold = [
            one | {side: one[side] and answer(one[side]) for side in ("before", "after")}
            for one in values["gold"]
        ]
        report = diff_report(values | {"gold": gold}, " ".join(filter(None, said)))
        report = report.with_judges(before.dataset.judge_titles | after.dataset.judge_titles)
        frames = {
            "figures": lambda: _figures_frame(values["figures"]),
            "gold": lambda: pd.DataFrame(
                values["gold"], columns=["item", "part", "question", "before", "after"]
            ),
        }
        return Result(values, report, None, frames)


def _row(version: FrozenVersion) -> dict[str, Any]:
    about = version.name, version.digest, utc(version.created_at), version.release
    return dict(zip(_COLUMNS, about, strict=False)) | version.counts


def _held(row: dict[str, Any]) -> str:
    labels = counted(row["labels"], "label by people", "labels by people")
    return f"{counted(row['items'], 'item')}, {labels} and {counted(row['judges'], 'judge')}"


def _figures_frame(changes: list[dict[str, Any]]) -> pd.DataFrame:
    ends = [(side, end) for side in ("before", "after") for end in ENDS]
    rows = [
        [*(one[key] for key in NAMING), one["change"], *((one[s] or {}).get(e) for s, e in ends)]
        for one in changes
    ]
    names = [side if end == "value" else f"{side}_{end}" for side, end in ends]
    return pd.DataFrame(rows, columns=[*NAMING, "change", *names])
