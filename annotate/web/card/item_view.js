import { blockBody, blockView, markUnanswered, toggleFolds } from "./blocks.js";
import { controlFor } from "./controls/registry.js";
import { sayIfFull } from "./controls/text.js";
import { byTouch } from "./device.js";
import { button, h, setText } from "./dom.js";
import { questionRow } from "./questions.js";

const ROOMY_OPTIONS = 13;
// More than the quote's lines hold on the widest screen.
const QUOTED = 1000;
const PER_TURN = ["user_turn", "assistant_turn", "tool_call"];

// One item beside its questions. In a thread, those about a turn stand with it instead.
// Nothing of a later turn is in the page before its step.
export class ItemView {
  constructor(draft, briefing, actions, veiled) {
    Object.assign(this, { draft, actions, veiled, blocks: new Map(), rows: [], headings: [] });
    // Decided by the task and never by the item, whose length must not show.
    const { questions, limits } = briefing;
    this.limits = limits;
    const roomy =
      questions.every((question) => !question.per && controlFor(question.type).roomy) &&
      questions.flatMap((question) => question.options).length <= ROOMY_OPTIONS;
    const isPair = draft.card.blocks.some(({ role }) => role === "first");
    this.isThread = !isPair && draft.slots.some(({ per }) => PER_TURN.includes(per));

    this.text = h("section", { class: "text", id: "item-text", tabindex: "0", "aria-label": "The item" });
    this.form = h("div", { class: "form", onscroll: () => this.showMore() });
    this.hint = h("div", { class: "hint", hidden: roomy });
    this.why = h("p", { class: "why", hidden: true });
    this.note = h("textarea", {
      rows: 2,
      maxlength: limits.text,
      "aria-label": "Note for the researcher",
      placeholder: `${draft.slots[0]?.votes ? "Your reason," : "A note"} for the researcher.${byTouch() ? "" : " Enter closes it."}`,
      dir: "auto",
      "data-note": true,
      oninput: () => (actions.writeNote(this.note.value), sayIfFull(this.note, actions)),
    });
    this.note.value = draft.note;
    this.note.hidden = !draft.note;
    this.panes = h(
      "div",
      { class: "panes", "data-layout": roomy ? "roomy" : "compact", "data-thread": this.isThread, "data-pair": isPair },
      this.text,
      h("section", { class: "side", "aria-label": "Questions" }, this.form, this.why, this.hint, this.note),
    );
    // A button in the text would keep the focus after a click, and take the next Enter.
    this.text.addEventListener("click", ({ detail, target }) => detail && target.closest("button") && this.row?.focus());
    this.veil = h(
      "div",
      { class: "screen" },
      h("p", {}, "The text is hidden until you ask for it. You can skip it unread."),
      button("Show the text", "V", actions.unveil, { class: "primary" }),
    );
    this.message = h("span", { class: "message", role: "alert" });
    this.flag = button("Flag", "F", actions.flag);
    this.format = button("Format", "M", actions.format);
    this.submit = button(h("span", {}, "Submit"), "Enter", actions.enter, { class: "primary" });
    this.skip = button("Skip", "S", actions.skip);
    const tools = [button("Back", "B", actions.back), this.skip, this.flag];
    this.element = h(
      "div",
      { class: "item" },
      veiled ? this.veil : this.panes,
      h("footer", {}, tools, button("Note", "N", actions.note), this.format, this.message, this.submit),
    );
  }

  unveil() {
    this.veiled = false;
    this.veil.replaceWith(this.panes);
  }

  update() {
    const { draft, feedback } = this;
    this.addBlocks();
    this.addRows();
    for (const row of this.rows) row.update(feedback?.expected);
    for (const { element, rows } of this.headings) element.hidden = rows.every((row) => row.element.hidden);
    this.panes.toggleAttribute("data-whole", Boolean(this.form.querySelector(".question:not([hidden])")));
    const current = feedback ? undefined : this.blocks.get(draft.cursor?.block)?.element;
    if (current !== this.current) this.current?.removeAttribute("data-current");
    (this.current = current)?.setAttribute("data-current", "");
    for (const row of this.rows) row.updateText(this.blocks);
    if (this.explained !== draft.cursor) {
      this.hint.replaceChildren(...h("div", {}, draft.cursor?.control.hint(draft.cursor)).childNodes);
    }
    this.explained = draft.cursor;
    if (feedback) this.hint.hidden = true;
    this.why.hidden = !feedback?.why;
    setText(this.why, feedback?.why ?? "");
    this.flag.setAttribute("aria-pressed", draft.flagged);
    this.format.setAttribute("aria-pressed", Boolean(this.html));
    const goesOn = feedback || draft.open().some((slot) => slot.locks);
    setText(this.submit.firstChild, this.action?.() ?? (goesOn ? "Continue" : "Submit"));
  }

  addBlocks() {
    const blocks = this.draft.card.blocks.filter((block) => !this.draft.byId.has(block.offered_by));
    if (this.blocks.size === blocks.length) return;
    for (const [index, block] of blocks.entries()) {
      if (block.step > this.draft.step || this.blocks.has(block.id)) continue;
      const apart = block.call && block.call !== blocks[index - 1]?.id && this.blocks.get(block.call);
      const { element, body } = blockView(block, apart ? () => this.point(apart.element) : undefined);
      body.append(blockBody(block, this.html?.get(block.id)));
      const turn = this.isThread ? h("div", { class: "turn" }, element) : element;
      this.blocks.set(block.id, { element, body, turn });
      this.text.append(turn);
      if (this.scrolled) this.unread ??= turn;
    }
    if (this.blocks.size === blocks.length) markUnanswered(blocks, this.blocks);
  }

