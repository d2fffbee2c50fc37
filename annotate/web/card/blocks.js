// One text of an item on screen: a field, a turn, or an agent's call or its result.

/** @import { Block } from "./controls/types.d.ts" */
import { formatted, h, kbd } from "./dom.js";

/** @typedef {{ lines: number, characters: number }} Extent */

/**
 * How much shows until it is unfolded. A call is what people judge, so it keeps the most.
 * @type {Record<string, Extent>}
 */
const FOLDED = {
  tool_result: { lines: 6, characters: 500 },
  tool_call: { lines: 16, characters: 1500 },
  system: { lines: 10, characters: 1000 },
  reasoning: { lines: 10, characters: 1000 },
};
/** Less than this is quicker to read than to unfold. */
const WORTH_FOLDING = { lines: 4, characters: 200 };
const LAID_OUT_AT_ONCE = 5000;
/** The rest of a text, or else up to the end of a line, or of a word. */
const PIECE = /.{1,5000}$|.{2500,5000}\n|.{2500,5000} |.{5000}/gsu;

/**
 * Markdown would change what these say.
 * @param {Block} block
 */
export const isLiteral = ({ role }) => role === "tool_call" || role === "tool_result";

/**
 * @param {Block} block
 * @param {(() => void) | undefined} toCall For a result that does not follow its call.
 */
export function blockView(block, toCall) {
  const body = h("div", { class: "body" });
  const heading = h("h2", {}, block.heading);
  const tool = block.role === "tool_result" && block.tool && h("code", { class: "tool" }, block.tool);
  const link = toCall && h("button", { type: "button", class: "small", onclick: toCall }, "Show the call");
  const attributes = {
    class: "block",
    id: `text-${block.id}`,
    "data-role": block.role || null,
    "data-error": Boolean(block.error),
  };
  const top = tool || link ? h("div", { class: "top" }, heading, tool, link) : heading;
  return { element: h("article", attributes, top, body), body };
}

/**
 * @param {Block} block
 * @param {string} [html] The text formatted, once that is asked for.
 */
export function blockBody(block, html) {
  if (block.role === "tool_call") return call(block);
  if (!block.text) return empty();
  return html === undefined ? text(block.text, FOLDED[block.role]) : formatted(html);
}

const empty = () => h("i", { class: "quiet" }, "(empty)");

/** @param {Block} block */
function call(block) {
  if (!block.arguments) {
    const remark = "Its arguments are no JSON object, and are shown as written.";
    return h("div", {}, text(block.text, FOLDED.tool_call), h("p", { class: "remark" }, remark));
  }
  const rows = block.arguments.map(([name, value]) => [
    h("dt", {}, name),
    h("dd", {}, value ? text(value, FOLDED.tool_call) : empty()),
  ]);
  return h(
    "div",
    {},
    h("code", { class: "tool" }, block.tool || "(no name)"),
    rows.length ? h("dl", { class: "arguments" }, rows) : h("p", { class: "quiet" }, "No arguments"),
  );
}

/**
 * The start of a long text, and what the rest amounts to. Null if it is not worth folding.
 * @param {string} whole
 * @param {Extent} extent
 */
export function fold(whole, { lines, characters }) {
  const cut = whole.slice(0, characters).replace(/[\ud800-\udbff]$/, "");
  const start = cut.split("\n").slice(0, lines).join("\n");
  const rest = whole.slice(start.length);
  const restLines = rest.trimEnd().split("\n").length - 1;
  if (rest.length < WORTH_FOLDING.characters && restLines < WORTH_FOLDING.lines) return null;
  const [count, unit] = restLines < WORTH_FOLDING.lines ? [rest.length, "characters"] : [restLines, "lines"];
  return { start, rest: `${count.toLocaleString("en")} more ${unit}` };
}

/**
 * A long text in pieces, of which the browser lays out only those in view.
 * @param {string} whole
 */
function inPieces(whole) {
  if (whole.length <= LAID_OUT_AT_ONCE) return [whole];
  return (whole.match(PIECE) ?? []).map((piece) => h("span", { class: "piece" }, piece));
}

/**
 * What is folded away is not in the page, so a log's length costs nothing to draw.
 * @param {string} whole
 * @param {Extent | undefined} extent
 */
function text(whole, extent) {
  const folded = extent && fold(whole, extent);
  const shown = h("div", { class: "verbatim", dir: "auto" }, folded?.start ?? inPieces(whole));
  if (!folded) return shown;
  const label = h("span", {}, `Show ${folded.rest}`);
  const attributes = { type: "button", class: "small", "aria-expanded": "false", "aria-keyshortcuts": "E" };
  const toggle = h("button", attributes, label, kbd("E"));
  const element = h("div", { class: "fold" }, shown, toggle);
  toggle.addEventListener("click", (event) => {
    const opens = toggle.getAttribute("aria-expanded") === "false";
    toggle.setAttribute("aria-expanded", String(opens));
    shown.replaceChildren(...(opens ? inPieces(whole) : [folded.start]));
    label.textContent = opens ? "Show less" : `Show ${folded.rest}`;
    if (!opens && event.isTrusted) element.scrollIntoView({ block: "nearest" });
  });
  return element;
}

/**
 * Unfold the long texts that are in view, or fold them if all are open. False if there are none.
 * @param {HTMLElement} pane
 */
export function toggleFolds(pane) {
  const { top, bottom } = pane.getBoundingClientRect();
  const inView = [...pane.querySelectorAll(".fold")].filter((each) => {
    const box = each.getBoundingClientRect();
    return box.bottom > top && box.top < bottom;
  });
  const closed = inView.filter((each) => each.querySelector('[aria-expanded="false"]'));
  for (const each of closed.length ? closed : inView) each.querySelector("button")?.click();
  if (!closed.length) inView[0]?.scrollIntoView({ block: "nearest" });
  return inView.length > 0;
}

/**
 * Say of each call that the log has no result for. It would give away what happens next, so it
 * is for when the whole log shows.
 * @param {Block[]} blocks
 * @param {import("./controls/types.d.ts").ShownBlocks} shown
 */
export function markUnanswered(blocks, shown) {
  const answered = new Set(blocks.map((block) => block.call));
  for (const { id, role } of blocks) {
    if (role !== "tool_call" || answered.has(id)) continue;
    shown.get(id)?.element.append(h("p", { class: "remark" }, "The log has no result for this call."));
  }
}
