/** @import { Context, Control, Option, Slot } from "./types.d.ts" */
import { h } from "../dom.js";
import { isSettled, optionHints, optionList, shownAsPicked, votesLabel } from "./options.js";
import several from "./several.js";

/** @typedef {Option & { block: string, start: number, end: number }} Sentence */

document.head.append(h("link", { rel: "stylesheet", href: new URL("evidence.css", import.meta.url) }));

/** @param {Slot} slot */
const sentencesOf = (slot) => /** @type {Sentence[]} */ (slot.options.filter((option) => "start" in option));

/**
 * The text as it was written, with an element around each of the server's sentences.
 * @param {string} text
 * @param {Sentence[]} sentences
 * @param {Record<string, number>} [votes]
 */
function markable(text, sentences, votes) {
  // The server counts code points, where a string's own indices count an emoji twice.
  const characters = Array.from(text);
  const element = h("div", { class: "verbatim sentences", dir: "auto" });
  const spans = sentences.map(({ value, start, end }, index) => {
    const count = votes?.[value];
    const shown = { "data-number": value, "data-votes": count && votesLabel(count) };
    const span = h("span", { class: "sentence", ...shown }, characters.slice(start, end).join(""));
    element.append(characters.slice(sentences[index - 1]?.end ?? 0, start).join(""), span);
    return span;
  });
  element.append(characters.slice(sentences.at(-1)?.end).join(""));
  return { element, spans };
}

/**
 * Of several questions about one text, the cursor's is marked in it, or else the one that last was.
 * @param {Context} context
 * @param {string} block
 * @param {HTMLElement} body
 */
function slotMarkedIn({ draft }, block, body) {
  const [open, { answers }] = [draft.open(), draft.submission()];
  const shown = draft.slots.filter((each) => open.includes(each) || (each.locks && each.id in answers));
  const asked = shown.filter((each) => sentencesOf(each)[0]?.block === block);
  const last = asked.find(({ id }) => id === body.dataset.marking);
  return asked.find((each) => each === draft.cursor) ?? last ?? asked[0];
}

/** @type {Control} */
export default {
  ...several,
  roomy: false,
  quotesTheItem: true,
  cue: "mark sentences",
  isLong: () => false,
  hint: (slot) => [
    ...optionHints(slot, "Pick a sentence or its number to mark it, and again to unmark it."),
    h(
      "div",
      { class: "keys-only" },
      "Type a number, such as 13, or 1,3 for two. ← → reach any, and Space marks it. ↓ moves on.",
    ),
  ],
  build(context) {
    const { draft, slot, actions } = context;
    const list = optionList(context, "checkbox");
    const inputs = [...list.element.querySelectorAll("input")];
    const sentences = sentencesOf(slot);
    const block = draft.card.blocks.find(({ id }) => id === sentences[0]?.block);
    const text = markable(block?.text ?? "", sentences, slot.votes);
    let isFinal = false;
    /** @type {string[]} */
    let wanted = [];

    list.element.classList.add("evidence");
    for (const [index, { value }] of sentences.entries()) {
      const [span, input] = [text.spans[index], inputs[index]];
      if (!span || !input) continue;
      span.toggleAttribute("data-settled", isSettled(slot, value));
      input.parentElement?.setAttribute("data-sentence", "");
      input.after(h("b", {}, value));
      input.addEventListener("focus", () => {
        span.toggleAttribute("data-reached", input.matches(":focus-visible"));
        span.scrollIntoView({ block: "nearest" });
      });
      input.addEventListener("blur", () => span.removeAttribute("data-reached"));
      span.addEventListener("click", (event) => {
        // A drag selects words to copy, and marks nothing.
        if (!text.element.hasAttribute("data-open") || getSelection()?.toString()) return;
        event.stopPropagation();
        // A pick scrolls its question into view, which would move the text from under the finger.
        const panes = [span.closest(".text"), span.closest(".panes")];
        const tops = panes.map((pane) => pane?.scrollTop);
        actions.pick(slot, value);
        for (const [at, pane] of panes.entries()) pane?.scrollTo({ top: tops[at] });
      });
    }

    return {
      element: list.element,
      // The arrow keys go on from the sentence that was just marked.
      get focusTarget() {
        return inputs.find((input) => input === document.activeElement);
      },
      update(disabled, expected) {
        list.update(disabled, expected);
        isFinal = disabled;
        wanted = draft.picked(slot, expected);
      },
      updateText(blocks) {
        const body = block && blocks.get(block.id)?.body;
        if (!block || !body) return;
        // Formatted text has other characters, so the sentences are listed beside it instead.
        const isFormatted = Boolean(body.querySelector(".prose"));
        list.element.toggleAttribute("data-listed", isFormatted);
        const isMarked = !isFormatted && slotMarkedIn(context, block.id, body) === slot;
        if (isMarked && !body.contains(text.element)) {
          body.replaceChildren(text.element);
          body.dataset.marking = slot.id;
        }
        text.element.toggleAttribute("data-asked", isMarked);
        text.element.toggleAttribute("data-open", isMarked && !isFinal);
        const picked = isMarked ? shownAsPicked(draft, slot) : [];
        for (const span of text.spans) {
          span.toggleAttribute("data-picked", picked.includes(span.dataset.number ?? ""));
          span.toggleAttribute("data-expected", isMarked && wanted.includes(span.dataset.number ?? ""));
        }
      },
    };
  },
};
