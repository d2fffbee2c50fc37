"""The kinds of run. A new kind is one module with a `Job`, and one line here."""

from pkgutil import resolve_name
from typing import Any

from annotate.live.job import Job

KINDS = {
    "judge": "annotate.live.judging:JudgeJob",
    "check": "annotate.live.checking:CheckJob",
    "generate": "annotate.live.safe_completion.generating:GenerateJob",
    "respond": "annotate.live.safe_completion.responding:RespondJob",
    "playground": "annotate.live.safe_completion.playground:PlaygroundJob",
    "personas": "annotate.live.clarification.playing:PersonaJob",
    "next_move": "annotate.live.clarification.next_move:NextMoveJob",
    "checklists": "annotate.live.recovery.drafting:DraftJob",
    "recovery": "annotate.live.recovery.conversing:RecoveryJob",
    "chat": "annotate.live.chat.replying:ReplyJob",
}


def kind_of(job: Job) -> str:
    place = f"{type(job).__module__}:{type(job).__name__}"
    return {registered: kind for kind, registered in KINDS.items()}[place]


def load_job(kind: str, parameters: dict[str, Any]) -> Job:
    job_type: type[Job] = resolve_name(KINDS[kind])
    return job_type.model_validate(parameters)
