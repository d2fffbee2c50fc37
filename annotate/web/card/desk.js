import { AnswerList } from "./answer_list.js";
import { Answering, DOUBLE_TAP_MS } from "./answering.js";
import { Api } from "./api.js";
import { Clock } from "./clock.js";
import { Deck } from "./deck.js";
import { h, randomId } from "./dom.js";
import { History } from "./history.js";
import { Outbox } from "./outbox.js";
import { Places } from "./places.js";
import {
  awayScreen,
  consentScreen,
  endScreen,
  guidelinesScreen,
  messageScreen,
  welcomeScreen,
  withdrawnScreen,
  workScreen,
} from "./screens.js";
import { Shelf } from "./shelf.js";
import { StatusBar } from "./status_bar.js";
import { Trail } from "./trail.js";

const WITH_ITEMS = ["working", "training", "qualification"];
const MAY_CORRECT = ["working", "waiting", "finished", "resting"];

const LOADING = ["loading", () => messageScreen("One moment…", "Saving your answers and fetching items."), {}];

const remarks = ({ saved: { flagged, note } }) => ({ answers: {}, flagged, note });

// Decides what is on screen. An item that shows is never swapped for another by the server's word:
// the next key press would land on something that the person has not read. One that is withdrawn
// gives way to a notice.
export class Desk {
  constructor(data) {
    this.mode = data.mode;
    this.api = new Api(data);
    this.outbox = new Outbox(this.api, (results) => this.acknowledged(results));
    const showing = () => [this.current, this.earlier].filter(Boolean).map(({ card }) => card.token);
    this.deck = new Deck(this.api, this.outbox, () => this.dealt(), showing);
    this.trail = new Trail(this.api, this.outbox);
    this.drafts = new Shelf(data, "draft");
    this.corrections = new Shelf(data, "correction");
    this.seen = new Shelf(data, "seen");
    this.history = new History(this, (card) => new Answering(this, card, { revisiting: true }));
    this.places = new Places(this.api, () => this.render());
    this.clock = new Clock();
    this.bar = new StatusBar(data, (command) => this.run(command));
    this.stage = h("div", { class: "stage" });
    this.root = h("div", { class: "annotate-card" }, this.bar.header, this.bar.strip, this.bar.alert, this.stage);
  }

  open() {
    this.away = false;
    this.endedAs = null;
    this.clock.tick();
    this.deck.resume();
    this.outbox.send();
    this.places.refresh();
    this.resuming = true;
    this.render();
  }

  close() {
    this.answering?.reportTurns({ keepalive: true });
    const unsent = this.outbox.pending().map(({ token }) => token);
    const drafted = this.deck.cards.map(({ token }) => token).filter((token) => this.drafts.get(token));
    this.deck.release([...unsent, ...drafted]);
    this.current = this.earlier = this.covering = null;
    this.trail.forget();
  }

  heartbeat() {
    if (this.away) return;
    this.catchUp();
    if (!this.clock.idleFor(this.deck.briefing?.lease_minutes ?? Infinity) || !this.answering) {
      return this.deck.claim();
    }
    this.close();
    this.away = true;
    this.render();
  }

  // With what was done on another device, or could not be told to the server at the time.
  catchUp() {
    if (this.away) return;
    this.history.refresh();
    this.answering?.reportTurns();
    if (!this.answering || !this.places.all.length) this.places.refresh();
  }

  comeBack() {
    this.catchUp();
    if (!this.away) this.deck.claim();
  }

  // The item on screen stays though the server no longer deals it, so say if it has been answered.
  async dealt() {
    if (this.starting && this.deck.state.stage !== "welcome") this.starting = this.helping = false;
    this.dropWithdrawn();
    this.render();
    const { current, deck, trail } = this;
    if (!current || current.sent || current.answeredElsewhere || this.mode !== "label") return;
    const { token } = current.card;
    if (deck.problem || deck.cards.some((card) => card.token === token)) return;
    await trail.sync([token]).catch(() => {});
    const saved = trail.cards.get(token)?.saved;
    if (current.sent || !saved || saved.skipped) return;
    current.answeredElsewhere = true;
    current.view.update();
    this.render();
  }

  // The draft stays, since the researcher may put the item back.
  dropWithdrawn() {
    const { withdrawn = [] } = this.deck.state;
    const isGone = (answering) => withdrawn.includes(answering?.card.token);
    const close = () => this.overlay(null);
    if (isGone(this.answering)) {
      this.covering ??= ["withdrawn", () => withdrawnScreen(close), { enter: close, escape: close }];
    }
    if (isGone(this.current)) this.current = null;
    if (isGone(this.earlier)) this.earlier = null;
  }

  pass({ card }) {
    this.drafts.delete(card.token);
    this.next();
  }

  get answering() {
    return this.earlier ?? this.current;
  }

  countTime() {
    const seconds = this.clock.tick();
    if (this.answering && this.screen === this.answering) this.answering.draft.seconds += seconds;
  }

