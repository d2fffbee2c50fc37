"""Agreement results in sentences, tables and figures."""

from collections.abc import Mapping, Sequence

from annotate.reports.headline import RELIABLE, TENTATIVE
from annotate.reports.layout.document import Block, Callout, Chapter, Report, Section
from annotate.reports.layout.numbers import adjudicated, show, words
from annotate.reports.layout.tables import Cell, Percent, Table
from annotate.reports.methods import methods_chapter
from annotate.reports.plots.figures import confusion_figure, forest_figure, pairs_figure
from annotate.stats.agreement.coefficients import COEFFICIENTS
from annotate.stats.agreement.intended import Intended
from annotate.stats.audit.scores import JudgeScore
from annotate.stats.estimate import Estimate
from annotate.stats.panels.panel import Panel
from annotate.stats.summaries.agreement import Agreement, AmongPeople, QuestionAgreement
from annotate.tasks import Question
from annotate.wording import counted

ANNOTATOR = "Another annotator"


def agreement_report(result: Agreement) -> Report:
    chapters = [
        Chapter(question_title(one.people.panel.question), agreement_sections(one, result.by))
        for one in result.questions.values()
    ]
    title = ": ".join(filter(None, ("Agreement", result.name)))
    return Report(
        title,
        result.provenance,
        [*chapters, *missing_chapter(result.missing_data), methods_chapter(result)],
        result.missing_data,
    ).with_judges(result.dataset.judge_titles)


def missing_chapter(sentences: Sequence[str]) -> list[Chapter]:
    """None where a study is whole."""
    title = "What the figures allow for"
    return [Chapter(title, [Section("All questions", sentences)])] if sentences else []


def question_title(question: Question) -> str:
    name = words(question.name)
    return name if question.text.casefold() == name.casefold() else f"{name}: {question.text}"


def agreement_sections(result: QuestionAgreement, by: str = "") -> list[Section]:
    people = result.people
    summary = people_blocks(people)
    if result.options and people.items:
        summary.append(_options_table(result))
    against_gold: list[Block] = []
    if result.judges:
        against_gold = [judges_table(people.panel, result.judges)]
        against_gold += order_tables(people.panel, result.judges)
    is_beside_people = bool(result.judges) and people.alpha.value is not None
    summary += [_beside_people(result)] if is_beside_people else against_gold
    if result.groups:
        summary.append(_groups_table(result, by))
    sections = [Section("Summary", [*_in_short(result), *summary])]
    if is_beside_people:
        sections.append(Section("Against gold", against_gold))
    if people.intended and people.items:
        sections.append(Section("Intended and perceived", _intended(people, people.intended)))
    if people.items:
        sections.append(Section("Labels", _labels(people), detail=True))
    if people.pairs:
        sections.append(Section("Annotators", _annotators(people), detail=True))
    return sections


def _in_short(result: QuestionAgreement) -> list[Block]:
    """Whether people agree, what to do next, and a picture of the judges beside them."""
    alpha = result.people.alpha
    if alpha.low is None or alpha.high is None:
        return []
    if alpha.low >= RELIABLE:
        found = Callout("People agree well", ["Next: Use their labels as gold."], "good")
    elif alpha.low >= TENTATIVE:
        step = "Next: Settle the disputes, and read the disagreements for gaps in the guidelines."
        found = Callout("People agree well enough for tentative conclusions", [step], "good")
    elif alpha.high < TENTATIVE:
        step = "Next: Read the disagreements, and mend the guidelines in a new round."
        found = Callout("People agree too little for their labels to be relied on", [step], "bad")
    else:
        step = "Next: Read the disagreements, and have more items labelled by two people."
        found = Callout("It is still open whether people agree well enough", [step], "caution")
    judged = {name: one.alpha for name, one in result.judges.items() if one.alpha.value is not None}
    if not judged:
        return [found]
    title, alphas = "Judges beside the annotators", {ANNOTATOR: alpha} | judged
    note = "An alpha of 0 is guessing, and 1 is full agreement. Lines are 95% intervals."
    axis = "Alpha with an annotator"
    return [found, *forest_figure("alphas", title, note, axis, {"alpha": alphas}, band=alpha)]


def _beside_people(result: QuestionAgreement) -> Table:
    own = result.people.alpha
    rows: list[list[Cell]] = [[ANNOTATOR, own.n, own]]
    rows += [[name, one.alpha.n, one.alpha] for name, one in result.judges.items()]
    note = (
        "A judge's alpha pairs its valid answer with each person's, disputed items included, so a "
        "judge as good as an annotator stands level with people."
    )
    return Table("Judges beside people", ["With an annotator", "n", "Alpha"], rows, note)


