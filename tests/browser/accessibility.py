"""Run axe-core. Unless told otherwise it applies all of its default rules to the whole page."""

from functools import cache

from axe_playwright_python.sync_playwright import Axe

STREAMLITS_OWN = {"presentation-role-conflict": '[data-testid="stFileUploaderDropzone"]'}
"""By rule, the elements of Streamlit's that break it, and that no argument or style can mend."""

_FIND = """async ([within, rules, excused]) => {
  const { violations } = await axe.run(within ?? document, {
    resultTypes: ["violations"], elementRef: true, preload: false, ...(rules && { runOnly: rules }),
  });
  return violations.flatMap(({ id, nodes }) => nodes
    .filter(({ element }) => !(id in excused && element.matches(excused[id])))
    .map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`));
}"""


@cache
def _script():
    return Axe().axe_script


def violations(page, within=None, rules=None):
    if not page.evaluate("'axe' in window"):
        page.evaluate(_script())
    return page.evaluate(_FIND, [within, rules, STREAMLITS_OWN])
