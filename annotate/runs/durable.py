"""Lanes as DBOS workflows: queued once, taken by any worker, and taken over from a dead one."""

from collections.abc import Callable
from pathlib import Path

from dbos import DBOS, SetWorkflowID

from annotate.runs.execution import count_lanes
from annotate.runs.presence import OWN_QUEUE_PREFIX
from annotate.store import Database
from annotate.store.engines import create_private
from annotate.store.tables.runs import Run, Worker

POLL_SECONDS = 0.2
_UNENDED = ["ENQUEUED", "PENDING"]


class LaneQueue:
    """DBOS is one for each process, and so is this."""

    def __init__(self, db: Database, worker: Worker, drive: Callable[[str, int], bool]) -> None:
        @DBOS.step(name="drive")
        def drive_step(attempt: str, lane: int) -> bool:
            return drive(attempt, lane)

        @DBOS.workflow(name="lane")
        def lane_workflow(queue: str, attempt: str, lane: int, shift: int) -> None:
            if drive_step(attempt, lane):
                self._enqueue(queue, attempt, lane, shift + 1)

        self._workflow = lane_workflow
        # On SQLite a file apart, so that polling the queue never holds up a label.
        url = f"sqlite:///{db.path}.queue" if db.path else db.location
        if db.path:
            create_private(Path(f"{db.path}.queue"), like=db.path)
        DBOS(
            config={
                "name": "annotate",
                "system_database_url": url,
                "executor_id": worker.id,
                "application_version": "lanes-1",
                "log_level": "ERROR",
                "sys_db_pool_size": 5,
                "enable_otlp": False,
            }
        )
        if worker.queue:
            DBOS.listen_queues([worker.queue])
        DBOS.launch()

    def offer(self, run: Run) -> None:
        """Queue a run's lanes. Every worker does, and their ids make it happen once."""
        self._register(run)
        for lane in range(count_lanes(run)):
            self._enqueue(run.queue, run.attempt, lane, 0)

    def rescue(self, run: Run, alive: Callable[[], set[str]]) -> bool:
        """Queue again the lanes of workers that died. False if the run has no lane left."""
        lanes = DBOS.list_workflows(
            workflow_id_prefix=run.attempt, status=_UNENDED, load_input=False, load_output=False
        )
        if any(lane.status == "ENQUEUED" for lane in lanes):
            self._register(run)  # Another worker may have tidied it away just as the run resumed.
        workers = alive()
        orphans = [
            lane.workflow_id
            for lane in lanes
            if lane.status == "PENDING" and lane.executor_id not in workers
        ]
        if orphans:
            DBOS.resume_workflows(orphans, queue_name=run.queue)
        return bool(lanes)

    def tidy(self, in_use: Callable[[], set[str]]) -> None:
        """Drop the queues of runs that have ended: workers poll every queue that there is."""
        own = {
            queue.name for queue in DBOS.list_queues() if queue.name.startswith(OWN_QUEUE_PREFIX)
        }
        for name in own - in_use():
            DBOS.delete_queue(name)

    def _register(self, run: Run) -> None:
        DBOS.register_queue(run.queue, polling_interval_sec=POLL_SECONDS)

    def _enqueue(self, queue: str, attempt: str, lane: int, shift: int) -> None:
        with SetWorkflowID(f"{attempt}-{lane}-{shift}"):
            DBOS.enqueue_workflow(queue, self._workflow, queue, attempt, lane, shift)
