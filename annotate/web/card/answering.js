import { isLiteral } from "./blocks.js";
import { applyChanges, changesFrom } from "./correction.js";
import { byTouch } from "./device.js";
import { Draft } from "./draft.js";
import { ItemView } from "./item_view.js";
import { TypedNumber } from "./typed_number.js";

export const DOUBLE_TAP_MS = 500;
const FINGER_PX = 40;
const REPORT_EVERY_MS = 2000;

// What keys and clicks do while one item is on screen.
export class Answering {
  constructor(desk, card, { revisiting }) {
    const { briefing, state } = desk.deck;
    Object.assign(this, { desk, card, revisiting, version: briefing.version });
    // A skipped dialogue keeps its draft too, so that turns once seen stay locked.
    const fresh = !revisiting || card.saved.skipped;
    this.draft = new Draft(card, briefing.questions, fresh ? desk.drafts.get(card.token) : null);
    const changes = revisiting && desk.corrections.get(card.token);
    if (changes) applyChanges(this.draft, changes);
    this.reported = card.revealed?.step ?? 0;
    this.number = new TypedNumber(this.draft);
    this.actions = this.commands();
    this.view = new ItemView(this.draft, briefing, this.actions, state.preferences.hide_text);
    this.view.action = () => (this.forwards || this.passes ? "Forward" : revisiting && !fresh ? "Save" : null);
    this.view.skip.hidden = !fresh;
    this.view.element.addEventListener("click", (event) => this.dropSecondTap(event), true);
  }

  // A tap can show the next turn, whose answers then lie under the finger.
  dropSecondTap(event) {
    if (!event.detail) return; // a key made this click
    const tap = { at: event.timeStamp, x: event.clientX, y: event.clientY, step: this.draft.step };
    const last = this.lastTap;
    const again = last && tap.at - last.at < DOUBLE_TAP_MS && Math.hypot(tap.x - last.x, tap.y - last.y) < FINGER_PX;
    if (!again || last.step === tap.step) return void (this.lastTap = tap);
    last.at = tap.at;
    event.preventDefault();
    event.stopPropagation();
  }

  commands() {
    const { desk, draft } = this;
    const editable = () => !this.sent && !this.view.veiled;
    const edit = (change) => (...values) => {
      if (!editable()) return;
      this.number.end();
      change(...values);
      this.changed();
      this.view.focus(values[0] === draft.cursor ? values[1] : undefined);
    };
    const choose = edit((slot, value) => draft.pick(slot, value));
    const pick = (slot, value) => {
      choose(slot, value);
      if (editable() && draft.cursor === slot && draft.rewriteAhead) this.view.offerRewrite();
    };
    return {
      pick,
      digit: (key, at) => {
        if (!editable()) return;
        const { digits, option } = this.number.add(key, at);
        const { begun } = this.number;
        if (option) pick(draft.cursor, option.value);
        else if (digits !== key) this.changed();
        this.number.begun = begun;
        if (!option) this.view.say(`${digits} is not an option here.`);
        else if (digits !== key && key !== "0" && draft.cursor.control.role === "group") {
          this.view.say(`That is ${digits}. For each digit, type ${[...digits]}.`);
        }
      },
      endNumber: () => this.number.end(),
      move: edit((by) => draft.move(by)),
      clear: edit(() => draft.cursor && !draft.cursor.control.typed && draft.write(draft.cursor, "")),
      browse: (by) => {
        const slot = draft.cursor;
        const value = slot?.control.beside?.(slot, draft.picked(slot), by);
        if (value) pick(slot, value);
        else this.view.browse(by);
      },
      unfold: () => this.view.unfold(),
      scroll: (pages) => this.view.scrollText(pages),
      point: (slot) => {
        if (slot === draft.cursor || !draft.open().includes(slot)) return;
        draft.cursor = slot;
        this.view.update();
      },
      write: (slot, text) => (draft.write(slot, text), this.changed()),
      say: (message) => this.view.say(message),
      writeNote: (text) => ((draft.note = text), this.changed()),
      note: () => !this.sent && this.view.openNote(),
      leaveText: () => {
        const inNote = document.activeElement === this.view.note;
        if (inNote && !draft.cursor?.control.typed) this.view.focus();
        else this.view.text.focus();
      },
      flag: () => {
        if (this.sent) return;
        draft.flagged = !draft.flagged;
        this.changed();
        if (draft.cursor?.control.typed) this.view.text.focus(); // or the next key would be typed
        else this.view.focus();
      },
      unveil: () => {
        if (this.view.veiled) this.view.unveil();
        this.view.focus();
      },
      format: () => this.toggleFormat(),
      enter: () => this.enter(),
      skip: (event) => {
        this.view.focus();
        if (this.revisiting && !this.card.saved.skipped) this.view.say("You have answered this item, so it stays.");
        else if (!this.sent) desk.skip(this, event?.timeStamp ?? performance.now());
      },
      back: () => this.mayLeave() && desk.goBack(),
      list: () => this.mayLeave() && desk.listAnswers(),
      escape: () => this.revisiting && desk.leaveEarlier(),
    };
  }

