// Review's keys. Each tag and move waits here, with the disagreement that showed, until the page has
// done it: Streamlit drops a button's press when a second one follows at once.

/** @typedef {{ id: number, place: string, cause?: string, move?: number }} Command */
/**
 * @typedef {object} Page
 * @property {Element} parentElement
 * @property {{ causes: string[], controls: Record<string, string> }} data
 * @property {(name: string, value: Command[]) => void} setStateValue
 */

/** @type {Record<string, number>} */
const MOVES = { j: 1, k: -1, next: 1, previous: -1 };
/** In pixels. */
const A_FEW_LINES = 80;
const FRAMES_TO_SETTLE = 6;
const BUTTON = /\bst-key-(?:(next|previous)-repeats|review-tag-([a-z]+)-)/;
const FIRST_BOX = '[data-testid="stPopoverBody"] :is(input, textarea)';

/** @type {Command[]} */
let waiting = [];
let lastId = 0;
/** @type {Page | null} */
let page = null;
/** @type {string | undefined} */
let scrolledFor;

/** What is drawn with the text itself, and so is never ahead of it or behind it. */
function shown() {
  const mark = document.querySelector("[data-review-place]");
  if (!(mark instanceof HTMLElement)) return null;
  const { reviewPlace: place = "", cause = "", done = "0" } = mark.dataset;
  waiting = waiting.filter(({ id }) => id > Number(done));
  lastId = Math.max(lastId, Number(done));
  return { place, cause };
}

/** A key that is meant for the disagreement on its way must not land on the one that still shows. */
function isLeaving() {
  const leaving = Boolean(shown()) && waiting.some(({ move }) => move);
  document.body.toggleAttribute("data-too-soon", leaving);
  return leaving;
}

/** @param {{ cause?: string, move?: number }} command */
function send(command) {
  const now = shown();
  if (!now) return;
  document.body.removeAttribute("data-too-soon");
  lastId += 1;
  waiting.push({ id: lastId, place: now.place, ...command });
  page?.setStateValue("commands", [...waiting]);
}

/** @param {string} cause */
function tag(cause) {
  if (isLeaving()) return;
  const now = shown();
  const current = waiting.findLast(({ place }) => place === now?.place)?.cause ?? now?.cause;
  send({ cause: cause === current ? "" : cause });
}

/** @param {number} tries */
function enterMenu(tries) {
  const box = document.querySelector(FIRST_BOX);
  if (box instanceof HTMLElement) box.focus();
  else if (tries) setTimeout(enterMenu, 100, tries - 1);
}

/** @param {HTMLElement} control */
function open(control) {
  if (isLeaving()) return;
  control.focus();
  control.click();
  if (control.matches("button")) setTimeout(enterMenu, 250, 30);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { target } = event;
  if (!page || !shown() || !(target instanceof HTMLElement)) return;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const [key, { causes, controls }] = [event.key.toLowerCase(), page.data];
  if (target.closest(controls.c ?? "") && (key === "escape" || key === "enter")) {
    setTimeout(() => target.blur());
  }
  if (target.closest("input, textarea")) return;
  const [move, cause] = [MOVES[key], causes[Number(key) - 1]];
  const control = controls[key] && document.querySelector(controls[key]);
  if (!move && !cause && !control) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  if (event.repeat && (!move || waiting.length > 0)) return;
  if (move) send({ move });
  else if (cause) tag(cause);
  else if (control instanceof HTMLElement) open(control);
}

/**
 * The buttons go the same way as their keys, so that the two keep their order.
 * @param {MouseEvent} event
 */
function onClick(event) {
  const button = event.target instanceof Element && event.target.closest("button:enabled");
  const found = button && BUTTON.exec(button.closest('[class*="st-key-"]')?.className ?? "");
  if (!found || !page || !shown()) return;
  event.stopImmediatePropagation();
  const [, direction, cause] = found;
  if (direction) send({ move: MOVES[direction] });
  else if (cause && event.detail < 2) tag(cause);
}

/**
 * Called each time the page is drawn. A row of the list, further down, brings its text into view.
 * @param {Page} drawn
 */
export function follow(drawn) {
  const returned = drawn.parentElement !== page?.parentElement;
  page = drawn;
  document.body.toggleAttribute("data-review-keys", true);
  const place = shown()?.place;
  // The page may have been left before the last keys had reached it.
  if (returned && waiting.length > 0) page.setStateValue("commands", [...waiting]);
  if (place !== scrolledFor) document.querySelector('[data-testid="stMain"]')?.scrollTo(0, 0);
  scrolledFor = place;
}

/**
 * Open a long dialogue at the turn in question, whose animation says that it has been drawn.
 * @param {AnimationEvent} event
 */
function onDrawn({ animationName, target }) {
  if (animationName !== "review-drawn" || !(target instanceof Element)) return;
  const pane = target.closest('[class*="st-key-review-text-"]');
  if (!pane) return;
  const below = () => target.getBoundingClientRect().top - pane.getBoundingClientRect().top;
  // The turns around it take their real heights only as they come into view.
  const settle = (/** @type {number} */ frames) => {
    pane.scrollBy(0, below() - A_FEW_LINES);
    if (frames > 0) requestAnimationFrame(() => settle(frames - 1));
  };
  if (below() > pane.clientHeight - A_FEW_LINES) settle(FRAMES_TO_SETTLE);
}

addEventListener("animationstart", onDrawn);
addEventListener("keydown", onKey, true);
addEventListener("click", onClick, true);
