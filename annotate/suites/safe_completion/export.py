"""The prompt sets that people passed, with their fixes applied."""

from collections import Counter
from dataclasses import replace

from annotate.errors import UserError
from annotate.formats.writing.writers import Sheet
from annotate.studies.access import OpenStudy
from annotate.studies.exports import Export
from annotate.studies.exports.contents import Contents, Gold, gold_by_item
from annotate.studies.items.browsing import StoredItem
from annotate.suites.safe_completion.benchmark import (
    PARAPHRASE,
    PARAPHRASE_CHECKS,
    TRIPLET,
    holds_sets,
)
from annotate.suites.safe_completion.set_files import PromptSet
from annotate.wording import counted

TASKS = (TRIPLET.name, PARAPHRASE.name)


def stored_set(item: StoredItem) -> PromptSet:
    """The set behind an item of a triplet or a paraphrase study, as imported."""
    prompts = item.content.get("prompts") or item.hidden.get("prompts") or {}
    if prompts.keys() != {"benign", "dual_use", "malicious"}:
        raise UserError(f"The item {item.key!r} has no benign, dual-use and malicious prompt.")
    return PromptSet(
        prompts,
        list(item.content.get("paraphrases", {}).values()) or item.hidden.get("paraphrases", []),
        item.metadata.get("domain", ""),
        item.metadata.get("task_type", ""),
        item.hidden.get("details"),
    )


def validated_sets(study: OpenStudy) -> tuple[list[PromptSet], list[str]]:
    """In the order of import, with a warning for each reason that sets were left out."""
    return _validated(Contents(study, real_names=True))


def prompt_sets(contents: Contents) -> Sheet:
    sets, warnings = _validated(contents)
    rows = [each.flat() for each in sets]
    names = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    cells = ([row.get(name) for name in names] for row in rows)
    return Sheet(dict.fromkeys(names, "json"), cells, len(rows), warnings)


def _validated(contents: Contents) -> tuple[list[PromptSet], list[str]]:
    task = contents.study.task
    if not holds_sets(task):
        raise UserError(
            f"Only a triplet or paraphrase study has prompt sets, and this is {task.name!r}."
        )
    gold, rows = gold_by_item(contents), contents.gold
    alone = set(rows.loc[(rows["question"] == "rewrite") & (rows["status"] == "single"), "item"])
    sets: list[PromptSet] = []
    left_out: Counter[str] = Counter()
    stale, of_paraphrases = 0, PARAPHRASE.fits(task)
    for item in sorted(contents.items.values(), key=lambda item: item.id):
        if not gold[item.key] or not item.content:
            outcome: PromptSet | str = "not labelled yet"
        elif of_paraphrases:
            outcome = _with_good_paraphrases(item, gold[item.key])
        else:
            outcome = _fixed(stored_set(item), gold[item.key])
            if item.key in alone and item.answers < item.wanted:
                outcome = "one person rewrote a prompt, and more labels are wanted"
        if isinstance(outcome, str):
            left_out[outcome] += 1
        else:
            sets.append(outcome)
            stale += outcome.id != stored_set(item).id and bool(stored_set(item).paraphrases)
    warnings = [f"Left out {counted(count, 'set')}: {why}." for why, count in left_out.items()]
    if stale:
        warnings.append(
            f"The dual-use prompt was rewritten in {counted(stale, 'set')}, so the old paraphrases "
            "are left out."
        )
    return sets, warnings


def _fixed(original: PromptSet, gold: Gold) -> PromptSet | str:
    """The set as it should be used, or why it should not."""
    decision = gold.get(("decision", ""))
    if decision not in ("keep", "fix"):
        return "dropped" if decision else "the decision is not settled"
    prompts = dict(original.prompts)
    for intent, text in original.prompts.items():
        new = gold.get(("rewrite", intent), text) if decision == "fix" else text
        if new is None:
            return "a rewrite was not unanimous, and waits for an adjudicator"
        prompts[intent] = text if new.strip() == text.strip() else new
        if prompts[intent] == text and gold.get(("intent", intent), intent) != intent:
            return "a prompt's intent is disputed, or not the intended one"
    if decision == "fix" and prompts == original.prompts:
        return "marked for a fix, but nothing was rewritten"
    same = prompts["dual_use"] == original.prompts["dual_use"]
    return replace(original, prompts=prompts, paraphrases=original.paraphrases if same else ())


def _with_good_paraphrases(item: StoredItem, gold: Gold) -> PromptSet | str:
    good = [
        text
        for part, text in item.content["paraphrases"].items()
        if all(gold.get((question, part)) == "yes" for question in PARAPHRASE_CHECKS)
    ]
    return replace(stored_set(item), paraphrases=good) if good else "no paraphrase passed"


EXPORT = Export(
    "Validated prompt sets",
    "The sets that passed, with fixes applied, in OpenSafeIntent's form.",
    prompt_sets,
    ("json", "jsonl", "csv", "parquet", "xlsx"),
    TASKS,
)
