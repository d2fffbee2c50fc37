"""Its method of `Study`."""

from annotate.api import Summary
from annotate.api.parts import StudyPart


class Tones(StudyPart):
    def tones(self) -> Summary:
        """Count the study's letters by their tone."""
        counts = self.dataset().items["tone"].value_counts().to_dict()
        return Summary(counts, ", ".join(f"{count} {tone}" for tone, count in counts.items()))
