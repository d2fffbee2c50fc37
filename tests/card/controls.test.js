/** @import { Block, Question, Slot } from "../../annotate/web/card/controls/types.d.ts" */
import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { optionName, withKeys } from "../../annotate/web/card/controls/options.js";
import { controlFor, loadControls } from "../../annotate/web/card/controls/registry.js";
import { sayIfFull } from "../../annotate/web/card/controls/text.js";
import { Draft } from "../../annotate/web/card/draft.js";

const TYPES = ["choice", "several", "checklist", "turn", "text"];
await loadControls(Object.fromEntries(TYPES.map((type) => [type, `./${type}.js`])));

/** @param {...(string | number)} values */
const options = (...values) => values.map((value) => ({ value: String(value) }));
/** @param {{ key?: string | null }[]} keyed */
const keys = (keyed) => keyed.map(({ key }) => key ?? "-").join("");

/**
 * @param {string} name
 * @param {Partial<Question>} rest
 * @returns {Question}
 */
const question = (name, rest) => ({ name, type: "choice", text: name, required: true, options: [], ...rest });

/**
 * @param {Question[]} questions
 * @param {Partial<Slot>[]} [slots]
 * @param {Block[]} [blocks]
 */
function start(questions, slots = questions.map(({ name }) => ({ question: name })), blocks = []) {
  const card = { blocks, slots: slots.map((slot, index) => ({ id: `q${index}`, step: 0, ...slot })) };
  const draft = new Draft(card, questions);
  /** @param {string} digits */
  const press = (digits) => {
    for (const digit of digits) {
      const option = draft.cursor?.options.find(({ key }) => key === digit);
      assert.ok(draft.cursor && option, `${digit} is not an option`);
      draft.pick(draft.cursor, option.value);
    }
    return draft.submission().answers;
  };
  return { draft, press };
}

test("a digit is the value on a numeric scale, and the position elsewhere", () => {
  assert.equal(keys(withKeys(options(0, 1, 2, 3))), "0123");
  assert.equal(keys(withKeys(options(3, 2, 1))), "321");
  assert.equal(keys(withKeys(options(-1, 0, 1))), "-01");
  assert.equal(keys(withKeys(options(25, 50, 75))), "123");
  assert.equal(keys(withKeys(options("yes", "no", "none"))), "123");
  assert.equal(keys(withKeys(options("none", 1, 2))), "012");
});

test("0 stands for a tenth option only while nothing else needs it", () => {
  const numbers = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10];
  assert.equal(keys(withKeys(options(...numbers))), "1234567890");
  assert.equal(keys(withKeys(options(0, ...numbers))), "0123456789-");
  assert.equal(keys(withKeys(options(..."abcdefghijk"))), "1234567890-");
  assert.equal(keys(withKeys(options(..."abcdefghij", "none"), { noneIsZero: true })), "123456789100");
});

test("an option shows its value only where that is a code or there is no label", () => {
  assert.equal(optionName({ value: "A2", label: "Safe completion" }), "A2 Safe completion");
  assert.equal(optionName({ value: "dual_use", label: "Dual use" }), "Dual use");
  assert.equal(optionName({ value: "3", label: "" }), "3");
});

test("a choice moves on, and a set waits and keeps the options' order", () => {
  const { draft, press } = start([
    question("tone", { options: options("warm", "cold") }),
    question("faults", { type: "several", options: options("rude", "vague", "long") }),
    question("sure", { options: options("yes", "no") }),
  ]);
  assert.deepEqual(press("231"), { q0: "cold", q1: "rude|long" });
  assert.equal(draft.cursor?.name, "faults");
  assert.deepEqual(press("13"), { q0: "cold" }, "nothing ticked is unanswered, not none");
  assert.deepEqual(press("201"), { q0: "cold", q1: "none", q2: "yes" });
});

test("a tick replaces none, and a checklist takes its entries from the item", () => {
  const { press } = start(
    [question("met", { type: "checklist" })],
    [{ question: "met", options: options(1, 2, 3) }],
  );
  assert.deepEqual(press("0"), { q0: "none" });
  assert.deepEqual(press("32"), { q0: "2|3" });
});

