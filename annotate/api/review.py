"""Read disagreements, note their causes, and learn from them."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal

from annotate.api.gold import place_of
from annotate.api.parts import StudyPart
from annotate.api.reading import many
from annotate.api.summary import Summary
from annotate.options import refuse
from annotate.wording import counted

if TYPE_CHECKING:
    from annotate.stats.dataset import Dataset


class Review(StudyPart):
    if TYPE_CHECKING:

        def dataset(self) -> Dataset: ...

    def review(
        self,
        *,
        question: str | None = None,
        between: Literal["people", "judge"] | None = None,
        judge: str | None = None,
        label: str | Iterable[str] | None = None,
        cause: str | None = None,
        order: str = "worst",
        out: str | Path | BinaryIO | None = None,
        format: str | None = None,
        real_names: bool = False,
    ) -> Summary:
        """The `disagreements`, worst first and with their text, and the count of each of `causes`.

        `between` is `people` against people, or a `judge` against gold. `label` is one or two
        answers to the `question`. The `cause` `none` lists those without a tag. `out` is a file to
        write them to: a path, or an open one with its `format`.
        """
        from annotate.formats.writing.atomic import atomic_file
        from annotate.formats.writing.writers import writer_for
        from annotate.studies.exports.contents import Contents
        from annotate.studies.review import listing
        from annotate.studies.review.remarks import cause_title, list_remarks

        study = self.opened
        remarks = list_remarks(study)
        wanted = listing.ReviewFilter(question, between, judge, many(label), order)
        found = listing.find_disagreements(self.dataset(), wanted, remarks)
        causes = listing.count_causes(found, remarks)
        sheet = listing.review_sheet(
            Contents(study, real_names),
            listing.with_cause(found, remarks, cause),
        )
        sheet.rows = list(sheet.rows)
        tags = ", ".join(f"{cause_title(name)} {count:,}" for name, count in causes.items())
        text = f"{counted(sheet.count, 'disagreement')}." + (f" Tags: {tags}." if tags else "")
        if isinstance(out, str | Path):
            refuse("a path, whose extension says it", format=format)
            path = Path(out).expanduser()
            write = writer_for(path.name)
            with atomic_file(path) as file:
                write(sheet, file)
            text += f" Wrote them to {path}."
        elif out is not None:
            writer_for(f"out.{format or 'jsonl'}")(sheet, out)
        self.feedback.warn_of(sheet.warnings)
        rows = [dict(zip(sheet.columns, row, strict=True)) for row in sheet.rows]
        return Summary({"disagreements": rows, "causes": causes}, text, rows, list(sheet.columns))

    def remark(
        self, item: str, question: str, *, cause: str | None = None, comment: str | None = None
    ) -> Summary:
        """Tag the `cause` of a disagreement on `question` or `question.part`, or comment on it.

        Each replaces the one before, and an empty one clears it.
        """
        from annotate.studies.review.remarks import add_remark, cause_title

        study = self.opened
        now = add_remark(study, (item, *place_of(study.task, question)), cause, comment)
        comments = list(now.comments.values())
        tag = f"Tagged “{cause_title(now.cause)}”" if now.cause else "No tag"
        text = f"{tag}, with {counted(len(comments), 'comment')}."
        return Summary({"cause": now.cause, "comments": comments}, text)

    def example(self, item: str, question: str, *, explanation: str = "") -> Summary:
        """Add the item and its gold on `question` to the guidelines, as their next `version`."""
        from annotate.studies.review.examples import add_example

        study = self.opened
        added = add_example(study, item, place_of(study.task, question), explanation)
        text = f"{item} is an example in version {added.version} of the guidelines."
        if added.still_open:
            text += " People are yet to label it, and will now know its answer."
        return Summary({"version": added.version}, text)
