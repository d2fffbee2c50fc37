"""Have models converse with simulated users, or with a study's people."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Unpack

from annotate.api.models import ModelChoice, ModelChoices, ModelOptions, Models, RunOptions
from annotate.api.parts import StudyPart
from annotate.api.reading import Data, check_options, many
from annotate.api.runs import Run, check_limit, launch
from annotate.api.sources import Sources
from annotate.errors import UserError
from annotate.options import option, refuse

if TYPE_CHECKING:
    from annotate.api.chat import ChatState
    from annotate.runs.job import Job
    from annotate.runs.sources import RunSource


class Conversations(Models, Sources):
    def converse(
        self,
        source: StudyPart | Data | RunSource,
        model: ModelChoices,
        *,
        study: str | None = None,
        user_model: ModelChoice | None = None,
        turns: int | None = None,
        persona: str | Iterable[str] | None = None,
        next_move: bool = False,
        agent: Literal["off", "on", "both"] = "off",
        stage: Mapping[str, str] | None = None,
        baseline: bool = True,
        limit: int | None = None,
        **options: Unpack[RunOptions],
    ) -> Run:
        """Hold conversations: personas, next moves, or for recovery a benign user who clarifies.

        `stage` replaces stages of ClarifyAgent, each by a `module:function` that a worker imports.
        """
        from annotate.suites.clarification.contestants import contestants_of
        from annotate.suites.clarification.next_move import next_move_job
        from annotate.suites.clarification.playing import persona_job
        from annotate.suites.recovery.conversing import recovery_job
        from annotate.suites.recovery.queries import is_recovery

        check_options(options, RunOptions)
        check_limit(limit)
        if agent not in ("off", "on", "both"):
            raise UserError(f"{option('agent')} is 'off', 'on' or 'both', not {agent!r}.")
        if stage:
            self.context.require_owner()  # A stage is code that the worker runs.
        start, models = self._source(source), self._tested(model, options)
        played: dict[str, Any] = {"user_model": self._helper(user_model, options), "limit": limit}
        played |= {} if turns is None else {"turns": turns}
        job: Job
        if is_recovery(start.task):
            wrapped = agent != "off"
            refuse("recovery", persona=persona, next_move=next_move, agent=wrapped, stage=stage)
            job = recovery_job(start, models, study, baseline=baseline, **played)
        elif not baseline:
            raise UserError(
                f"{option('baseline', False)} does not apply to clarification. Leave it out."
            )
        elif next_move:
            refuse(option("next_move"), persona=persona, turns=turns, user_model=user_model)
            job = next_move_job(start, contestants_of(models, agent, stage), study, limit)
        else:
            contestants = contestants_of(models, agent, stage)
            job = persona_job(start, contestants, study, personas=list(many(persona)), **played)
        if not (next_move or user_model):
            self.feedback.tell(
                f"{models[0].label} also plays the user. {option('user_model')} names another."
            )
        return launch(Run(self, job), options)

    def open_chat(
        self,
        study: str,
        model: ModelChoices,
        *,
        source: StudyPart | Data | RunSource | None = None,
        each: int = 6,
        turns: int = 6,
        **options: Unpack[ModelOptions],
    ) -> ChatState:
        """Let a study's people chat with hidden models, from its own openers or `source`'s."""
        from annotate.suites.chat.setup import open_chat

        check_options(options, ModelOptions)
        start = self._source(study if source is None else source)
        open_chat(self.db, self.actor, study, start, self._tested(model, options), each, turns)
        opened: ChatState = self._study(study).chat()
        return opened