def people_blocks(people: AmongPeople) -> list[Block]:
    panel = people.panel
    if not people.items and (panel.gold >= 0).any():
        return ["Its gold labels come with no annotators' votes, so agreement cannot be measured."]
    if not panel.size and panel.question.marks_sentences:
        return [
            "No person has answered this question about an item that has its text. Agreement is by "
            "sentence, so items without their text are left out."
        ]
    if not people.items:
        return ["No person has answered this question yet, so there is no agreement to measure."]
    rows: list[list[Cell]] = []
    for key, estimate in people.coefficients.items():
        entry = COEFFICIENTS[key]
        figure = Percent(estimate) if entry.percent else estimate
        rows.append([entry.title, figure, estimate.n, entry.meaning])
        if key == "alpha" and (own := people.sample_alpha):
            meaning = "Unweighted. It describes the items that were drawn, and not the study."
            rows.append(["Alpha of the sample itself", own, own.n, meaning])
    if near := people.within_one_turn:
        noun = "step" if panel.question.names_a_step else "turn"
        meaning = f"How often two people chose the same {noun} or neighbouring ones, or both none."
        rows.append([f"Within one {noun}", Percent(near), near.n, meaning])
    if mean := people.mean:
        low, high = panel.bounds
        meaning = f"Of the gold labels, on a scale from {low:g} to {high:g}.{_with_ties(mean)}"
        rows.append([f"Mean {words(panel.question.name).lower()}", mean, mean.n, meaning])
    note = panel.question.unit_note
    columns = ["Figure", "Estimate [95% interval]", "n", "What it means"]
    return [_headline(people), Table("Among people", columns, rows, note), *people.notes]


def _with_ties(estimate: Estimate, percent: bool = False) -> str:
    ends = adjudicated(estimate, percent)
    return ends and f" Ties count by their vote shares; adjudication could make it {ends}."


def _groups_table(result: QuestionAgreement, by: str) -> Table:
    rows: list[list[Cell]] = [
        [name, one.alpha.n, one.alpha, Percent(one.percent_agreement), *one.judge_alpha.values()]
        for name, one in result.groups.items()
    ]
    judges = [f"Alpha of {judge}" for judge in result.judges]
    return Table(f"Agreement by {by}", [words(by), "n", "Alpha", "Raw agreement", *judges], rows)


def _headline(people: AmongPeople) -> str:
    alpha = people.alpha
    panel = people.panel
    size = f"{counted(len(panel.people), 'annotator')} and {counted(people.items, 'item')}"
    if alpha.value is None:
        return f"Alpha is undefined, with {size}. {alpha.reason}"
    if (compared := panel.count_items(panel.raters > 1)) < people.items:
        size = f"the {counted(compared, 'item')} that two or more people rated"
    weighted = ", weighted by the sample's design" * bool(people.sample_alpha)
    sentence = f"Alpha is {show(alpha)} at the {people.level} level, from {size}{weighted}."
    if alpha.low is not None and alpha.high is not None:
        if alpha.low >= RELIABLE:
            sentence += " The whole interval is above 0.80, the usual bar for reliable labels."
        elif alpha.low >= TENTATIVE:
            sentence += (
                " The whole interval is above 0.67, the usual bar for tentative conclusions."
            )
        elif alpha.high < TENTATIVE:
            sentence += (
                " The whole interval is below 0.67, the usual bar for even tentative conclusions."
            )
        else:
            sentence += " The interval includes 0.67, the usual bar for tentative conclusions."
    if people.unresolved:
        lack = "with a tied entry" if panel.question.is_set else "without a gold label"
        sentence += f" The votes leave {counted(people.unresolved, 'item')} {lack}."
    return sentence


def judges_table(panel: Panel, scores: Mapping[str, JudgeScore]) -> Table:
    blanks = any(score.unanswered for score in scores.values())
    columns = ["Judge", "n", "Invalid", *["No answer"] * blanks, "Accuracy", "Kappa"]
    note = (
        "Accuracy is the share of valid answers that equal gold, and kappa is that agreement "
        "beyond chance. Gold is steadier than one person, so both run above people's alpha."
    )
    if panel.question.names_a_turn:
        columns.append(f"Within one {'step' if panel.question.names_a_step else 'turn'}")
    if left_out := max(score.without_gold for score in scores.values()):
        note += f" Left out for lack of gold, and likely the hard ones: up to {left_out:,}."
    rows: list[list[Cell]] = []
    for name, s in scores.items():
        near = [Percent(s.within_one_turn)] if s.within_one_turn else []
        lacking = [s.invalid, *[s.unanswered] * blanks]
        rows.append([name, s.n, *lacking, Percent(s.accuracy), s.kappa, *near])
    return Table("Judges against gold", columns, rows, note)


