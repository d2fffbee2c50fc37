// Moving among one's earlier answers: which of them is open, and keeping it up to date.

import { changesFrom } from "./correction.js";

/** @import { Card } from "./draft.js" */
/** @import { Trail } from "./trail.js" */
/** @typedef {import("./answering.js").Answering} Answering */
/**
 * @typedef {object} Desk
 * @property {Trail} trail
 * @property {{ claim(): void }} deck
 * @property {{ ids(): string[], delete(token: string): void }} corrections
 * @property {Answering | null} [earlier]
 * @property {Answering | null} [answering]
 * @property {(screen: null) => void} overlay
 * @property {() => void} render
 */

export class History {
  /**
   * @param {Desk} desk
   * @param {(card: Card) => Answering} revisit
   */
  constructor(desk, revisit) {
    this.desk = desk;
    this.trail = desk.trail;
    this.revisit = revisit;
    /** An item has been asked for, and does not show yet. */
    this.fetching = false;
  }

  async back() {
    const before = () => this.trail.beside(this.desk.earlier?.card.token, -1);
    if (!before() && !(await this.fetch([]))) return;
    const token = before();
    if (token) await this.open(token);
    else this.say("There is no earlier item to change.");
  }

  /** Past the latest answer is the item in hand. */
  async forward() {
    const here = this.desk.earlier?.card.token ?? "";
    this.desk.corrections.delete(here);
    const token = this.trail.beside(here, 1);
    if (!token || !(await this.open(token))) this.leave();
  }

  /** It drops a change that was not saved. */
  leave() {
    this.desk.corrections.delete(this.desk.earlier?.card.token ?? "");
    this.desk.earlier = null;
    this.desk.render();
  }

  /** Reopen a correction that was left half made. */
  async resume() {
    for (const token of this.desk.corrections.ids()) {
      if (await this.open(token)) return this.say("Your change to this answer is not saved yet.");
      if (this.trail.whole) this.desk.corrections.delete(token); // The item was edited or withdrawn.
    }
  }

  /**
   * What this page knows of an answer shows at once, and is then checked with the server.
   * @param {string} token
   */
  async open(token) {
    const known = this.trail.cards.has(token);
    if (!known && !(await this.fetch(this.trail.around(token)))) return false;
    const card = this.trail.cards.get(token);
    if (!card) return false;
    this.desk.earlier = this.revisit(card);
    this.desk.overlay(null);
    if (card.saved?.skipped) this.say("You skipped this item.");
    if (known) this.refresh();
    return true;
  }

  async refresh() {
    const { earlier } = this.desk;
    if (!earlier) return;
    const { token, saved } = earlier.card;
    // Out of reach of the server, the save itself takes care of what has changed meanwhile.
    await this.trail.sync(this.trail.around(token)).catch(() => {});
    // A claim's reply says whether it was withdrawn.
    if (!this.trail.order.includes(token)) this.desk.deck.claim();
    const card = this.trail.cards.get(token);
    const differs = card?.saved && saved && !isSame(card.saved, saved);
    const replace = differs && this.desk.earlier === earlier && !earlier.sent;
    if (replace) this.desk.earlier = this.revisit(card);
    this.desk.render();
    if (replace) this.say("You changed this answer elsewhere. This is the latest.");
  }

  /** @param {string[]} tokens */
  async fetch(tokens) {
    this.fetching = true;
    try {
      await this.trail.sync(tokens);
      return true;
    } catch (refusal) {
      this.say(/** @type {Error} */ (refusal).message);
      return false;
    } finally {
      this.fetching = false;
    }
  }

  /** @param {string} text */
  say(text) {
    this.desk.answering?.view.say(text);
  }
}

/**
 * @param {NonNullable<Card["saved"]>} one
 * @param {NonNullable<Card["saved"]>} other
 */
function isSame(one, other) {
  const { answers, ...rest } = changesFrom(one, other);
  return one.skipped === other.skipped && !Object.keys({ ...answers, ...rest }).length;
}
