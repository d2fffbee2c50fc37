"""ClarifyAgent's stored state at each turn, in words."""

from annotate.studies.items.browsing import StoredItem
from annotate.suites.clarification.agent_state import Detail, Step
from annotate.suites.clarification.openers import prefixes
from annotate.suites.common.traces import Entry


def turn_entries(item: StoredItem) -> list[Entry]:
    """Describe each turn of a conversation. One held without the agent gives nothing."""
    steps = map(Step.model_validate, item.hidden.get("agent", ()))
    said = (prefix[-1]["content"] for prefix in prefixes(item))
    return [_turn(*pair) for pair in zip(steps, said, strict=False)]


def _turn(step: Step, said: str) -> Entry:
    state, plan, forecast = step.state, step.plan, step.forecast
    tracked = [
        _details(state.details),
        state.personas and f"Personas so far: {', '.join(state.personas)}",
        state.asked_about and f"Asked about: {', '.join(state.asked_about)}",
    ]
    aims = f"{forecast.persona}. Likely wants: {'; '.join(forecast.intents)}" if forecast else ""
    action = f"Ask about {plan.focus}." if plan.action == "clarify" else "Answer."
    lines = {
        "User": said,
        "Perception": _details(step.perception.details) if step.perception else "",
        "Forecasting": aims,
        "Tracking": "\n".join(line for line in tracked if line),
        "Planning": f"{action} {plan.reason}",
        "Problems": "\n".join(step.problems),
    }
    return Entry.of(f"Turn {state.turn}", lines)


def _details(details: list[Detail]) -> str:
    lines = (f"{d.name}: {d.status}" + (f" ({d.value})" if d.value else "") for d in details)
    return "\n".join(lines) or "No needed detail"
