// Digits that follow each other quickly are one number, where the marked question has such an option.

/** @import { Option, Slot } from "./controls/types.d.ts" */
/** @import { Draft } from "./draft.js" */

const PAUSE_MS = 1000;

export class TypedNumber {
  /** @param {Draft} draft */
  constructor(draft) {
    this.draft = draft;
    /** @type {{ slot: Slot, digits: string, before: string, at: number } | null} */
    this.begun = null;
  }

  end() {
    this.begun = null;
  }

  /**
   * The number that this digit makes, with its option. What its earlier digits picked is taken back.
   * @param {string} digit
   * @param {number} at
   * @returns {{ digits: string, option: Option | undefined }}
   */
  add(digit, at) {
    const { draft, begun } = this;
    const slot = draft.cursor;
    if (!slot) return { digits: digit, option: undefined };
    const find = (/** @type {string} */ digits) => slot.options.find(({ key }) => key === digits);
    const hasNumbers = slot.points_at === "step" || slot.options.some(({ key }) => key && key.length > 1);
    const follows = begun?.slot === slot && at - begun.at < PAUSE_MS;
    // By itself 0 is None, which would clear what is marked. So would any digit where one option counts.
    const goesOn =
      follows && (find(begun.digits + digit) || digit === "0" || slot.control.role === "radiogroup");
    if (goesOn) draft.write(slot, begun.before);
    const digits = goesOn ? begun.digits + digit : digit;
    const before = draft.answers[slot.id] ?? "";
    this.begun = hasNumbers && digits !== "0" ? { slot, digits, before, at } : null;
    return { digits, option: find(digits) };
  }
}
