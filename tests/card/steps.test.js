import assert from "node:assert/strict";
import { test } from "node:test";
import { fold } from "../../annotate/web/card/blocks.js";
import { optionName, withNumbers } from "../../annotate/web/card/controls/options.js";
import { loadControls } from "../../annotate/web/card/controls/registry.js";
import { Draft } from "../../annotate/web/card/draft.js";
import { TypedNumber } from "../../annotate/web/card/typed_number.js";

await loadControls({ turn: "./turn.js" });

/**
 * The answer, and the question that the cursor is then on.
 * @param {number} steps
 * @param {string} digits
 */
function pointing(steps, digits) {
  const values = ["none", ...Array.from({ length: steps }, (_, at) => String(at + 1))];
  const question = { type: "turn", text: "", required: true, options: values.map((value) => ({ value })) };
  const names = ["before", "next"];
  const draft = new Draft(
    { blocks: [], slots: names.map((name) => ({ id: name, question: name, step: 0 })) },
    names.map((name) => ({ ...question, name, points_at: "step" })),
  );
  const number = new TypedNumber(draft);
  for (const digit of digits) {
    const { option } = number.add(digit, 0);
    if (option && draft.cursor) draft.pick(draft.cursor, option.value);
  }
  return [draft.answers.before, draft.cursor?.name];
}

test("a step's number may have several digits, and a digit too many picks no other step", () => {
  assert.deepEqual(pointing(200, "157"), ["157", "before"]);
  assert.deepEqual(pointing(200, "100"), ["100", "before"]);
  assert.deepEqual(pointing(200, "572"), [undefined, "before"]);
  assert.deepEqual(pointing(200, "0"), ["none", "next"]);
  assert.deepEqual(pointing(3, "2"), ["2", "before"]);
  assert.deepEqual(pointing(3, "21"), [undefined, "before"]);
});

test("a fold says how much it hides, splits no emoji, and hides no trifle", () => {
  const extent = { lines: 2, characters: 11 };
  assert.deepEqual(fold("a\nb\nc\nd\ne\nf\n", extent), { start: "a\nb", rest: "4 more lines" });
  assert.deepEqual(fold("😀".repeat(1000), extent), { start: "😀".repeat(5), rest: "1,990 more characters" });
  assert.equal(fold("a\nb\nc", extent), null);
});

test("a scale's number shows beside its label, once", () => {
  const names = (/** @type {string[][]} */ ...pairs) =>
    withNumbers(pairs.map(([value = "", label]) => ({ value, label }))).map(optionName);
  assert.deepEqual(names(["-1", "Cold"], ["0", ""], ["1", "1 star"]), ["-1 Cold", "0", "1 star"]);
  assert.deepEqual(names(["1", "One"], ["many", "Many"]), ["One", "Many"]);
});
