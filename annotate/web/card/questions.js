import { h, kbd } from "./dom.js";

// One question's row. `update` brings it in line with the draft, without rebuilding it.
export function questionRow(draft, slot, actions) {
  const block = draft.card.blocks.find(({ id }) => id === slot.block);
  const control = slot.type === "text" ? textBox(draft, slot, block, actions) : choices(draft, slot, actions);
  const verdict = h("p", { class: "verdict" });
  const label = h(
    "div",
    { class: "ask", id: `ask-${slot.id}` },
    block && h("span", { class: "unseen" }, `${block.heading}: `),
    slot.text,
    !slot.required && h("span", { class: "quiet" }, " optional"),
    slot.several && h("span", { class: "quiet" }, " any that apply"),
  );
  const element = h(
    "div",
    {
      class: "question",
      role: slot.type === "text" || slot.several ? "group" : "radiogroup",
      tabindex: "-1",
      "aria-labelledby": label.id,
      "data-question": slot.question,
      "data-long": slot.type === "text" || slot.options.some((option) => option.label.length > 24),
      onfocusin: () => actions.point(slot),
    },
    label,
    control.element,
    verdict,
  );

  function update(expected) {
    element.hidden = !draft.isShown(slot);
    element.toggleAttribute("data-current", slot === draft.cursor && !expected);
    control.update(draft.isLocked(slot) || Boolean(expected), expected ?? {});
    if (expected?.[slot.id] === undefined) return;
    const right = expected[slot.id] === draft.answers[slot.id];
    const wanted = draft.picked(slot, expected);
    const names = slot.options.filter(({ value }) => wanted.includes(value)).map(optionName);
    verdict.textContent = right ? "✓ Right" : `✗ Expected: ${names.join(", ")}`;
  }

  const focus = () => (control.focusTarget ?? element).focus({ preventScroll: true });
  return { slot, block, element, update, focus };
}

// A code such as A2 is worth showing; a value that only respells its label is not.
export function optionName({ value, label }) {
  return label && /^[A-Z]\d$/.test(value) ? `${value} ${label}` : label || value;
}

function choices(draft, slot, actions) {
  const inputs = [];
  const labels = slot.options.map((option) => {
    const input = h("input", {
      type: slot.several ? "checkbox" : "radio",
      name: slot.id,
      value: option.value,
      onclick: () => actions.pick(slot, option.value),
    });
    inputs.push(input);
    const votes = slot.votes?.[option.value];
    return h(
      "label",
      { class: "option" },
      input,
      option.key && kbd(option.key),
      h("span", { class: "name" }, optionName(option)),
      votes && h("span", { class: "votes" }, `${votes} vote${votes > 1 ? "s" : ""}`),
      option.description && h("span", { class: "meaning" }, option.description),
    );
  });

  function update(disabled, expected) {
    const [picked, wanted] = [draft.picked(slot), draft.picked(slot, expected)];
    for (const input of inputs) {
      Object.assign(input, { checked: picked.includes(input.value), disabled });
      input.parentElement.toggleAttribute("data-expected", wanted.includes(input.value));
    }
  }

  return { element: h("div", { class: "options" }, labels), update };
}

function textBox(draft, slot, block, actions) {
  const area = h("textarea", {
    rows: slot.prefill ? 3 : 1,
    maxlength: 50_000,
    dir: "auto",
    "aria-labelledby": `ask-${slot.id}`,
  });
  area.value = slot.prefill ? block.text : "";
  const untouched = area.value; // read back, since a text area changes line endings
  area.value = draft.answers[slot.id] ?? untouched;
  area.addEventListener("input", () => {
    actions.write(slot, area.value === untouched && !slot.required ? "" : area.value);
  });
  return { element: area, focusTarget: area, update: (disabled) => (area.disabled = disabled) };
}

// What the options of the current question mean, for layouts with no room beside each.
export function explanation(slot) {
  if (!slot) return [];
  if (slot.type === "text") return ["Tab moves on, Shift+Enter starts a new line, Enter submits."];
  if (slot.type === "turn") return ["Press a turn's number or click the turn. ↓ keeps the marked one."];
  const described = slot.options.filter((option) => option.description);
  return [
    slot.help && h("div", {}, slot.help),
    slot.several && h("div", {}, "Digits switch options on and off. ↓ or Space moves on."),
    ...described.map((option) => h("div", {}, h("b", {}, optionName(option)), ` ${option.description}`)),
  ].filter(Boolean);
}
