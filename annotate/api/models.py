"""Name, save and test the models that runs may use."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypeAlias, TypedDict, Unpack

from annotate.api.parts import WorkspacePart
from annotate.api.runs import Run, StartOptions
from annotate.api.settings import Overview
from annotate.api.summary import Summary
from annotate.api.text import printable
from annotate.errors import UserError
from annotate.llm.models import (
    EXAMPLE_HOSTED,
    LOCAL_PREFIX,
    RECOMMENDED_LOCAL,
    Model,
    describe_change,
)
from annotate.options import Option, check_options, command, option, picked
from annotate.runs.model_check import CHECK_LIMITS, CheckJob
from annotate.runs.saved_models import (
    make_model,
    remove_model,
    resolve_model,
    save_model,
    saved_models,
)

__all__ = [
    "EXAMPLE_HOSTED",
    "LOCAL_PREFIX",
    "RECOMMENDED_LOCAL",
    "AddressOptions",
    "Model",
    "ModelChoice",
    "ModelChoices",
    "ModelOptions",
    "Models",
    "RunOptions",
    "model_options",
]

ModelChoice: TypeAlias = Model | str
ModelChoices: TypeAlias = ModelChoice | Iterable[ModelChoice]


class AddressOptions(TypedDict, total=False):
    """Where a model is reached."""

    api_base: Annotated[
        str | None,
        Option(
            "An Ollama, vLLM or llama.cpp server.",
            "Address",
            placeholder="http://localhost:11434/v1",
            metavar="URL",
        ),
    ]
    key_env: Annotated[
        str | None,
        Option(
            "The name of the environment variable that holds the key. A key is never stored.",
            "Variable that holds the key",
            placeholder="The provider's usual one, if any",
            metavar="NAME",
        ),
    ]


class ModelOptions(AddressOptions, total=False):
    """Where a model is reached, and how it samples."""

    temperature: Annotated[
        float | None, Option("Left out for models that take none.", least=0, most=2, step=0.1)
    ]
    max_tokens: Annotated[
        int | None, Option("The longest reply, in tokens.", "Longest reply, in tokens", least=1)
    ]


class RunOptions(ModelOptions, StartOptions, total=False):
    """What every method that calls models takes."""


class Models(WorkspacePart):
    """Name, save and test the models that runs may use."""

    def model(self, name: ModelChoice, **options: Unpack[ModelOptions]) -> Model:
        """Make a model with its settings, to give to a method that calls models.

        Args:
            name: A saved model, any LiteLLM model, `local/NAME`, or a model to copy.
            **options: Its address, key variable, temperature and longest reply.

        Example:
            >>> workspace.model("lab", temperature=0.7).temperature
            0.7
        """
        check_options(options, ModelOptions)
        if isinstance(name, str):
            return resolve_model(self.db, self.actor, name, **options)
        given: dict[str, Any] = dict(model_options(options))
        return make_model(**name.model_dump() | given) if given else name

    def saved_models(self) -> list[Model]:
        """Return the saved models, in the order of their names."""
        return saved_models(self.db, self.actor)

    def models(self) -> Summary:
        """List the saved models, with where each runs and what it costs.

        Example:
            >>> [model["alias"] for model in workspace.models()["models"]]
            ['lab']
        """
        saved = self.saved_models()
        lines = [printable(f"{m.label}: {m.name}, {m.place}, {m.price_words}") for m in saved]
        lines += [printable(model.retirement) for model in saved if model.retirement]
        rows = [model.model_dump() for model in saved]
        hosted, local = (
            command(f"models add {name}", f"workspace.add_model({name!r})")
            for name in (EXAMPLE_HOSTED, RECOMMENDED_LOCAL)
        )
        text = "\n".join(lines) or (
            f"No model is saved. With a key in .env: {hosted}\n"
            f"With no key: `./run install-local`, then {local}"
        )
        return Summary({"models": rows}, text, rows, list(Model.model_fields))

    def add_model(
        self,
        name: str,
        model: str | None = None,
        *,
        input_price: float | None = None,
        output_price: float | None = None,
        replace: bool = True,
        **options: Unpack[ModelOptions],
    ) -> Model:
        """Save a model under a name, for every researcher to use.

        Saving a name again corrects that model, in its unfinished runs too. Once a study holds a
        model's replies under a name, no other model can take that name.

        Args:
            name: The name to save it under.
            model: The name that LiteLLM or the server knows it by. The default is `name`.
            input_price: US dollars for a million input tokens. The default is the listed price.
            output_price: US dollars for a million output tokens.
            replace: False refuses a name that is already saved.
            **options: Its address, key variable, temperature and longest reply.

        Example:
            >>> workspace.add_model("qwen", "qwen3:8b", api_base="http://localhost:11434/v1").label
            'qwen'
        """
        check_options(options, ModelOptions)
        prices = {"input_price": input_price, "output_price": output_price}
        made = make_model(model or name, **prices, **options)
        db = self.context.open(create=True)
        earlier = {each.label: each for each in self.saved_models()}
        saved = save_model(db, self.actor, name or made.name, made, replace=replace)
        if saved.label in earlier:
            self.feedback.tell(printable(describe_change(earlier[saved.label], saved)))
        if saved.retirement:
            self.feedback.tell(printable(saved.retirement))
        return saved

    def remove_model(self, name: str) -> None:
        """Forget a saved model, and stop the runs that call it. What it has made stays.

        Args:
            name: The name that it was saved under.
        """
        remove_model(self.db, self.actor, name)

    def test_model(
        self,
        model: ModelChoice,
        *,
        wait: bool = True,
        **options: Unpack[AddressOptions],
    ) -> Run:
        """Make one small call, to see whether a model answers.

        Args:
            model: A saved model, any LiteLLM model, or `local/NAME`.
            wait: False leaves the call to the app's workers, and returns at once.
            **options: Its address and key variable.

        Returns:
            The run, whose `failed` is 1 if the model gave no usable answer.
        """
        check_options(options, AddressOptions)
        self.context.open(create=True)
        # A run belongs to a study, which decides whether its starter may see it.
        study = "" if self.actor.owner else next(iter(Overview(self.context).studies()), "")
        job = CheckJob(model=self.model(model, **options), study=study)
        return Run(self, job, CHECK_LIMITS).go(wait=wait)

    def _tested(self, models: ModelChoices, options: ModelOptions) -> list[Model]:
        """Resolve the models under test. Only these take the sampling options."""
        chosen = [models] if isinstance(models, str | Model) else list(models)
        if not chosen:
            raise UserError(f"Name at least one model, with {option('model')}.")
        return [self._one_of_several(model, options) for model in chosen]

    def _helper(self, model: ModelChoice | None, options: ModelOptions) -> Model | None:
        """Resolve a model that checks others' output, or plays the user."""
        address: ModelOptions = options | {"temperature": None, "max_tokens": None}
        return self._one_of_several(model, address) if model else None

    def _one_of_several(self, model: ModelChoice, options: ModelOptions) -> Model:
        """Resolve a model. A saved, local or ready-made one keeps its own address."""
        given = model_options(options)
        if (
            not isinstance(model, str)
            or model.startswith(LOCAL_PREFIX)
            or any(saved.alias == model for saved in self.saved_models())
        ):
            given |= {"api_base": None, "key_env": None}
        return self.model(model, **given)


def model_options(options: Mapping[str, Any]) -> ModelOptions:
    """Pick the model options that were given from among a run's options."""
    return picked(options, ModelOptions)