  get unsaved() {
    return this.revisiting && this.draft.changed;
  }

  // Whether Enter only moves on to the next answer.
  get forwards() {
    return this.revisiting && !this.unsaved && (!this.card.saved.skipped || this.draft.missing().length > 0);
  }

  // Whether Enter only leaves an item that was answered on another device.
  get passes() {
    const { answers, flagged, note } = this.draft.submission();
    return Boolean(this.answeredElsewhere) && !Object.keys(answers).length && !flagged && !note;
  }

  mayLeave() {
    this.view.focus(); // or Enter would press the button that was clicked
    this.reportTurns();
    if (this.unsaved) {
      this.view.say(byTouch() ? "Save your change, or drop it." : "Enter saves your change. Esc drops it.");
    }
    return !this.unsaved && !this.sent;
  }

  changed() {
    const { desk, draft, card } = this;
    if (!this.revisiting || (card.saved.skipped && draft.step > draft.steps[0])) desk.drafts.set(card.token, draft);
    if (this.unsaved) desk.corrections.set(card.token, changesFrom(draft.base, draft.submission()));
    else if (this.revisiting) desk.corrections.delete(card.token);
    this.view.say("");
    this.view.update();
    if (this.revisiting) desk.render();
    this.reportSoon();
  }

  // Someone quick passes several steps a second, and those go in one report.
  reportSoon() {
    if (this.resting || this.draft.step <= this.reported) return;
    this.resting = true;
    setTimeout(() => {
      this.resting = false;
      if (this.desk.answering === this) this.reportSoon();
    }, REPORT_EVERY_MS);
    this.reportTurns();
  }

  // Tell the server which turns are locked. One that it already has stands, whatever was said here.
  async reportTurns({ keepalive = false } = {}) {
    const { draft, card } = this;
    const [locked, before] = [draft.lockedAnswers(), this.reported];
    if (this.sent || draft.step <= before || !Object.keys(locked).length) return;
    this.reported = draft.step;
    const request = this.desk.api.post("reveal", { token: card.token, step: draft.step, locked }, { keepalive });
    const standing = await request.catch(() => void (this.reported = before));
    if (!standing || this.sent || !draft.adopt(standing)) return;
    this.changed();
    this.view.say("You read further in another browser, and your answers there stand.");
    this.view.focus();
  }

  enter() {
    const { desk, draft, view } = this;
    if (view.veiled) return this.actions.unveil();
    if (this.sent) return view.feedback && desk.next();
    if (this.forwards) return desk.goForward();
    if (this.passes) return desk.pass(this);
    const before = draft.cursor;
    if (!draft.finishStep()) {
      this.changed();
      if (draft.cursor === before) view.say("This question needs an answer.");
      return view.focus();
    }
    const rewrite = draft.unrewritten();
    if (!rewrite) return desk.submit(this, { skipped: false });
    draft.cursor = (rewrite.control.typed && draft.open().find(({ id }) => id === rewrite.parent)) || rewrite;
    this.changed();
    view.say("Nothing is rewritten. Change the text, or the answer that asks for it.");
    view.focus();
  }

  showFeedback(feedback) {
    const { draft, view } = this;
    const expected = Object.entries(feedback.expected);
    const right = expected.filter(([id, value]) => draft.answers[id] === value).length;
    view.feedback = feedback;
    view.update();
    view.say(`${right} of ${expected.length} as expected.`);
    view.focus();
    // On a phone both may be out of view: the explanation, or else the first answer that differs.
    const [missed] = expected.find(([id, value]) => draft.answers[id] !== value) ?? [];
    const lesson = feedback.why ? view.why : view.rows.find(({ slot }) => slot.id === missed)?.element;
    lesson?.scrollIntoView({ block: "nearest" });
  }

  async toggleFormat() {
    const { view } = this;
    const blocks = this.card.blocks.filter((block) => !isLiteral(block));
    try {
      const reply = !view.html && (await this.desk.api.post("format", { texts: blocks.map(({ text }) => text) }));
      view.showFormatted(reply ? new Map(blocks.map(({ id }, at) => [id, reply.html[at]])) : null);
    } catch (refusal) {
      view.say(refusal.message);
    }
    view.update();
    if (view.element.isConnected && document.activeElement === view.format) view.focus();
  }
}