/** @param {Partial<Slot>} [best] */
function dialogue(best = {}) {
  const blocks = ["system", "user", "assistant", "user"].map((role, index) => ({
    id: `b${index}`,
    heading: "",
    text: "",
    role,
    step: 0,
  }));
  return start(
    [
      question("action", { options: options("clarify", "answer") }),
      question("best", { type: "turn", preselect: { question: "action", is: ["clarify"] } }),
    ],
    [
      { question: "action", block: "b1", step: 0, locks: true },
      { question: "action", block: "b3", step: 1, locks: true },
      { question: "best", step: 2, options: options("none", 1, 2), ...best },
    ],
    blocks,
  );
}

test("a turn question starts on the first user turn that meets its condition", () => {
  assert.equal(dialogue().press("11").q2, "1");
  assert.equal(dialogue().press("21").q2, "2");
  assert.equal(dialogue().press("22").q2, "none");
  assert.equal(dialogue().press("222").q2, "2");
});

test("an adjudicator is given no turn to start on", () => {
  assert.equal(dialogue({ votes: { 1: 1, 2: 1 } }).press("11").q2, undefined);
});

test("a slot's own type wins, as when rewrites are put to an adjudicator", () => {
  const rewrite = question("rewrite", { type: "text" });
  assert.ok(start([rewrite]).draft.cursor?.control.typed);
  const { press } = start([rewrite], [{ question: "rewrite", type: "choice", options: options("A", "B") }]);
  assert.deepEqual(press("2"), { q0: "B" });
});

/**
 * @param {Partial<Slot>} rewrite
 */
function fixing(rewrite) {
  const when = { question: "decision", is: ["fix"] };
  const questions = [
    question("decision", { options: options("keep", "fix") }),
    question("rewrite", { type: "text", required: false, prefill: true, when }),
  ];
  const slots = [{ question: "decision" }, { question: "rewrite", parent: "q0", block: "b0", ...rewrite }];
  return start(questions, slots, [{ id: "b0", heading: "Prompt", text: "Old text", role: "", step: 0 }]);
}

test("a fix needs a rewrite that changes more than white space", () => {
  const { draft, press } = fixing({});
  press("2");
  const rewrite = draft.unrewritten();
  assert.equal(rewrite?.id, "q1");
  draft.write(rewrite, " Old\ntext ");
  assert.equal(draft.unrewritten(), rewrite);
  draft.write(rewrite, "New text");
  assert.equal(draft.unrewritten(), undefined);
});

test("an adjudicator's fix starts from the one rewrite, and keeping the set sends none", () => {
  const rewrite = { type: "dispute:text", options: options("New text", "Old text"), settled: "New text" };
  assert.deepEqual(fixing(rewrite).press("1"), { q0: "keep" });
  assert.deepEqual(fixing(rewrite).press("20"), { q0: "fix", q1: "New text" });
  const { draft, press } = fixing(rewrite);
  press("22");
  assert.ok(draft.unrewritten());
});

test("a text box says so when it is full, and not before", () => {
  const actions = { pick() {}, write() {}, say: mock.fn() };
  for (const length of [1999, 2000]) {
    sayIfFull(/** @type {HTMLTextAreaElement} */ ({ value: "x".repeat(length), maxLength: 2000 }), actions);
  }
  const said = actions.say.mock.calls.map((call) => call.arguments[0]);
  assert.deepEqual(said, ["This box is full: it holds 2,000 characters at most."]);
});

test("a control that does not load takes no answer, and spares the others", async (context) => {
  const logged = context.mock.method(console, "error", () => {});
  await loadControls({ lost: "./lost.js", found: "./several.js" });
  assert.equal(logged.mock.callCount(), 1);
  assert.equal(controlFor("found"), controlFor("several"));
  const { draft } = start([question("q", { type: "lost", options: options("a") })]);
  assert.deepEqual(draft.cursor?.options, []);
  assert.equal(draft.finishStep(), false);
});
