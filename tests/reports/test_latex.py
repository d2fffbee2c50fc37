"""LaTeX tables, compiled by pdflatex with only the two packages that they ask for."""

import re
import shutil
import subprocess

import pytest

from annotate.metrics import measure
from annotate.reports.audit import audit_report
from annotate.reports.layout.document import Chapter, Report, Section
from annotate.reports.layout.exhibits import report_latex
from annotate.reports.layout.latex_table import table_latex
from annotate.reports.layout.tables import FigureCell, Percent, Table
from annotate.reports.results import results_report
from annotate.stats.estimate import Estimate
from annotate.stats.summaries.audit import audit
from tests.metrics.cases import Case
from tests.stats.tables import from_table, noisy

pytestmark = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")

NAMES = [
    "[x] $5 & 10% #1 _a_ ~^{}",
    r"*\n \end{tabular} ^^41",
    "通义千问",
    "Модель 🙂",
    "نموذج",
    "zephyr-β Łódź",
]


@pytest.fixture
def typeset(tmp_path):
    """Gives the log of a run that had no error and lost nothing."""

    def run(body, preamble=""):
        (tmp_path / "paper.tex").write_text(
            rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}{preamble}"
            f"\n\\begin{{document}}\n{body}\\end{{document}}\n",
            encoding="utf-8",
        )
        command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper.tex"]
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120, check=False)
        log = (tmp_path / "paper.log").read_text(errors="replace")
        assert ran.returncode == 0, log[-1500:]
        assert not re.findall(r"Float too large.*|Missing character.*|Overfull.*", log)
        return log

    return run


def labels(latex):
    return re.findall(r"\\label\{(.*?)\}", latex)


@pytest.mark.slow
def test_whole_reports_with_awkward_names_compile_and_no_label_repeats(typeset):
    case = Case("response")
    for number, model in enumerate(NAMES):
        for name in "12":
            scores = [(4, 0), (3, number % 2), (1, 0)]
            case.prompt_set(name, scores, model=model)
            case.prompt_set(name, scores, "judge 判", model)
    truth, table = noisy(60, raters=4)
    audited = audit(from_table(table[:2], dict(zip(NAMES, table[2:], strict=False)), truth))
    latex = report_latex(results_report(measure(case.dataset(name="研究")))) + report_latex(
        audit_report(audited)
    )
    typeset(latex)
    assert len(set(labels(latex))) == len(labels(latex)) == latex.count(r"\begin{table}")
    assert "tab:results-of-yanjiu:summary" in labels(latex)
    assert r"\nonlatin{通义千问}{TongYiQianWen}" in latex
    assert r"zephyr-$\beta$ Łódź" in latex


def test_every_character_of_the_commoner_scripts_compiles(typeset):
    codes = [*range(0x500), *range(0x1E00, 0x2300, 3), 0xFEFF, 0xFFFD, 0x1F600]
    rows = [["".join(map(chr, codes[at : at + 12]))] for at in range(0, len(codes), 12)]
    assert "Output written" in typeset(table_latex(Table("All", ["Text"], rows)))


def test_a_long_table_is_continued_and_many_tables_do_not_swamp_latex(typeset):
    long = Table("Long", ["Row", "Rate"], [[f"row {n}", n] for n in range(100)])
    short = [Table(f"T {n}", ["A"], [["x"]] * 20) for n in range(70)]
    latex = report_latex(Report("R", "", [Chapter("C", [Section("S", [long, *short])])]))
    typeset(latex)
    assert labels(latex)[:3] == ["tab:r:c-long", "tab:r:c-long:2", "tab:r:c-long:3"]
    assert all(f"row {n} &" in latex for n in range(100))


@pytest.mark.parametrize("padding", ["", "a wide column " * 3], ids=["beside", "stacked"])
def test_decimal_points_line_up_on_the_page(typeset, padding):
    cells = [
        Estimate(0.5, 0.25, 0.75),
        Estimate(-12.25, -100, 3),
        Percent(Estimate(1, 0.9, 1)),
        FigureCell(Estimate(0.051, 0.01, 0.2), percent=True),
    ]
    latex = table_latex(
        Table("T", ["A", "B", "Figure"], [[padding, padding, cell] for cell in cells])
    )
    # pdfTeX logs where on the page each value's decimal point falls.
    probed = re.sub(r"(?m)^((?:[^&]*& ){2}(?:\$-\$)?\d+(?:\\rlap\{)?)\.", r"\1\\probe.", latex)
    log = typeset(probed, r"\def\probe{\pdfsavepos\write-1{point at \the\pdflastxpos}}")
    places = re.findall(r"point at (\d+)", log)
    assert (len(places), len(set(places))) == (4, 1)
