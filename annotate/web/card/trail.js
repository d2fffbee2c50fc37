// The items that this person has answered, newest first, to go back to.
export class Trail {
  constructor(api, outbox) {
    Object.assign(this, { api, outbox, cards: [], at: -1 });
  }

  get card() {
    return this.cards[this.at];
  }

  remember(card, answer) {
    const updated = withAnswer(card, answer);
    const index = this.cards.findIndex(({ token }) => token === card.token);
    if (index < 0) this.cards.unshift(updated);
    else this.cards[index] = updated;
  }

  // False at the oldest item. Asks the server only past what this page has seen.
  async stepBack() {
    if (this.at + 1 >= this.cards.length) {
      const unsent = this.outbox.pending();
      const known = () => this.cards.map(({ token }) => token);
      const { cards } = await this.api.post("earlier", { have: known() });
      for (const card of cards.filter(({ token }) => !known().includes(token))) {
        const newer = unsent.findLast((a) => a.token === card.token && a.sequence > card.sequence);
        this.cards.push(newer ? withAnswer(card, newer) : card);
      }
    }
    if (this.at + 1 >= this.cards.length) return false;
    this.at += 1;
    return true;
  }

  leave() {
    this.at = -1;
  }

  forget() {
    this.cards = [];
    this.leave();
  }
}

function withAnswer(card, { sequence, answers, skipped, flagged, note }) {
  return { ...card, sequence, saved: { answers, skipped, flagged, note } };
}
