"""Put a study's results in its release, and work them out again from the release alone."""

from __future__ import annotations

import csv
import io
import json
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from pydantic import BaseModel, TypeAdapter

from annotate.api.analysis import Labels, metric_tables
from annotate.api.feedback import Silent
from annotate.api.figures import NAMING, ROUNDING, Figure, figures_in, moved
from annotate.api.reuse import add_for_reuse
from annotate.api.summary import Summary
from annotate.errors import UserError
from annotate.formats import Columns
from annotate.formats.batch import reading_file
from annotate.formats.files.bundles import FORMAT, Release
from annotate.formats.releases import (
    FIGURES,
    ReleaseBatch,
    checking_record,
    read_parquet_of,
    read_whole,
    release_in,
)
from annotate.reports.layout.document import Report
from annotate.reports.layout.exhibits import exhibits
from annotate.studies.exports.contents import Contents
from annotate.studies.exports.release import Draft, with_tables
from annotate.studies.importing.restoring import restored_apart
from annotate.wording import counted

MOST_LISTED = 20
_PROVENANCE = "Provenance"


class _Figure(BaseModel):
    report: str
    of: str
    source: str
    figure: str
    value: float | str | None
    low: float | None
    high: float | None
    n: int | None
    percent: bool


def complete(draft: Draft) -> None:
    """Add all that the layers below cannot make."""
    _add_results(draft)
    add_for_reuse(draft, draft.audit)


def _add_results(draft: Draft) -> None:
    """They are those of the release's own data, with its pseudonyms and its columns."""
    labels = Labels(draft.contents.dataset, Silent())
    reports: dict[str, Report] = {}
    audit, results = None, None
    with suppress(UserError):
        agreement = labels.agreement()
        draft.agreement, reports["agreement"] = agreement.statistics, agreement.report
    with suppress(UserError):
        audit = draft.audit = labels.audit()
        if any(question["judges"] for question in audit["questions"].values()):
            reports["audit"] = audit.report
    with suppress(UserError):
        results = labels.measure()
        reports["metrics"] = metric_tables(results, source=None, metric=None, by=None, full=False)
    figures = figures_in(audit, results)
    draft.files[FIGURES] = json.dumps(figures, indent=1).encode() + b"\n"
    if labels.dataset().ratings.empty:
        return
    for name, report in reports.items():
        draft.files[f"results/{name}.md"] = report.markdown().encode()
        for title, exhibit in exhibits(report).items():
            if "csv" in exhibit.formats:
                draft.files[f"results/{name}/{title[:200]}.csv"] = exhibit.to_bytes("csv")


def released_figures(batch: ReleaseBatch) -> list[Figure]:
    """Return the headline figures as they were computed when the release was written."""
    with checking_record(batch.name):
        stored = batch.record.release.files.get(FIGURES, b"[]")
        return [one.model_dump() for one in TypeAdapter(list[_Figure]).validate_json(stored)]


@dataclass(frozen=True)
class TableChange:
    """The first place at which a released table and the recomputed one differ."""

    file: str
    difference: str


def reproduced(data: bytes, name: str) -> Summary:
    """Restore a release apart from any database, and compare all that can be computed again."""
    batch = _whole(data, name)
    release, before = batch.record.release, released_figures(batch)
    with restored_apart(batch) as study:
        # It has its pseudonyms already.
        draft = with_tables(Contents(study, real_names=True, columns=batch.record.study.columns))
        _add_results(draft)
    again = Release(release.manifest, draft.files)
    figures = moved(before, json.loads(draft.files[FIGURES]))
    paths = [path for path in dict(release.files) | draft.files if _is_table(path)]
    with checking_record(name):
        found = ((path, _difference(path, release, again)) for path in paths)
        tables = [TableChange(path, difference) for path, difference in found if difference]
    manifest = release.manifest
    values: dict[str, Any] = {
        "study": manifest.study,
        "version": manifest.version and manifest.version.model_dump(),
        "made_with": manifest.made_with,
        "reproduced": not (figures or tables),
        "checked": {"files": len(release.files), "figures": len(before), "tables": len(paths)},
        "figures": figures,
        "tables": [vars(table) for table in tables],
    }
    rows = [
        {"what": " / ".join(one[key] for key in NAMING), "difference": _figure_change(one)}
        for one in figures
    ]
    rows += [{"what": table.file, "difference": table.difference} for table in tables]
    lines = [_verdict(values, batch.source)]
    # A release's text is quoted, so that it cannot steer a terminal.
    lines += [f"  {repr(': '.join(row.values()))[1:-1]}" for row in rows[:MOST_LISTED]]
    lines += [f"  and {len(rows) - MOST_LISTED:,} more"] * (len(rows) > MOST_LISTED)
    return Summary(values, "\n".join(lines), rows, ["what", "difference"])


