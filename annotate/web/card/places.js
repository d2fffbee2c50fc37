// This person's work in every study, with what is left of each.

import { Api } from "./api.js";
import { h } from "./dom.js";
import { Outbox } from "./outbox.js";

/**
 * @typedef {import("./api.js").Identity & {
 *   title: string, address: string, archived: boolean, obstacle: string,
 *   done: number | null, left: number, skipped: number, left_is_more: boolean }} Place
 */

/** @type {Record<string, string>} */
const OBSTACLES = {
  paused: "Paused",
  not_qualified: "Closed to you",
  resting: "Daily limit reached",
  waiting: "Others hold the rest",
};

/** @param {Place} place */
const isReady = ({ left, obstacle }) => left > 0 && !obstacle;

export class Places {
  /**
   * @param {Api} api
   * @param {() => void} onChange
   */
  constructor(api, onChange) {
    this.api = api;
    this.onChange = onChange;
    /** @type {Place[]} */
    this.all = [];
    /** @type {Map<string, Outbox>} */
    this.outboxes = new Map();
    /** Work has been done since the list was fetched, so what it calls ready may be gone. */
    this.stale = false;
    this.requests = 0;
    this.element = h("ul", { class: "list places", "aria-label": "Your work" });
  }

  /** @param {Place} place */
  isHere = ({ desk, mode }) => desk === this.api.identity.desk && mode === this.api.identity.mode;

  get elsewhere() {
    return this.all.filter((place) => !this.isHere(place) && !place.archived);
  }

  /** Where to go on, once there is nothing left here. */
  get next() {
    return this.elsewhere.find(isReady);
  }

  /** Answers that were given in other studies, and still wait in this browser. */
  get unsent() {
    return [...this.outboxes.values()].reduce((sum, outbox) => sum + outbox.pending().length, 0);
  }

  renew() {
    this.stale = true;
    return this.refresh();
  }

  async refresh() {
    const request = ++this.requests;
    try {
      const reply = /** @type {{ places: Place[] }} */ (await this.api.post("work"));
      if (request !== this.requests) return;
      this.all = reply.places;
      this.stale = false;
    } catch {
      // The card's own requests report the cause, and the next heartbeat asks again.
      if (request !== this.requests || !this.stale) return;
      this.all = [];
      this.stale = false;
    }
    for (const place of this.all) if (!this.isHere(place)) this.forward(place);
    const listed = this.all.filter((place) => this.isHere(place) || !place.archived);
    const studies = new Set([...listed].sort((a, b) => +isReady(b) - +isReady(a)).map(({ study }) => study));
    const rows = [...studies].map((name) => this.row(listed.filter(({ study }) => study === name)));
    // Rebuilding would take the focus from someone who is choosing.
    if (h("ul", {}, rows).innerHTML !== this.element.innerHTML) this.element.replaceChildren(...rows);
    this.onChange();
  }

  /**
   * The person may never open that study again, so its outbox is sent from here.
   * @param {Place} place
   */
  forward(place) {
    const outbox = this.outboxes.get(place.address) ?? new Outbox(new Api(place), this.onChange);
    this.outboxes.set(place.address, outbox);
    if (outbox.pending().length) outbox.send();
  }

  /** @param {Place[]} places One study's labelling, and its adjudication for someone who does both. */
  row(places) {
    const labelling = /** @type {Place} */ (places.find(({ mode }) => mode === "label") ?? places[0]);
    const { study, title, done } = labelling;
    const about = [title, done && `${done.toLocaleString("en")} done`].filter(Boolean).join(" · ");
    const what = h("span", { class: "what" }, h("b", {}, study), h("span", { class: "quiet" }, about));
    const link = (/** @type {Place} */ place, /** @type {Node | string} */ label) =>
      h("a", { href: place.address, "aria-current": this.isHere(place) && "page" }, label, count(place));
    if (places.length === 1) return h("li", {}, link(labelling, what));
    const links = places.map((place) => link(place, place.mode === "label" ? "Label" : "Adjudicate"));
    return h("li", { class: "both" }, what, links);
  }
}

/** @param {Place} place */
function count(place) {
  const { mode, left, skipped, obstacle } = place;
  const number = `${left.toLocaleString("en")}${place.left_is_more ? "+" : ""}`;
  const waiting = mode === "adjudicate" ? `${number} dispute${left === 1 ? "" : "s"}` : `${number} left`;
  return h(
    "span",
    { class: "count", "data-ready": isReady(place) },
    OBSTACLES[obstacle] ?? (left ? waiting : skipped ? `${skipped} skipped` : "Nothing left"),
  );
}
