export const KEY_HELP = [
  ["0–9", "Answer the marked question"],
  ["Enter", "Submit, or go forward"],
  ["↑ ↓", "Previous or next question"],
  ["← →", "Move along the options; Space picks"],
  ["Del", "Clear the marked answer"],
  ["B", "Go back to an earlier item"],
  ["L", "List your answers"],
  ["W", "Your work in every study"],
  ["S", "Skip, with no penalty"],
  ["F", "Flag for the researcher"],
  ["N", "Write a note"],
  ["J K", "Scroll the text"],
  ["E", "Unfold or fold long texts in view"],
  ["M", "Show the text formatted"],
  ["Esc", "Leave a text box, or an earlier item"],
  ["?", "Guidelines and keys"],
];

const COMMANDS = {
  enter: ["enter"],
  escape: ["escape"],
  arrowup: ["move", -1],
  backspace: ["move", -1],
  arrowdown: ["move", 1],
  " ": ["move", 1],
  arrowleft: ["browse", -1],
  arrowright: ["browse", 1],
  delete: ["clear"],
  ",": ["endNumber"],
  pageup: ["scroll", -0.85],
  pagedown: ["scroll", 0.85],
  k: ["scroll", -0.3],
  j: ["scroll", 0.3],
  b: ["back"],
  l: ["list"],
  w: ["work"],
  s: ["skip"],
  f: ["flag"],
  n: ["note"],
  m: ["format"],
  e: ["unfold"],
  v: ["unveil"],
  y: ["agree"],
  h: ["help"],
  "?": ["help"],
};
const MAY_REPEAT = ["move", "browse", "scroll"];

// The command for a key press, as [name, argument]; null leaves the press to the browser.
export function commandFor(event, root) {
  const { target } = event;
  if (event.isComposing || event.altKey || event.metaKey) return null;
  if (event.ctrlKey && event.key !== "Enter") return null;
  if (!root.contains(target) && target.closest?.("input, textarea, select, [role=listbox]")) return null;
  const key = keyName(event);
  if (target.matches?.("select") && key !== "escape") return null;
  if (target.matches?.("textarea")) {
    const closes = key === "escape" || (key === "enter" && target.matches("[data-note]"));
    if (event.shiftKey || (!closes && key !== "enter")) return null;
    return event.repeat ? ["ignore"] : [closes ? "leaveText" : "enter"];
  }
  const activates = key === " " ? "button, input" : key === "enter" ? "button, a" : null;
  if (activates && target.closest?.(activates)) return event.repeat ? ["ignore"] : null;
  const command = /^\d$/.test(key) ? ["digit", key] : COMMANDS[key];
  // A key that is held down must not answer items that nobody has read.
  return command && event.repeat && !MAY_REPEAT.includes(command[0]) ? ["ignore"] : (command ?? null);
}

// Falls back on the key's position, for layouts with shifted digits or without Latin letters.
function keyName({ key = "", code = "", shiftKey }) {
  if (code.startsWith("Digit") && !shiftKey && !/^\d$/.test(key)) return code.slice(5);
  if (code.startsWith("Key") && /^[^\x00-\x7f]$/.test(key)) return code.slice(3).toLowerCase();
  return key.toLowerCase();
}
