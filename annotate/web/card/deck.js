import { randomId } from "./dom.js";

const REFILL_AT = 5;
const RETRY_MS = 1000;
const NEXT_BATCH_MS = 3000;

// The items that this person holds, fetched ahead so that the next one shows at once.
export class Deck {
  constructor(api, outbox, onChange, showing) {
    Object.assign(this, { api, outbox, onChange, showing });
    this.tab = randomId();
    this.cards = [];
    this.state = { stage: null, done: 0, left: 0, preferences: {} };
    this.briefing = null;
    this.problem = null;
    this.settled = false; // whether `state` accounts for every answer given so far
    this.answered = new Map();
  }

  refillIfLow() {
    if (this.cards.length <= REFILL_AT) this.claim();
  }

  remove(card, answer) {
    this.cards = this.cards.filter(({ token }) => token !== card.token);
    this.answered.set(card.token, answer);
    this.settled = false;
    this.count(answer);
  }

  count(answer) {
    this.state.left = Math.max(0, this.state.left - 1);
    if (!answer.skipped && this.state.stage === "working") this.state.done += 1;
  }

  async claim() {
    if (this.released) return;
    if (this.claiming) return void (this.again = true);
    clearTimeout(this.retry);
    this.claiming = true;
    this.again = false;
    // The reply may still list an item whose answer is on its way: that one must not show again.
    this.answered = new Map(this.outbox.pending().map((answer) => [answer.token, answer]));
    const had = new Map(this.cards.map((card) => [card.token, card]));
    try {
      const have = [...had.keys(), ...this.answered.keys()];
      const version = this.briefing?.version ?? 0;
      this.take(await this.api.post("claim", { tab: this.tab, have, showing: this.showing(), version }), had);
      this.problem = null;
    } catch (refusal) {
      this.problem = refusal;
      this.retry = setTimeout(() => this.claim(), RETRY_MS * (refusal.lockedOut ? 5 : 1));
    }
    this.claiming = false;
    this.onChange();
    if (this.again && !this.problem) this.claim();
  }

  take({ order, cards, briefing, ...state }, known) {
    for (const card of cards) known.set(card.token, { ...card, stage: state.stage });
    this.briefing = briefing ?? this.briefing;
    this.state = { ...state, done: state.done ?? this.state.done };
    this.cards = order.filter((token) => !this.answered.has(token)).map((token) => known.get(token));
    for (const token of order) {
      if (this.answered.has(token) && state.done !== null) this.count(this.answered.get(token));
    }
    this.settled = this.answered.size === 0;
    // Another tab may send those answers, and then nothing here would ask again.
    if (!this.settled && !this.cards.length) this.retry = setTimeout(() => this.claim(), RETRY_MS);
    else if (state.more_may_come) this.retry = setTimeout(() => this.claim(), NEXT_BATCH_MS);
  }

  // Give back all but `keep`. The request outlives a closing tab.
  release(keep) {
    this.released = true;
    this.cards = [];
    this.settled = false;
    this.api.post("release", { tab: this.tab, have: keep }, { keepalive: true }).catch(() => {});
  }

  resume() {
    this.released = false;
    this.tab = randomId(); // so that a slow release cannot undo the new claim
    this.claim();
  }
}
