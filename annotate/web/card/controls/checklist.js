/** @import { Control } from "./types.d.ts" */
import several from "./several.js";

/** @type {Control} */
export default {
  ...several,
  // The task does not say how many entries an item has.
  roomy: false,
  quotesTheItem: true,
  options: (slot) =>
    several.options({ ...slot, options: slot.options.map((entry) => ({ ...entry, numbered: true })) }),
  build(context) {
    const list = several.build(context);
    return {
      ...list,
      // The arrow keys go on from the entry that was just ticked.
      get focusTarget() {
        return [...list.element.querySelectorAll("input")].find((input) => input.matches(":focus-visible"));
      },
    };
  },
};