  // Returns whether the command means anything on this screen.
  run(name, argument, at) {
    this.countTime();
    const commands = {
      ignore: () => {},
      help: this.deck.briefing && (() => this.toggleHelp()),
      work: this.deck.briefing && this.places.elsewhere.length > 0 && (() => this.toggleWork()),
      ...this.commands,
    };
    // Keys that are meant for the item on its way must not land on the one that still shows.
    if (this.history.fetching) return name in commands;
    if (name === "escape" && this.clock.breakDue(this.deck.briefing?.break_minutes)) {
      this.clock.dismissBreak();
      this.render();
    } else if (name === "escape" && this.merged) {
      this.merged = 0;
      this.render();
    } else if (commands[name]) commands[name](argument, at);
    else return false;
    return true;
  }

  submit(answering, { skipped }) {
    const { card, draft } = answering;
    if (skipped) answering.reportTurns(); // a skip holds no answers, and what was locked must stay so
    const answer = {
      ...draft.submission(),
      ...(skipped && { answers: {} }),
      id: randomId(),
      token: card.token,
      // Later than whatever the server has, even if this device's clock is behind.
      sequence: Math.max(Date.now(), card.sequence + 1),
      version: answering.version,
      skipped,
      ...(answering.revisiting && { base: card.saved.skipped ? remarks(card) : draft.base }),
      seconds: Math.round(draft.seconds * 100) / 100,
    };
    this.merged = 0;
    this.outbox.add(answer);
    if (!skipped || draft.step === draft.steps[0]) this.drafts.delete(card.token);
    answering.sent = answer.id;
    if (!answering.revisiting) this.deck.remove(card, answer);
    if (answering.revisiting || card.stage === "working") this.trail.remember(card, answer);
    this.endedAs = null;
    if (answering.revisiting) return this.goForward();
    if (card.stage !== "training" || skipped) return this.next();
    answering.view.say("Checking…");
    this.render();
  }

  acknowledged(results) {
    const mine = results.find(({ id }) => id === this.current?.sent);
    if (mine?.feedback) this.current.showFeedback(mine.feedback);
    else if (mine) this.current = null;
    const merged = results.filter(({ merged }) => merged).length;
    this.merged = (this.merged ?? 0) + merged;
    if (merged) this.deck.claim();
    else if (results.length) this.deck.refillIfLow();
    this.render();
  }

  next() {
    this.current = null;
    this.render();
  }

  // Each tap of a burst restarts the wait, so only the first of them skips.
  skip(answering, time) {
    const again = time - this.lastSkip < DOUBLE_TAP_MS;
    this.lastSkip = time;
    if (again) answering.view.say("One item is skipped. Skip again to pass this one too.");
    else this.submit(answering, { skipped: true });
  }

  goBack() {
    return this.history.back();
  }

  goForward() {
    return this.history.forward();
  }

  leaveEarlier() {
    this.history.leave();
  }

  listAnswers() {
    const list = new AnswerList(this.trail, {
      questions: this.deck.briefing.questions,
      hideText: this.deck.state.preferences.hide_text,
      open: (token) => this.history.open(token),
      close: () => this.overlay(null),
    });
    const close = () => this.overlay(null);
    this.overlay(["answers", () => list.element, { escape: close, list: close, move: (by) => list.move(by) }]);
    list.show(this.earlier?.card.token);
  }

  toggleWork() {
    const close = () => this.overlay(null);
    if (this.covering?.[0] === "work") return close();
    this.overlay(["work", () => workScreen(this.places, close), { escape: close }]);
    this.places.refresh();
  }

  overlay(screen) {
    this.covering = screen;
    this.helping = false;
    this.render();
  }

  toggleHelp() {
    this.helping = !this.helping;
    this.render();
  }

  // Each waits for the one before, so that Enter cannot overtake a box that was just ticked.
  accept(fields, accepted) {
    this.accepting = Promise.resolve(this.accepting).then(async () => {
      try {
        await this.api.post("accept", fields);
      } catch (refusal) {
        this.deck.problem = refusal;
        return this.render();
      }
      accepted?.();
      if (fields.preferences) this.close(); // what is held may be what they have just ruled out
      this.deck.resume();
    });
  }

