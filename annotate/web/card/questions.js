import { optionName } from "./controls/options.js";
import { h } from "./dom.js";

// One question's row. `update` brings it in line with the draft, without rebuilding it.
export function questionRow(draft, slot, actions, limits) {
  const block = draft.card.blocks.find(({ id }) => id === slot.block);
  const control = slot.control.build({ draft, slot, block, actions, limits });
  const verdict = h("p", { class: "verdict" });
  const label = h(
    "div",
    { class: "ask", id: `ask-${slot.id}` },
    block && h("span", { class: "unseen" }, `${block.heading}: `),
    slot.text,
    !slot.required && h("span", { class: "quiet" }, " optional"),
    slot.control.cue && h("span", { class: "quiet" }, ` ${slot.control.cue}`),
  );
  const element = h(
    "div",
    {
      class: "question",
      role: slot.control.role,
      tabindex: "-1",
      "aria-labelledby": label.id,
      "data-question": slot.question,
      "data-long": slot.control.isLong(slot),
      onfocusin: () => actions.point(slot),
    },
    label,
    control.element,
    verdict,
  );

  let drawnLocked;
  function update(expected) {
    // A long log has hundreds of locked rows, which a key press should not have to draw again.
    const locked = draft.isLocked(slot) && `${draft.isShown(slot)} ${Boolean(expected)} ${draft.answers[slot.id]}`;
    if (locked && locked === drawnLocked) return;
    drawnLocked = locked;
    element.hidden = !draft.isShown(slot);
    element.toggleAttribute("data-locked", Boolean(locked));
    element.toggleAttribute("data-current", slot === draft.cursor && !expected);
    control.update(draft.isLocked(slot) || Boolean(expected), expected ?? {});
    if (expected?.[slot.id] === undefined) return;
    const right = expected[slot.id] === draft.answers[slot.id];
    const wanted = draft.picked(slot, expected);
    const names = slot.options.filter(({ value }) => wanted.includes(value)).map(optionName);
    verdict.textContent = right ? "✓ Right" : `✗ Expected: ${names.join(", ")}`;
  }

  const focus = () => (control.focusTarget ?? element).focus({ preventScroll: true });
  return { slot, block, element, update, focus, updateText: (blocks) => control.updateText?.(blocks) };
}
