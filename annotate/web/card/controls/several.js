/** @import { Control } from "./types.d.ts" */
import choice from "./choice.js";
import { isSettled, NONE, optionHints, optionList, SEPARATOR, withKeys } from "./options.js";

/** @type {Control} */
export default {
  ...choice,
  role: "group",
  cue: "any that apply",
  options: ({ options, tied }) =>
    withKeys([...options, { value: NONE, label: tied ? "None in dispute applies" : "None" }], {
      noneIsZero: true,
    }),
  picked: (answer) => answer.split(SEPARATOR),
  pick(slot, picked, value) {
    const { agreed = [] } = slot;
    if (value === NONE) return { answer: agreed.join(SEPARATOR) || NONE, done: true };
    if (isSettled(slot, value)) return { answer: picked.join(SEPARATOR), done: false };
    const values = slot.options
      .map((option) => option.value)
      .filter(
        (each) => each !== NONE && (agreed.includes(each) || picked.includes(each) !== (each === value)),
      );
    return { answer: values.length > agreed.length ? values.join(SEPARATOR) : "", done: false };
  },
  hint: (slot) => optionHints(slot, "Numbers switch options on and off. ↓ or Space moves on."),
  build: (context) => optionList(context, "checkbox"),
};
