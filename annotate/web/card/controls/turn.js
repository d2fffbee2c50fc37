/** @import { Draft } from "../draft.js" */
/** @import { Context, Control, Question, Widget } from "./types.d.ts" */
import { byTouch } from "../device.js";
import { h } from "../dom.js";
import choice from "./choice.js";
import { NONE, optionList, votesLabel, withKeys } from "./options.js";

/** None, and one for each digit. */
const MOST_BUTTONS = 10;

/**
 * The blocks that the answers 1, 2 and so on stand for.
 * @param {Draft} draft
 * @param {Question} slot
 */
const targets = ({ card }, slot) =>
  card.blocks.filter(({ role, number }) => (slot.points_at === "step" ? number : role === "user"));

/**
 * Whether a number may have more digits to come, so that the cursor must stay. Logs of any length
 * take the same keys.
 * @param {Question} slot
 */
const waits = (slot) => slot.points_at === "step" || slot.options.length > MOST_BUTTONS;

/**
 * Too many for a button each: only None and those with votes have one, and a menu holds them all.
 * @param {Context} context
 * @returns {Widget}
 */
function menu(context) {
  const { draft, slot, actions } = context;
  const offered = slot.options.filter(({ value }) => value === NONE || slot.votes?.[value]);
  const list = optionList(context, "radio", offered);
  const entries = targets(draft, slot).map(({ tool }, index) => {
    const { value, label } = slot.options[index + 1] ?? {};
    return h("option", { value }, label, tool && `: ${tool}`);
  });
  const select = h(
    "select",
    { "aria-labelledby": `ask-${slot.id}`, onchange: () => actions.pick(slot, select.value) },
    h("option", { value: "", disabled: true }, `Choose from ${entries.length.toLocaleString("en")}…`),
    entries,
  );
  list.element.append(select);
  return {
    element: list.element,
    update(disabled, expected) {
      list.update(disabled, expected);
      const answer = draft.answers[slot.id] ?? NONE;
      Object.assign(select, { disabled, value: answer === NONE ? "" : answer });
      select.toggleAttribute("data-picked", answer !== NONE);
    },
  };
}

/** @type {Control} */
export default {
  ...choice,
  roomy: false,
  options: (slot) => withKeys(slot.options, { noneIsZero: true }),
  pick: (slot, _picked, value) => ({ answer: value, done: value === NONE || !waits(slot) }),
  beside(slot, [answer], by) {
    if (!waits(slot)) return undefined;
    const at = slot.options.findIndex(({ value }) => value === answer);
    return slot.options[Math.min(Math.max(at + by, 1), slot.options.length - 1)]?.value;
  },
  hint(slot) {
    const noun = slot.points_at === "step" ? "step" : "turn";
    const keys = waits(slot)
      ? `Type a ${noun}'s number or click the ${noun}. ← → move the mark, and ↓ keeps it and moves on.`
      : "Press a turn's number or click the turn. ↓ keeps the marked one.";
    return [slot.help && h("div", {}, slot.help), byTouch() ? `Tap a ${noun}, or its number.` : keys];
  },
  suggest(draft, slot) {
    const { preselect } = slot;
    if (!preselect) return undefined;
    const first = draft.slots.find(
      ({ question, id }) => question === preselect.question && preselect.is.includes(draft.answers[id] ?? ""),
    );
    const at = targets(draft, slot).findIndex(({ id }) => id === first?.block);
    return at < 0 ? NONE : String(at + 1);
  },
  subject(draft, slot) {
    const voted = slot.options.find(({ value }) => value !== NONE && slot.votes?.[value]);
    return targets(draft, slot)[Number(draft.answers[slot.id] ?? voted?.value) - 1]?.id;
  },
  build(context) {
    const { draft, slot, actions } = context;
    const own = targets(draft, slot);
    return {
      ...(slot.options.length > MOST_BUTTONS ? menu(context) : choice.build(context)),
      updateText(blocks) {
        // Where a task has several turn questions, the text serves the one that the cursor is on.
        const open = draft
          .open()
          .filter(({ control, points_at }) => control === slot.control && points_at === slot.points_at);
        const asking = open.find((each) => each === draft.cursor) ?? open[0];
        for (const [index, { id }] of own.entries()) {
          const [element, turn] = [blocks.get(id)?.element, String(index + 1)];
          if (!element) continue;
          element.toggleAttribute("data-pickable", Boolean(asking));
          element.toggleAttribute("data-marked", Boolean(asking && draft.answers[asking.id] === turn));
          showVotes(element, asking?.votes?.[turn]);
          element.onclick = ({ target }) => {
            const onButton = target instanceof Element && target.closest("button");
            if (asking && !onButton && getSelection()?.isCollapsed) actions.pick(asking, turn);
          };
        }
      },
    };
  },
};

/**
 * @param {HTMLElement} element
 * @param {number | undefined} votes
 */
function showVotes(element, votes) {
  if (votes) element.dataset.votes = votesLabel(votes);
  else delete element.dataset.votes;
}
