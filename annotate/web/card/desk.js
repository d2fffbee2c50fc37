import { Answering } from "./answering.js";
import { Api } from "./api.js";
import { Clock } from "./clock.js";
import { Deck } from "./deck.js";
import { h, randomId } from "./dom.js";
import { Outbox } from "./outbox.js";
import { awayScreen, consentScreen, endScreen, guidelinesScreen, messageScreen } from "./screens.js";
import { Shelf } from "./shelf.js";
import { StatusBar } from "./status_bar.js";
import { Trail } from "./trail.js";

const WITH_ITEMS = ["working", "training", "qualification"];

// Decides what is on screen. An item that shows is never swapped for another by the server's word:
// the next key press would land on something that the person has not read.
export class Desk {
  constructor(data) {
    this.mode = data.mode;
    this.api = new Api(data);
    this.outbox = new Outbox(this.api, (results) => this.acknowledged(results));
    this.deck = new Deck(this.api, this.outbox, () => this.render());
    this.trail = new Trail(this.api, this.outbox);
    this.drafts = new Shelf(data, "draft");
    this.clock = new Clock();
    this.bar = new StatusBar(data.person, () => this.run("help"));
    this.stage = h("div", { class: "stage" });
    this.root = h("div", { class: "annotate-card" }, this.bar.header, this.bar.alert, this.stage);
  }

  open() {
    this.away = false;
    this.clock.tick();
    this.deck.resume();
    this.outbox.send();
    this.render();
  }

  close() {
    const unsent = this.outbox.pending().map(({ token }) => token);
    const drafted = this.deck.cards.map(({ token }) => token).filter((token) => this.drafts.get(token));
    this.deck.release([...unsent, ...drafted]);
    this.current = this.earlier = null;
    this.trail.forget();
  }

  heartbeat() {
    if (this.away) return;
    if (!this.clock.idleFor(this.deck.briefing?.lease_minutes ?? Infinity) || !this.answering) {
      return this.deck.claim();
    }
    this.close();
    this.away = true;
    this.render();
  }

  get answering() {
    return this.earlier ?? this.current;
  }

  countTime() {
    const seconds = this.clock.tick();
    if (this.answering && this.screen === this.answering) this.answering.draft.seconds += seconds;
  }

  // Returns whether the command means anything on this screen.
  run(name, argument) {
    this.countTime();
    const commands = {
      ignore: () => {},
      help: this.deck.briefing && (() => this.toggleHelp()),
      ...this.commands,
    };
    if (name === "escape" && this.clock.breakDue(this.deck.briefing?.break_minutes)) {
      this.clock.dismissBreak();
      this.render();
    } else if (commands[name]) commands[name](argument);
    else return false;
    return true;
  }

  submit(answering, { skipped }) {
    const { card, draft } = answering;
    const answer = {
      ...draft.submission(),
      ...(skipped && { answers: {} }),
      id: randomId(),
      token: card.token,
      // Later than whatever the server has, even if this device's clock is behind.
      sequence: Math.max(Date.now(), card.sequence + 1),
      version: answering.version,
      skipped,
      seconds: Math.round(draft.seconds * 100) / 100,
    };
    this.outbox.add(answer);
    if (!skipped || draft.step === draft.steps[0]) this.drafts.delete(card.token);
    answering.sent = answer.id;
    if (!answering.revisiting) this.deck.remove(card, answer);
    if (answering.revisiting || card.stage === "working") this.trail.remember(card, answer);
    if (answering.revisiting) return this.leaveEarlier();
    if (card.stage !== "training" || skipped) return this.next();
    answering.view.say("Checking…");
    this.render();
  }

  acknowledged(results) {
    const mine = results.find(({ id }) => id === this.current?.sent);
    if (mine?.feedback) this.current.showFeedback(mine.feedback);
    else if (mine) this.current = null;
    if (results.length) this.deck.refillIfLow();
    this.render();
  }

  next() {
    this.current = null;
    this.render();
  }

  async goBack() {
    if (this.goingBack) return;
    this.goingBack = true;
    let message = "There is no earlier item to change.";
    try {
      if (await this.trail.stepBack()) {
        this.earlier = new Answering(this, this.trail.card, { revisiting: true });
        message = this.trail.card.saved.skipped ? "You skipped this item." : "";
      }
    } catch (refusal) {
      message = refusal.message;
    }
    this.goingBack = false;
    this.render();
    this.answering?.view.say(message);
  }

  leaveEarlier() {
    this.trail.leave();
    this.earlier = null;
    this.render();
  }

  toggleHelp() {
    this.helping = !this.helping;
    this.render();
  }

  // Each waits for the one before, so that Enter cannot overtake a box that was just ticked.
  accept(fields) {
    this.accepting = Promise.resolve(this.accepting).then(async () => {
      try {
        await this.api.post("accept", fields);
      } catch (refusal) {
        this.deck.problem = refusal;
        return this.render();
      }
      if (fields.preferences) this.close(); // what is held may be what they have just ruled out
      this.deck.resume();
    });
  }

  render() {
    const { deck, outbox } = this;
    const lockedOut = [outbox.problem, deck.problem].find((problem) => problem?.lockedOut);
    if (lockedOut || deck.state.stage === "paused") this.current = this.earlier = null;
    if (!this.current && !lockedOut && !this.helping && deck.cards.length) {
      const card = deck.cards.find(({ token }) => this.drafts.get(token)) ?? deck.cards[0];
      this.current = new Answering(this, card, { revisiting: false });
    }
    const [screen, build, commands] = this.choose(lockedOut);
    this.commands = commands;
    const shown = screen instanceof Answering ? screen : null;
    if (screen !== this.screen) {
      this.countTime();
      this.screen = screen;
      this.stage.replaceChildren(build());
      if (shown) this.root.dataset.item = shown.card.token;
      else delete this.root.dataset.item;
      this.root.dataset.screen = shown ? shown.card.stage ?? "working" : screen.split(":")[0];
      shown?.view.update();
      this.focus();
    }
    const breakDue = this.clock.breakDue(deck.briefing?.break_minutes);
    this.bar.update({ deck, outbox, mode: this.mode, card: shown?.card, revisiting: shown?.revisiting, breakDue });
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
    if (this.helping) return this.guidelines("help", "Guidelines", "Back to work", () => this.toggleHelp());
    if (answering) return [answering, () => answering.view.element, answering.actions];
    if (state.stage === "consent") {
      const agree = () => this.accept({ consent: true });
      return ["consent", () => consentScreen(briefing, agree), { agree }];
    }
    if (state.stage === "welcome") {
      const title = state.returning ? "The guidelines have changed" : "Before you start";
      const start = () => this.accept({ guidelines: briefing.version });
      return this.guidelines(`welcome:${briefing.version}`, title, "Start", start);
    }
    if (!deck.settled || WITH_ITEMS.includes(state.stage)) {
      return ["loading", () => messageScreen("One moment…", "Saving your answers and fetching items."), {}];
    }
    const back = () => this.goBack();
    return [state.stage, () => endScreen(state, this.mode, back), { back }];
  }

  guidelines(screen, title, action, proceed) {
    const { briefing, state } = this.deck;
    const onPreferences = (preferences) => this.accept({ preferences });
    const build = () => guidelinesScreen(briefing, state.preferences, { title, action, onPreferences, proceed });
    return [screen, build, { enter: proceed, ...(this.helping ? { escape: proceed } : { help: () => {} }) }];
  }
}
