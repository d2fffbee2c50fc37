import type { Child } from "../dom.js";
import type { Draft } from "../draft.js";

/** By slot id. */
export type Answers = Record<string, string>;

export interface Option {
  value: string;
  label?: string;
  description?: string;
  /** The digit that picks it. In a set it may be several digits. */
  key?: string | null;
  /** Its value is a number that guidelines may go by, so it shows beside the label. */
  numbered?: boolean;
}

export interface Block {
  id: string;
  heading: string;
  text: string;
  role: string;
  step: number;
  /** Of an agent's step, where a question can point at one. */
  number?: number;
  /** Of a call or a result. */
  tool?: string;
  /** Of a call: each name and value, or null if they are no JSON object. */
  arguments?: [string, string][] | null;
  /** Of a result: the block of its call, if the log has one. */
  call?: string | null;
  error?: boolean;
  /** Of a list: the slot whose options are its entries. */
  offered_by?: string;
}

export interface Condition {
  question: string;
  is: string[];
}

/** A question's keys in the task file. */
export interface Question {
  name: string;
  type: string;
  text: string;
  required: boolean;
  options: Option[];
  help?: string;
  when?: Condition | null;
  preselect?: Condition | null;
  prefill?: boolean;
  points_at?: "user_turn" | "step";
  /** Of a set in dispute: the entries that an adjudicator decides. The votes have settled the others. */
  tied?: string[];
  /** Beside `tied`: the entries that are settled as picked. */
  agreed?: string[];
}

/** One question about one item or part, with its class's `card_keys` laid over the question's. */
export interface Slot extends Question {
  id: string;
  question: string;
  block: string | null;
  step: number;
  locks: boolean;
  parent: string | null;
  /** By option. Only an adjudicator gets them. */
  votes?: Record<string, number>;
  /** What the votes decide, which an adjudicator starts from. */
  settled?: string;
  control: Control;
}

export interface Context {
  draft: Draft;
  slot: Slot;
  /** The part that the question is about. */
  block: Block | undefined;
  limits: { text: number };
  actions: {
    pick(slot: Slot, value: string): void;
    write(slot: Slot, text: string): void;
    say(message: string): void;
  };
}

/** The blocks on screen, by id. `body` holds the text, and is filled anew on Format. */
export type ShownBlocks = Map<string, { element: HTMLElement; body: HTMLElement }>;

export interface Widget {
  element: HTMLElement;
  focusTarget?: HTMLElement;
  /** Bring it in line with the draft. `expected` holds a training item's right answers. */
  update(disabled: boolean, expected: Answers): void;
  /** For a question that is marked or answered in the item's own text. */
  updateText?(blocks: ShownBlocks): void;
}

/** How the card asks one type of question. Spread a built-in control, and replace what differs. */
export interface Control {
  role: "radiogroup" | "group";
  /** The answer is typed, so Delete and Esc belong to the text box. */
  typed: boolean;
  /** Whether there is room to explain each option beside it. It must not depend on the item. */
  roomy: boolean;
  /** Its options are pieces of the item's text, so a list of answers gives their numbers. */
  quotesTheItem?: boolean;
  /** A few quiet words after the question. */
  cue: string;
  /** What can be picked, each with its digit. */
  options(slot: Question): Option[];
  /** The options that an answer picks. */
  picked(answer: string): string[];
  /** The answer after one more pick (empty for none), and whether the cursor then moves on. */
  pick(slot: Slot, picked: string[], value: string): { answer: string; done: boolean };
  /** The answer that a slot starts with when its step opens. */
  suggest?(draft: Draft, slot: Slot): string | undefined;
  /** The option that ← (-1) or → (1) picks. Without one, those keys only move the focus. */
  beside?(slot: Slot, picked: string[], by: number): string | undefined;
  /** The block to bring into view, where that is not the one that the question is asked about. */
  subject?(draft: Draft, slot: Slot): string | undefined;
  /** Whether it takes the full width. */
  isLong(slot: Slot): boolean;
  /** Shown below the questions while the cursor is on this one. */
  hint(slot: Slot): Child[];
  build(context: Context): Widget;
}