  point(element) {
    element.scrollIntoView({ block: "nearest" });
    element.animate({ outline: ["3px solid", "3px solid transparent"], outlineOffset: ["-3px", "-3px"] }, 1500);
  }

  // `html` is by block; null goes back to the text as it was written.
  showFormatted(html) {
    const changed = html ?? this.html;
    this.html = html;
    for (const block of this.draft.card.blocks.filter(({ id }) => changed?.has(id))) {
      this.blocks.get(block.id)?.body.replaceChildren(blockBody(block, html?.get(block.id)));
    }
  }

  addRows() {
    const { draft } = this;
    for (const slot of draft.slots.slice(this.rows.length).filter(({ step }) => step <= draft.step)) {
      const row = questionRow(draft, slot, this.actions, this.limits);
      const shown = this.isThread && PER_TURN.includes(slot.per) && this.blocks.get(slot.block);
      // A screen reader reads the text as the first question about it takes focus.
      if (shown ? !shown.asks : this.rows.at(-1)?.slot.step !== slot.step) {
        row.element.setAttribute("aria-describedby", (shown?.element ?? this.text).id);
      }
      this.rows.push(row);
      if (shown) {
        row.turn = shown.turn;
        shown.asks ??= shown.turn.appendChild(h("div", { class: "asks" }));
        shown.asks.append(row.element);
      } else this.addToForm(row);
    }
  }

  addToForm(row) {
    const previous = this.lastInForm;
    if (previous ? previous.block !== row.block : row.block || this.isThread) {
      // In one column a part is far from its questions, so their heading quotes it.
      const quote = !row.slot.locks && !row.slot.prefill && row.block?.text.slice(0, QUOTED);
      const element = h("h2", { "data-quote": quote }, row.block?.heading ?? "As a whole");
      this.headings.push({ element, rows: [] });
      this.form.append(element);
    }
    this.headings.at(-1)?.rows.push(row);
    this.form.append(row.element);
    this.lastInForm = row;
  }

  get row() {
    return this.rows.find(({ slot }) => slot === this.draft.cursor);
  }

  showMore() {
    const { scrollTop, clientHeight, scrollHeight } = this.form;
    this.form.toggleAttribute("data-more", scrollTop + clientHeight < scrollHeight - 8);
  }

  // `picked` is the option that was just chosen, if the cursor is still on its question.
  focus(picked) {
    if (this.veiled) return this.veil.lastChild.focus();
    const { row } = this;
    if (this.feedback || !row) return this.submit.focus();
    row.focus();
    if (!this.element.isConnected) return;
    const option = [...row.element.querySelectorAll("input")].find(({ value }) => value === picked);
    // The whole of a long list cannot show, and what was just ticked must.
    if (option && row.element.offsetHeight > this.pane.clientHeight / 2) option.scrollIntoView({ block: "nearest" });
    else this.scrollTo(row);
    this.showMore();
    this.scrolled = true;
    this.unread = null;
  }

  // Reading comes first: a new item starts at its top, and a new turn at its first line.
  // Work that is taken up again, and a dispute, open at the turn in question.
  scrollTo(row) {
    const { draft, unread, scrolled } = this;
    const subject = this.blocks.get(row.slot.control.subject?.(draft, row.slot) ?? row.slot.block)?.turn;
    const moved = subject !== this.subject;
    this.subject = subject;
    if (!scrolled && !row.slot.votes && !draft.step && row === this.rows[0]) return;
    if (row.turn && (unread || moved)) return this.bringIntoView(unread ?? row.turn, row.turn);
    if (this.isOneColumn) {
      const start = unread ?? (!scrolled && !row.slot.block && row.slot.votes && subject);
      if (start) return this.bringIntoView(start, row.element);
      if (!scrolled && !subject && row.slot.votes) return;
    }
    row.element.scrollIntoView({ block: "nearest" });
    if (this.isOneColumn) return;
    if (unread) this.bringIntoView(unread, this.text.lastChild);
    else if (subject && moved) this.bringIntoView(subject, subject);
    else if (!scrolled && draft.step && !row.slot.votes) this.text.lastChild?.scrollIntoView({ block: "nearest" });
  }

  // As little as shows both. Where they do not fit, the start of `first` wins.
  bringIntoView(first, last) {
    const { top, bottom } = this.pane.getBoundingClientRect();
    const toEnd = Math.max(0, Math.ceil(last.getBoundingClientRect().bottom - bottom));
    this.pane.scrollBy({ top: Math.min(toEnd, Math.floor(first.getBoundingClientRect().top - top)) });
  }

  get pane() {
    return this.isOneColumn ? this.panes : this.text;
  }

  get isOneColumn() {
    return getComputedStyle(this.panes).overflowY === "auto";
  }

  offerRewrite() {
    this.rows.find(({ slot }) => slot === this.draft.rewriteAhead).element.scrollIntoView({ block: "nearest" });
    this.say(byTouch() ? "Tap a text to rewrite it." : "Press ↓ or click a text to rewrite it.");
  }

  // Move the focus along the current question's options, for those that have no digit.
  browse(by) {
    const inputs = [...(this.row?.element.querySelectorAll("input") ?? [])];
    const at = inputs.indexOf(document.activeElement);
    inputs.at(at < 0 ? Math.min(by, 0) : (at + by) % inputs.length)?.focus();
  }

  scrollText(pages) {
    this.pane.scrollBy({ top: pages * this.pane.clientHeight });
  }

  unfold() {
    if (!this.veiled) this.say(toggleFolds(this.pane) ? "" : "Nothing in view is folded.");
  }

  openNote() {
    if (this.veiled) this.element.lastChild.before(this.note);
    this.note.hidden = false;
    this.note.focus();
  }

  say(text) {
    setText(this.message, text);
  }
}