def order_tables(panel: Panel, scores: Mapping[str, JudgeScore]) -> list[Table]:
    """One for an ordered scale, and none for other questions."""
    rows: list[list[Cell]] = [
        [
            name,
            kappa.n,
            kappa,
            s.rank_correlation,
            s.icc,
            s.mean_absolute_error,
            s.mean_signed_error,
        ]
        for name, s in scores.items()
        if (kappa := s.weighted_kappa)
    ]
    columns = ["Judge", "n", "Quadratic kappa", "Rank correlation", "ICC", "Mean absolute error"]
    middle = "mean" if panel.question.level == "interval" else "median"
    note = (
        f"Against the {middle} of people's ratings, or gold where it was adjudicated or imported, "
        "so tied items count too. A positive signed error means that the judge scores higher."
    )
    return [Table("Judges on the scale", [*columns, "Mean signed error"], rows, note)] * bool(rows)


def _options_table(result: QuestionAgreement) -> Table:
    rows: list[list[Cell]] = [
        [
            result.people.panel.name(name),
            Percent(option.people.prevalence["yes"]),
            option.people.alpha,
            Percent(option.people.coefficients["percent_agreement"]),
            *(option.judges[judge].alpha for judge in result.judges),
        ]
        for name, option in result.options.items()
    ]
    judges = [f"Alpha of {judge}" for judge in result.judges]
    return Table("Each option", ["Option", "Picked", "Alpha", "Raw agreement", *judges], rows)


def label_names(panel: Panel) -> list[str]:
    return [panel.name(label) for label in panel.labels]


def _labels(people: AmongPeople) -> list[Block]:
    panel, names = people.panel, label_names(people.panel)
    shares: list[list[Cell]] = [
        [panel.name(label), Percent(share), Percent(people.shares[label]), share.n]
        for label, share in people.prevalence.items()
    ]
    blocks: list[Block] = [
        *confusion_figure(
            "people",
            "Which labels people confuse",
            people.confusion,
            ("One person", names),
            ("Another", names),
            "Each two people who answered the same item count once, on both sides of the diagonal.",
        ),
        Table(
            "How often each label is given",
            ["Label", "Share of ratings", "Share of items", "n"],
            shares,
            "The share of items is by gold, with ties by their vote shares, as in Results.",
        ),
    ]
    if people.mean_by_part:
        rows: list[list[Cell]] = [[words(p), m, m.n] for p, m in people.mean_by_part.items()]
        blocks.append(Table("Mean answer for each part", ["Part", "Mean", "n"], rows))
    return blocks


def _annotators(people: AmongPeople) -> list[Block]:
    rows: list[list[Cell]] = [
        [name, one.n, Percent(one.agreement), one.kappa, one.alpha_without]
        for name, one in people.annotators.items()
    ]
    columns = ["Annotator", "Ratings", "Agrees with the rest", "Kappa", "Alpha without them"]
    note = "Where alpha rises without someone, they read the guidelines differently from the rest."
    return [*pairs_figure(people.pairs), Table("Each annotator", columns, rows, note)]


def _intended(people: AmongPeople, intended: Intended) -> list[Block]:
    question, names = people.panel.question, label_names(people.panel)
    title = "Intent separation" if question.name == "intent" else "Items as intended"
    meaning = "Items in which every blind gold label is the one that the authors intended."
    meaning += _with_ties(intended.separation, percent=True)
    rows: list[list[Cell]] = [[title, Percent(intended.separation), intended.separation.n, meaning]]
    if question.per:
        meaning = "The same for each part on its own."
        rows.append(["Labels as intended", Percent(intended.match), intended.match.n, meaning])
    note = ""
    if intended.unresolved:
        note = f"Items with a tie that awaits adjudication: {intended.unresolved:,}."
    blocks: list[Block] = [
        Table("Gold against intended", ["Figure", "Estimate", "n", "What it means"], rows, note),
        *confusion_figure(
            "intended",
            "Intended by perceived",
            intended.confusion,
            ("Intended", names),
            ("Perceived", names),
            "Perceived is the gold label, from people who did not see the intended one. "
            "Ties are not here.",
        ),
    ]
    for column, groups in intended.separation_by.items():
        rows = [[name, Percent(share), share.n] for name, share in groups.items()]
        heading = words(column)
        blocks.append(Table(f"{title} by {heading.lower()}", [heading, title, "n"], rows))
    return blocks
