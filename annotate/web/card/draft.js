import { withNumbers } from "./controls/options.js";
import { controlFor } from "./controls/registry.js";

// One person's answers to one item so far, and the question that they are on.
export class Draft {
  constructor(card, questions, kept) {
    this.card = card;
    const asked = new Map(questions.map((each) => [each.name, { ...each, options: withNumbers(each.options) }]));
    this.slots = card.slots.map((slot) => {
      const whole = { ...asked.get(slot.question), ...slot };
      const control = controlFor(whole.type);
      return { ...whole, control, options: control.options(whole) };
    });
    this.byId = new Map(this.slots.map((slot) => [slot.id, slot]));
    this.steps = [...new Set(this.slots.map((slot) => slot.step))];
    const answered = card.saved && !card.saved.skipped;
    const start = { answers: {}, flagged: false, note: "", ...structuredClone(card.saved ?? {}) };
    for (const { id, settled } of this.slots) if (settled !== undefined) start.answers[id] ??= settled;
    const { answers, flagged, note, seconds, step } = { ...start, ...kept };
    Object.assign(this, { answers, flagged, note, seconds: seconds ?? 0 });
    this.step = step ?? (answered ? this.steps.at(-1) : this.steps[0]) ?? 0;
    if (card.revealed && !answered) this.adopt(card.revealed);
    this.cursor = this.missing()[0] ?? this.open()[0];
    this.base = this.submission();
  }

  // Take over the turns that were read in another browser. True if that changes anything.
  adopt({ step = 0, answers = {} }) {
    const differs = step > this.step || Object.entries(answers).some(([id, value]) => this.answers[id] !== value);
    if (!differs) return false;
    Object.assign(this.answers, answers);
    this.step = Math.max(step, this.step);
    this.preselect();
    this.cursor = this.missing()[0] ?? this.open()[0];
    return true;
  }

  lockedAnswers() {
    const locked = this.slots.filter((slot) => this.isLocked(slot) && this.isAsked(slot) && this.answers[slot.id]);
    return Object.fromEntries(locked.map(({ id }) => [id, this.answers[id]]));
  }

  toJSON() {
    const { answers, flagged, note, seconds, step } = this;
    return { answers, flagged, note, seconds, step };
  }

  isAsked(slot) {
    if (!slot.when || slot.always) return true;
    const parent = this.byId.get(slot.parent);
    return Boolean(parent) && this.isAsked(parent) && slot.when.is.includes(this.answers[parent.id]);
  }

  isShown = (slot) => slot.step <= this.step && this.isAsked(slot);
  isLocked = (slot) => slot.locks && slot.step < this.step;
  open = () => this.slots.filter((slot) => this.isShown(slot) && !this.isLocked(slot));
  missing = () => this.open().filter((slot) => slot.required && !this.answers[slot.id]?.trim());

  // The first of the rewrites that an answer such as Fix asks for, if none of them changes anything.
  unrewritten() {
    const words = (text) => text.trim().split(/\s+/).join(" ");
    const original = (slot) => this.card.blocks.find(({ id }) => id === slot.block)?.text ?? "";
    const isNew = (slot) => ![words(original(slot)), ""].includes(words(this.answers[slot.id] ?? ""));
    const asked = this.open().filter((slot) => slot.prefill && slot.parent);
    return asked.find(({ parent }) => !asked.some((slot) => slot.parent === parent && isNew(slot)));
  }

  get changed() {
    return JSON.stringify(this.submission()) !== JSON.stringify(this.base);
  }

  picked(slot, answers = this.answers) {
    const value = answers[slot.id];
    return value === undefined ? [] : slot.control.picked(value);
  }

  pick(slot, value) {
    if (!this.open().includes(slot)) return;
    this.cursor = slot;
    const { answer, done } = slot.control.pick(slot, this.picked(slot), value);
    this.write(slot, answer);
    if (done) this.moveOn();
  }

  write(slot, text) {
    if (text) this.answers[slot.id] = text;
    else delete this.answers[slot.id];
  }

  move(by) {
    const open = this.open();
    this.cursor = open[open.indexOf(this.cursor) + by] ?? this.cursor;
  }

  // A box that starts with the item's text, as after Fix. A stray key would spoil it, so no digit leads in.
  get rewriteAhead() {
    const open = this.open();
    const next = open[open.indexOf(this.cursor) + 1];
    return next?.prefill && next.control.typed ? next : null;
  }

  moveOn() {
    if (this.rewriteAhead) return;
    if (this.cursor !== this.open().at(-1)) this.move(1);
    else this.finishStep();
  }

  // Go to what is still missing, else to the next turn. True once nothing is left to do.
  finishStep() {
    const [gap] = this.missing();
    const next = this.steps.find((step) => step > this.step);
    if (gap) this.cursor = gap;
    if (gap || next === undefined) return !gap;
    this.step = next;
    this.preselect();
    this.cursor = this.open().find((slot) => slot.step === next) ?? this.cursor;
    return false;
  }

  preselect() {
    for (const slot of this.open()) {
      if (!slot.votes && !(slot.id in this.answers)) this.write(slot, slot.control.suggest?.(this, slot));
    }
  }

  submission() {
    const given = this.slots.filter((slot) => this.isAsked(slot) && slot.id in this.answers);
    const answers = Object.fromEntries(given.map(({ id }) => [id, this.answers[id]]));
    return { answers, flagged: this.flagged, note: this.note };
  }
}
