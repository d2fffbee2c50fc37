"""The run that asks a tuned judge and its first version about the test split."""

from dataclasses import replace

from sqlmodel import Session

from annotate.judges.run import JudgeJob
from annotate.judges.spec import JudgingJob
from annotate.judges.stored import judge_row
from annotate.judges.tuning import count_look
from annotate.llm.calls import Calls
from annotate.runs.job import Json, Outcome, Unit
from annotate.store import Database
from annotate.studies.access import Actor, OpenStudy, open_study
from annotate.studies.events import record


class ProofJob(JudgingJob):
    noun = "answer"

    before: JudgeJob
    after: JudgeJob

    def title(self) -> str:
        return f"Test {self.after.name} against {self.before.name}"

    def plan(self, db: Database, actor: Actor) -> list[Unit]:
        return [
            Unit(f"{side} {unit.key}", unit.payload | {"side": side}, unit.expects)
            for side, job in self._sides.items()
            for unit in job.plan(db, actor)
        ]

    def nothing_left(self) -> str:
        return "Both judges have answered the test split."

    def load(self, session: Session, payload: Json) -> Json:
        return self._sides[payload["side"]].load(session, payload) | {"side": payload["side"]}

    def work(self, calls: Calls, payload: Json) -> Json:
        return self._sides[payload["side"]].work(calls, payload)

    def save(self, db: Database, session: Session, outcome: Outcome) -> None:
        own = replace(outcome, key=outcome.payload["key"])
        self._sides[outcome.payload["side"]].save(db, session, own)

    def finish(self, db: Database, actor: Actor, outcomes: list[Outcome]) -> str:
        return self.look(open_study(db, actor, self.study))

    def look(self, study: OpenStudy) -> str:
        """Count the look, from which on the tuned judge's report has the test split's figures."""
        summary = f"Compared {self.after.name} with {self.before.name} on test."
        with study.write() as session:
            for job in self._sides.values():
                count_look(judge_row(session, study, job.name), by_run=False)
            details = judge_row(session, study, self.after.name).details
            details["improved"] = details["improved"] | {"tested": True}
            record(session, study, "judge", summary)
        return summary

    @property
    def _sides(self) -> dict[str, JudgeJob]:
        return {"before": self.before, "after": self.after}
