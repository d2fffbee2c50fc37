/** @import { Context, Option, Slot, Widget } from "./types.d.ts" */
import { h, kbd } from "../dom.js";

export const NONE = "none";
export const SEPARATOR = "|";

/**
 * A code such as A2 or a scale's number is worth showing; a value that only respells its label is not.
 * @param {Option} option
 */
export function optionName({ value, label, numbered }) {
  return label && (numbered || /^[A-Z]\d$/.test(value)) ? `${value} ${label}` : label || value;
}

/**
 * Mark the options of a scale, but for those whose label starts with their number anyway.
 * @template {Option} T
 * @param {T[]} options
 * @returns {T[]}
 */
export function withNumbers(options) {
  if (!options.every(({ value }) => Number.isFinite(Number(value)))) return options;
  const says = (/** @type {T} */ { value, label }) => !label || Number.parseFloat(label) === Number(value);
  return options.map((option) => ({ ...option, numbered: !says(option) }));
}

/** @param {number} votes */
export const votesLabel = (votes) => `${votes} vote${votes > 1 ? "s" : ""}`;

/**
 * A digit is the value on a numeric scale, and the option's position elsewhere.
 * In a set, whose None is 0, the cursor stays, so a number can have several digits.
 * @param {Option[]} options
 * @param {{ noneIsZero?: boolean }} [how]
 * @returns {Option[]}
 */
export function withKeys(options, { noneIsZero = false } = {}) {
  const numeric = options.every(({ value }) => value === NONE || /^-?[\d.]+$/.test(value));
  const byValue = numeric && options.some(({ value }) => /^\d$/.test(value));
  const zero = options.find(({ value }) => value === NONE && (noneIsZero || byValue));
  const zeroIsFree = !zero && !(byValue && options.some(({ value }) => value === "0"));
  return options.map((option, index) => {
    const wanted = option === zero ? "0" : byValue ? option.value : String(index + 1);
    const key = wanted === "10" && zeroIsFree ? "0" : wanted;
    return { ...option, key: (noneIsZero ? /^\d+$/ : /^\d$/).test(key) ? key : null };
  });
}

/**
 * What shows as picked. In a dispute about some entries, None stands for none of those.
 * @param {Context["draft"]} draft
 * @param {Slot} slot
 */
export function shownAsPicked(draft, slot) {
  const [picked, { tied, agreed = [] }] = [draft.picked(slot), slot];
  const none = tied && picked.length > 0 && !picked.some((value) => tied.includes(value));
  return [...picked, ...agreed, ...(none ? [NONE] : [])];
}

/**
 * @param {Slot} slot
 * @param {string} value
 */
export const isSettled = ({ tied }, value) => Boolean(tied && value !== NONE && !tied.includes(value));

/**
 * @param {Context} context
 * @param {"radio" | "checkbox"} type
 * @param {Option[]} [options] Those to list, where it is not all of the slot's.
 * @returns {Widget}
 */
export function optionList({ draft, slot, actions }, type, options = slot.options) {
  const rows = options.map((option) => {
    const onclick = () => actions.pick(slot, option.value);
    const input = h("input", { type, name: slot.id, value: option.value, onclick });
    const votes = slot.tied && option.value === NONE ? undefined : slot.votes?.[option.value];
    // A key is hidden on a phone, but a number that is also the key must stay.
    const keyIsNumber = option.numbered && option.key === option.value;
    const label = h(
      "label",
      { class: "option" },
      input,
      keyIsNumber
        ? h("span", { class: "number" }, option.value)
        : option.key && !isSettled(slot, option.value) && kbd(option.key),
      h("span", { class: "name" }, keyIsNumber ? option.label : optionName(option)),
      typeof votes === "number" && h("span", { class: "votes" }, votesLabel(votes)),
      option.description && h("span", { class: "meaning" }, option.description),
    );
    return { input, label };
  });
  const labels = rows.map(({ label }) => label);
  return {
    element: h("div", { class: "options" }, labels),
    update(disabled, expected) {
      const [picked, wanted] = [shownAsPicked(draft, slot), draft.picked(slot, expected)];
      for (const { input, label } of rows) {
        const settled = isSettled(slot, input.value);
        Object.assign(input, { checked: picked.includes(input.value), disabled: disabled || settled });
        label.toggleAttribute("data-checked", input.checked);
        label.toggleAttribute("data-disabled", input.disabled);
        label.toggleAttribute("data-settled", settled);
        label.toggleAttribute("data-expected", wanted.includes(input.value));
      }
    },
  };
}

/**
 * The question's help, a word on the keys, and what each option means.
 * @param {Slot} slot
 * @param {string} [keys]
 */
export function optionHints(slot, keys) {
  const described = slot.options.filter((option) => option.description);
  return [
    // A bare "Yes" could be taken for that of the question just above it.
    described.length > 0 && slot.options.length === 2 && h("div", {}, h("i", {}, slot.text)),
    slot.help && h("div", {}, slot.help),
    slot.tied && h("div", {}, "Decide only those in dispute. The votes have settled the others."),
    keys && h("div", { class: "keys-only" }, keys),
    ...described.map((option) => h("div", {}, h("b", {}, optionName(option)), ` ${option.description}`)),
  ];
}
