/** @import { Control, Slot } from "./types.d.ts" */
import { keyHint } from "../device.js";
import { h } from "../dom.js";
import choice from "./choice.js";
import { optionList } from "./options.js";
import { sayIfFull } from "./text.js";

// No stored text holds this character. The server's "None of these" starts with it too.
const OWN = "\0";

/**
 * The slots whose text box has been asked for.
 * @type {WeakSet<Slot>}
 */
const editing = new WeakSet();

/**
 * An adjudicator's answer to a text question: one of people's wordings, edited or not, or a new one.
 * @type {Control}
 */
export default {
  ...choice,
  role: "group",
  options: ({ options }) => [
    ...options.map((option, index) => ({ ...option, key: index < 9 ? String(index + 1) : null })),
    { value: OWN, label: "Edit it, or write your own", key: "0" },
  ],
  pick(slot, [answer = ""], value) {
    if (value === OWN) editing.add(slot);
    else editing.delete(slot);
    const toEdit = answer.startsWith(OWN) ? "" : answer;
    return { answer: value === OWN ? toEdit : value, done: false };
  },
  isLong: () => true,
  hint: () => [
    keyHint("A digit picks a wording, and 0 edits it. Esc leaves the box, ↓ moves on, Enter submits."),
  ],
  build(context) {
    const { draft, slot, block, limits, actions } = context;
    const list = optionList(context, "radio");
    const area = h("textarea", {
      rows: 3,
      maxlength: limits.text,
      dir: "auto",
      "aria-label": "Your wording",
    });
    area.addEventListener("input", () => {
      actions.write(slot, area.value);
      sayIfFull(area, actions);
    });
    let asked = false;
    area.addEventListener("blur", () => {
      asked = false;
    });
    return {
      element: h("div", { class: "wording" }, list.element, area),
      get focusTarget() {
        return asked ? area : undefined;
      },
      update(disabled, expected) {
        const answer = draft.answers[slot.id] ?? "";
        const offered = !answer || slot.options.some(({ value }) => value === answer);
        asked = editing.delete(slot) || (asked && document.activeElement === area);
        list.update(disabled, expected);
        area.hidden = offered && !asked && document.activeElement !== area;
        area.disabled = disabled;
        if (document.activeElement !== area) area.value = answer || (slot.prefill && block?.text) || "";
      },
    };
  },
};
