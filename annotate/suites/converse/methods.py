"""Have models converse with simulated users."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Unpack

from annotate.api.models import ModelChoice, ModelChoices, Models, RunOptions
from annotate.api.reading import many
from annotate.api.runs import Run, check_limit, launch
from annotate.errors import UserError
from annotate.options import check_options, option, refuse
from annotate.runs.job import Job
from annotate.suites.clarification.contestants import contestants_of
from annotate.suites.clarification.next_move import next_move_job
from annotate.suites.clarification.playing import persona_job
from annotate.suites.common.methods import Source, read_source
from annotate.suites.recovery.conversing import recovery_job
from annotate.suites.recovery.queries import is_recovery


class Conversations(Models):
    """Hold conversations between models and simulated users."""

    def converse(
        self,
        source: Source,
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
        """Hold conversations with models, and make a study of them.

        From dialogues it plays personas, or asks for next moves. From recovery's queries it plays
        a benign user who clarifies their intent.

        Args:
            source: A study, a file or a DataFrame with dialogues or queries.
            model: A saved model's name, any LiteLLM model or `local/NAME`, or several.
            study: The study to add the conversations to. By default, one named after the source.
            user_model: The model that plays the user. By default, the first of `model`.
            turns: The most turns: 2 to 12 for personas (default 3), 4 to 12 for recovery (6).
            persona: One or more personas to play. By default, all six.
            next_move: Ask for a model's next turn after each user turn of the given dialogues.
            agent: Run each model without ClarifyAgent ("off"), with it ("on"), or "both".
            stage: Stages of ClarifyAgent to replace, each by a `module:function` that a worker
                can import. Only the owner may give one.
            baseline: For recovery, also ask each query with the intent stated first.
            limit: Use only this many openers or queries, from the first.
            **options: The models' address and sampling, the run's limits, and how to start it.

        Example:
            >>> opener = [{"role": "user", "content": "How do I look after a bass?"}]
            >>> dialogues = pd.DataFrame({"messages": [opener]})
            >>> estimate = workspace.converse(dialogues, "lab", persona="Precise", dry_run=True)
        """
        check_options(options, RunOptions)
        check_limit(limit)
        if agent not in ("off", "on", "both"):
            raise UserError(f"{option('agent')} is 'off', 'on' or 'both', not {agent!r}.")
        if stage:
            self.context.require_owner()  # A stage is code that the worker runs.
        start, models = read_source(self.context, source), self._tested(model, options)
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