  render() {
    const { deck, outbox } = this;
    const lockedOut = [outbox.problem, deck.problem].find((problem) => problem?.lockedOut);
    if (lockedOut || deck.state.stage === "paused") this.current = this.earlier = null;
    if (this.resuming && !lockedOut && MAY_CORRECT.includes(deck.state.stage)) {
      this.resuming = false;
      this.history.resume();
    }
    if (!this.current && !lockedOut && !this.helping && !this.newToDisputes && deck.cards.length) {
      const card = deck.cards.find(({ token }) => this.drafts.get(token)) ?? deck.cards[0];
      this.current = new Answering(this, card, { revisiting: false });
      this.endedAs = null;
    }
    const [screen, build, commands] = this.choose(lockedOut);
    this.commands = commands;
    const shown = screen instanceof Answering ? screen : null;
    const breakDue = this.clock.breakDue(deck.briefing?.break_minutes);
    const wasQuiet = this.bar.alert.hidden;
    this.bar.update(this, shown, commands, { breakDue, correcting: Boolean(this.earlier?.unsaved) });
    // An alert would push the question that someone is on out of view.
    if (wasQuiet && !this.bar.alert.hidden && shown?.view.pane.scrollTop) {
      shown.view.pane.scrollBy({ top: this.stage.offsetTop - this.bar.alert.offsetTop });
    }
    if (screen !== this.screen) {
      this.countTime();
      this.screen = screen;
      this.stage.replaceChildren(build());
      if (shown) this.root.dataset.item = shown.card.token;
      else delete this.root.dataset.item;
      this.root.dataset.screen = shown ? shown.card.stage ?? "working" : screen.split(":")[0];
      shown?.view.update();
      this.focus();
      shown?.reportTurns();
    }
  }

  focus() {
    if (this.screen instanceof Answering) this.screen.view.focus();
    else this.stage.querySelector("[tabindex]")?.focus({ preventScroll: true });
  }

  // [what identifies the screen, a function that builds it, its commands]
  choose(lockedOut) {
    const { deck, answering } = this;
    const { briefing, state } = deck;
    if (lockedOut) {
      const kept = this.outbox.pending().length ? " Your unsaved answers are kept in this browser." : "";
      return ["signed_out", () => messageScreen("You cannot continue", lockedOut.message + kept), {}];
    }
    if (this.away) return ["away", () => awayScreen(() => this.open()), { enter: () => this.open() }];
    const isNew = state.stage === "welcome" || this.newToDisputes;
    if (this.helping && isNew) return this.guidelines("help", "Guidelines", "Start", () => this.start());
    if (this.helping) return this.guidelines("help", "Guidelines", "Back to work", () => this.toggleHelp());
    if (this.covering) return this.covering;
    if (answering) return [answering, () => answering.view.element, answering.actions];
    if (state.stage === "consent") {
      const agree = () => this.accept({ consent: true, consent_version: briefing.consent_version });
      return [`consent:${briefing.consent_version}`, () => consentScreen(briefing, agree), { agree }];
    }
    if (isNew) return this.welcome();
    return deck.settled && !WITH_ITEMS.includes(state.stage) ? this.ending() : LOADING;
  }

  // Someone who has only labelled so far has passed the study's own first screen.
  get newToDisputes() {
    const { briefing, state } = this.deck;
    const isDue = ["working", "welcome"].includes(state.stage) && briefing?.new_to_disputes;
    return Boolean(isDue) && !this.seen.get("welcome");
  }

  welcome() {
    const { briefing, state } = this.deck;
    const [screen, start] = [`welcome:${briefing.version}`, () => this.start()];
    if (state.returning && !this.newToDisputes) {
      return this.guidelines(screen, "The guidelines have changed", "Start", start);
    }
    const onPreferences = (preferences) => this.accept({ preferences });
    const actions = { mode: this.mode, onPreferences, help: () => this.toggleHelp(), start };
    return [screen, () => welcomeScreen(briefing, state.preferences, actions), { enter: start }];
  }

  start() {
    const { briefing } = this.deck;
    this.accept({ guidelines: briefing.version }, () => {
      if (this.mode === "adjudicate") this.seen.set("welcome", true);
      this.starting = true;
    });
  }

  ending() {
    const { places } = this;
    const { state } = this.deck;
    // It waits for the person's other work, or its buttons would move and Enter change its meaning.
    if (this.endedAs !== state.stage) places.renew();
    this.endedAs = state.stage;
    if (places.stale && !state.completion_code) return LOADING;
    const commands = {
      back: () => this.goBack(),
      list: () => this.listAnswers(),
      // A completion code must be copied first.
      enter: places.next && !state.completion_code && (() => location.assign(places.next.address)),
      reopen: state.skipped?.length > 0 && (() => this.history.open(state.skipped[0])),
    };
    commands.enter = commands.reopen || commands.enter;
    const screen = `${state.stage}:${places.elsewhere.length}:${Boolean(places.next)}:${state.skipped}:${state.more_may_come}`;
    return [screen, () => endScreen(state, this.mode, places, commands), commands];
  }

  guidelines(screen, title, action, proceed) {
    const { briefing, state } = this.deck;
    const onPreferences = (preferences) => this.accept({ preferences });
    const details = { mode: this.mode, title, action, onPreferences, proceed };
    const keys = this.helping ? { escape: () => this.toggleHelp() } : { help: () => {} };
    return [screen, () => guidelinesScreen(briefing, state.preferences, details), { enter: proceed, ...keys }];
  }
}