def _whole(data: bytes, name: str) -> ReleaseBatch:
    with reading_file(name):
        if batch := read_whole(data, name, None, Columns()):
            return batch
        if (release := release_in(data)) and release.manifest.format < FORMAT:
            raise UserError(
                "its checksums hold, but a release by 0.2.0 or earlier has no results to "
                "reproduce. It can still be imported. Export the study again for a whole release."
            )
        raise UserError("it is no release. Name a release's folder or its ZIP file.")


def _verdict(values: dict[str, Any], source: str) -> str:
    checked = values["checked"]
    figures, tables = (
        counted(checked["figures"], "headline figure"),
        counted(checked["tables"], "table"),
    )
    files = f"The checksums of its {counted(checked['files'], 'file')} hold"
    if values["reproduced"]:
        return f"Reproduced {source}. {files}, and its {figures} and {tables} come out the same."
    return (
        f"Could not reproduce {source}, written by {values['made_with'][:40]!r}. {files}, but "
        f"{len(values['figures']):,} of its {figures} and {len(values['tables']):,} of its "
        f"{tables} come out otherwise. A method has changed since, or the release was rewritten."
    )


def _figure_change(change: dict[str, Any]) -> str:
    def shown(ends: dict[str, Any] | None) -> str:
        if ends is None or not isinstance(ends["value"], float):
            return "absent" if ends is None else ends["value"] or "undefined"
        value, low, high = (ends[end] for end in ("value", "low", "high"))
        interval = "" if None in (low, high) else f" [{low:.6g}, {high:.6g}]"
        return f"{value:.6g}{interval}, n = {ends['n']}"

    return f"released as {shown(change['before'])}; now {shown(change['after'])}"


def _is_table(path: str) -> bool:
    return path.startswith("data/") or (path.startswith("results/") and path.endswith(".csv"))


def _difference(path: str, released: Release, again: Release) -> str:
    if path not in released.files:
        return "the release lacks it"
    if path not in again.files:
        return "the release's data gives no such table"
    if released.files[path] == again.files[path]:
        return ""
    for number, (old, new) in enumerate(zip_longest(_rows(released, path), _rows(again, path)), 1):
        if old is None or new is None:
            return f"row {number} is {'not in' if old is None else 'only in'} the release"
        for column in (old | new) if old != new else ():
            if column != _PROVENANCE and not _same(old.get(column), new.get(column)):
                before, after = (str(row.get(column))[:60] for row in (old, new))
                return f"row {number}, {column}: released as “{before}”; now “{after}”"
    return ""


def _rows(release: Release, path: str) -> Iterator[dict[str, Any]]:
    if path.endswith(".csv"):
        yield from csv.DictReader(io.StringIO(release.files[path].decode("utf-8-sig"), newline=""))
    else:
        for batch in read_parquet_of(release, path).to_batches():
            yield from batch.to_pylist()


def _same(old: Any, new: Any) -> bool:
    """Another machine's last digits may differ."""
    with suppress(TypeError, ValueError):
        if math.isclose(float(old), float(new), rel_tol=ROUNDING, abs_tol=ROUNDING):
            return True
    return bool(old == new)
