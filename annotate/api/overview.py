"""The figures that the Overview page plots."""

from annotate.api.parts import StudyPart
from annotate.reports.headline import headline_blocks
from annotate.reports.layout.document import Block
from annotate.stats.summaries.headline import headlines
from annotate.studies.progress import study_progress


class OverviewPage(StudyPart):
    """What the Overview page shows, beyond the study's progress."""

    def headline(self) -> list[Block]:
        """Plot, for each question, how well people agree and how well each judge does."""
        dataset = self.dataset()
        tuned = [name for name, info in dataset.judges.items() if info.tuned]
        return headline_blocks(headlines(dataset), study_progress(self.opened).judges, tuned)
