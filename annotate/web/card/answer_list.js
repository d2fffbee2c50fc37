// A person's own answers, a page at a time, each of which opens its item.

/** @import { Question, Slot } from "./controls/types.d.ts" */
/** @import { Card } from "./draft.js" */
/** @import { Trail } from "./trail.js" */
import { optionName } from "./controls/options.js";
import { button, h, setText } from "./dom.js";
import { Draft } from "./draft.js";

const PAGE = 50;
const EXCERPT = 200;
const WORDING = 60;
/** Past this many parts, the answers to one question are counted instead. */
const MOST_LISTED = 6;

export class AnswerList {
  /**
   * @param {Trail} trail
   * @param {{ questions: Question[], hideText: boolean, open(token: string): void, close(): void }} context
   */
  constructor(trail, context) {
    this.trail = trail;
    this.context = context;
    this.start = 0;
    this.rows = h("ol", { class: "list answers" });
    this.message = h("p", { class: "quiet", role: "status" }, "Fetching your answers…");
    this.pages = h("select", { "aria-label": "Which answers", hidden: true });
    this.pages.addEventListener("change", () => this.turnTo(Number(this.pages.value)));
    const heading = h("div", { class: "row" }, h("h2", {}, "Your answers"), this.pages);
    const region = { class: "reading", tabindex: "0", role: "region", "aria-label": "Your answers" };
    this.element = h(
      "div",
      { class: "item" },
      h("div", region, h("div", { class: "column" }, heading, this.message, this.rows)),
      h("footer", { class: "end" }, h("span"), button("Close", "Esc", context.close)),
    );
  }

  /** @param {string} [token] The answer to start on; the latest without it. */
  async show(token) {
    await this.trail.sync().catch(() => {}); // The page's own request says why.
    const { order } = this.trail;
    const at = token && order.includes(token) ? order.indexOf(token) : Math.max(0, order.length - 1);
    await this.turnTo(at - (at % PAGE));
    this.rows.querySelectorAll("button")[at % PAGE]?.focus();
  }

  /** @param {number} start */
  async turnTo(start) {
    this.start = start;
    const problem = await this.trail.sync(this.trail.order.slice(start, start + PAGE)).then(
      () => "",
      (refusal) => `${refusal.message} These are the answers that this page knows.`,
    );
    if (start !== this.start) return;
    const { order, cards } = this.trail;
    const shown = order.slice(start, start + PAGE);
    this.rows.replaceChildren(
      ...shown.flatMap((token, at) => this.row(token, cards.get(token), start + at + 1)),
    );
    setText(this.message, problem || (order.length ? "Choose one to see it or change it." : "None yet."));
    const ranges = Array.from({ length: Math.ceil(order.length / PAGE) }, (_, page) => {
      const [value, last] = [page * PAGE, Math.min(order.length, (page + 1) * PAGE)];
      return h("option", { value, selected: value === start }, `${value + 1} to ${last}`);
    });
    this.pages.replaceChildren(...ranges);
    this.pages.hidden = ranges.length < 2;
  }

  /** @param {number} by */
  move(by) {
    const all = [...this.rows.querySelectorAll("button")];
    all[all.indexOf(/** @type {HTMLButtonElement} */ (document.activeElement)) + by]?.focus();
  }

  /**
   * @param {string} token
   * @param {Card | undefined} card
   * @param {number} number
   */
  row(token, card, number) {
    if (!card?.saved) return [];
    const { skipped, flagged, note } = card.saved;
    // What was skipped may have been skipped so as not to read it.
    const first = card.blocks.find(({ role }) => role !== "system");
    const text = skipped || this.context.hideText ? "" : first?.text.slice(0, EXCERPT);
    const marks = [flagged && "Flagged", note && "Note"].filter(Boolean).join(" · ");
    const what = h(
      "span",
      { class: "what" },
      text && h("span", { dir: "auto" }, text),
      h("span", { class: "quiet summary" }, skipped ? "Skipped" : this.summary(card)),
    );
    const parts = [h("b", {}, String(number)), what, marks && h("span", { class: "votes" }, marks)];
    return h("li", {}, h("button", { type: "button", onclick: () => this.context.open(token) }, parts));
  }

  /** @param {Card} card */
  summary(card) {
    const draft = new Draft(card, this.context.questions);
    return this.context.questions.map(({ name, text }) => {
      const slots = draft.slots.filter(({ id, question }) => question === name && draft.answers[id]);
      const answers = slots.map((slot) => this.answer(draft, slot));
      const shown = answers.length > MOST_LISTED ? counted(answers) : answers;
      return shown.length > 0 && h("span", {}, `${text} `, h("b", { dir: "auto" }, shown.join("; ")));
    });
  }

  /**
   * @param {Draft} draft
   * @param {Slot} slot
   */
  answer(draft, slot) {
    const picked = draft.picked(slot);
    const options = slot.options.filter(({ value }) => picked.includes(value));
    if (slot.control.quotesTheItem) return picked.join(", ");
    if (options.length && slot.type !== "dispute:text") return options.map(optionName).join(", ");
    const written = options[0]?.label ?? picked.join(", ");
    if (this.context.hideText) return "Written";
    return written.length > WORDING ? `${written.slice(0, WORDING)}…` : written;
  }
}

/** @param {string[]} answers */
function counted(answers) {
  return [...new Set(answers)].map((one) => `${one} × ${answers.filter((each) => each === one).length}`);
}
