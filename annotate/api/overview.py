"""What waits for a study's researcher, and the figures that the Overview page plots."""

from dataclasses import dataclass, field

from annotate.api.parts import StudyPart
from annotate.reports.headline import headline_blocks
from annotate.reports.layout.document import Block
from annotate.runs.control import latest_runs
from annotate.runs.kinds import KINDS
from annotate.stats.summaries.headline import headlines
from annotate.studies.progress import StudyProgress, study_progress
from annotate.studies.quality.inbox import count_messages
from annotate.wording import counted


@dataclass(frozen=True)
class Waiting:
    """Something that needs the researcher now, and the page on which to deal with it."""

    text: str
    page: str
    action: str
    query: dict[str, str] = field(default_factory=dict)


class OverviewPage(StudyPart):
    """What the Overview page shows, beyond the study's progress."""

    def waiting(self, progress: StudyProgress) -> list[Waiting]:
        """List the runs that stopped by themselves, unread flags and notes, and disputes."""
        study, found = self.opened, []
        for status in latest_runs(study.db, study.actor, list(KINDS), study.name):
            run = status.run
            has_stopped = run.state in ("failed", "paused", "capped") or status.all_failed
            is_stuck = status.is_active and not status.is_attended
            if run.listed and (has_stopped or is_stuck):
                text = f"The run “{run.title}”: {status.words.lower()}."
                found.append(Waiting(text, "runs", "See why, and go on", {"run": str(run.id)}))
        if messages := count_messages(study):
            unread = counted(messages, "flag or note is", "flags and notes are")
            found.append(Waiting(f"{unread} waiting.", "flags", "Read the flags"))
        if progress.disputed_items:
            disputed = counted(progress.disputed_items, "item waits", "items wait")
            text = f"{disputed} for an adjudicator."
            found.append(Waiting(text, "adjudicate", "Settle the disputes"))
        return found

    def headline(self) -> list[Block]:
        """Plot, for each question, how well people agree and how well each judge does."""
        dataset = self.dataset()
        tuned = [name for name, info in dataset.judges.items() if info.tuned]
        return headline_blocks(headlines(dataset), study_progress(self.opened).judges, tuned)
