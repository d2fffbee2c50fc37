"""Name, save and test the models that runs may use."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypedDict, Unpack

from annotate.api.parts import WorkspacePart
from annotate.api.runs import Run, StartOptions
from annotate.api.settings import Overview
from annotate.api.summary import Summary
from annotate.api.text import printable
from annotate.errors import UserError
from annotate.options import Option, command, option

if TYPE_CHECKING:
    from annotate.llm.models import Model

ModelChoice: TypeAlias = "Model | str"
ModelChoices: TypeAlias = "ModelChoice | Iterable[ModelChoice]"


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
    def model(self, name: ModelChoice, **options: Unpack[ModelOptions]) -> Model:
        """A saved model, any LiteLLM model, or `local/NAME`, to give to a run."""
        from annotate.runs.saved_models import resolve_model

        if not isinstance(name, str):
            return name
        return resolve_model(self.db, self.actor, name, **options)

    def saved_models(self) -> list[Model]:
        from annotate.runs.saved_models import saved_models

        return saved_models(self.db, self.actor)

    def models(self) -> Summary:
        """The saved models."""
        from annotate.llm.models import EXAMPLE_HOSTED, RECOMMENDED_LOCAL, Model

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
        """Save `model` as `name`, for every researcher. Prices are dollars a million tokens.

        Saving a used name again corrects that model, in its unfinished runs too. A name under
        which one model's replies stand is refused to any other.
        """
        from annotate.llm.models import describe_change
        from annotate.runs.saved_models import make_model, save_model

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
        """Forget a saved model. What it has judged or written stays."""
        from annotate.runs.saved_models import remove_model

        remove_model(self.db, self.actor, name)

    def test_model(
        self,
        model: ModelChoice,
        *,
        api_base: str | None = None,
        key_env: str | None = None,
        wait: bool = True,
    ) -> Run:
        """Make one small call. The run has `failed` if the model gave no usable answer."""
        from annotate.runs.model_check import CHECK_LIMITS, CheckJob

        self.context.open(create=True)
        # A run belongs to a study, which decides whether its starter may see it.
        study = "" if self.actor.owner else next(iter(Overview(self.context).studies()), "")
        job = CheckJob(model=self.model(model, api_base=api_base, key_env=key_env), study=study)
        return Run(self, job, CHECK_LIMITS).go(wait=wait)

    def _tested(self, models: ModelChoices, options: ModelOptions) -> list[Model]:
        """The models under test, which alone take the sampling options."""
        from annotate.llm.models import Model

        chosen = [models] if isinstance(models, str | Model) else list(models)
        if not chosen:
            raise UserError(f"Name at least one model, with {option('model')}.")
        return [self._one_of_several(model, options) for model in chosen]

    def _helper(self, model: ModelChoice | None, options: ModelOptions) -> Model | None:
        """One that checks, or plays the user."""
        address: ModelOptions = options | {"temperature": None, "max_tokens": None}
        return self._one_of_several(model, address) if model else None

    def _one_of_several(self, model: ModelChoice, options: ModelOptions) -> Model:
        """The address is for the models that have none of their own."""
        from annotate.llm.models import LOCAL_PREFIX

        if not isinstance(model, str):
            return model
        given = model_options(options)
        if model.startswith(LOCAL_PREFIX) or any(m.alias == model for m in self.saved_models()):
            given |= {"api_base": None, "key_env": None}
        return self.model(model, **given)


def model_options(options: Any) -> ModelOptions:
    """Those among a run's options."""
    given: Any = {name: options.get(name) for name in ModelOptions.__annotations__}
    return given  # type: ignore[no-any-return]
