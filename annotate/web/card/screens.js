import { button, formatted, h, kbd } from "./dom.js";
import { KEY_HELP } from "./keys.js";
import { optionName, withNumbers } from "./controls/options.js";

const PROLIFIC_COMPLETE = "https://app.prolific.com/submissions/complete?cc=";

export function messageScreen(title, text, ...more) {
  return h("div", { class: "screen" }, h("h2", { tabindex: "-1" }, title), text && h("p", {}, text), more);
}

function page(title, body, ...footer) {
  const reading = h("div", { class: "reading", tabindex: "0", role: "region", "aria-label": title }, body);
  return h("div", { class: "item" }, reading, h("footer", { class: "end" }, footer));
}

export function consentScreen(briefing, agree) {
  return page(
    "Consent",
    h("div", { class: "column" }, h("h2", {}, "Your consent"), formatted(briefing.consent_html)),
    h("span", { class: "message" }, "If you do not agree, close this page. If you came from Prolific, return your submission there."),
    // Not Enter, which people press without reading.
    button("I agree", "Y", agree, { class: "primary" }),
  );
}

const FIRST_KEYS = [
  ["0–9", "answer"],
  ["Enter", "submit"],
  ["B", "go back"],
  ["S", "skip"],
];

function aboutDisputes() {
  const points = [
    "You see the item, the questions in dispute, and how many people gave each answer, but not who.",
    "Answer by the guidelines, whatever the votes. Your answer becomes the item's final (gold) label.",
    "Skip one that you cannot decide. It stays open for another adjudicator, or for you later.",
  ];
  return [
    h("p", {}, "A dispute is a question on which people's answers did not settle the label. You decide it."),
    h("ul", { class: "points" }, points.map((point) => h("li", {}, point))),
  ];
}

const contentWarning = (briefing) => h("p", { class: "warning" }, h("b", {}, "Content warning. "), briefing.warning);

// The first visit: what the work is, and what to settle before any item shows.
export function welcomeScreen(briefing, preferences, { mode, onPreferences, help, start }) {
  const opening = formatted(briefing.guidelines_html).querySelector(":scope > p");
  opening?.classList.add("opening");
  const body = h(
    "div",
    { class: "welcome" },
    h("h2", {}, mode === "adjudicate" ? "You settle disputes" : "Before you start"),
    mode === "adjudicate" ? aboutDisputes() : opening,
    h("div", {}, button("Read the guidelines", "?", help), h("span", { class: "quiet" }, "They stay at hand as you work.")),
    contentWarning(briefing),
    h("div", {}, h("h3", {}, "Your comfort"), preferenceBoxes(briefing.domains, preferences, onPreferences)),
    h("p", { class: "keys-only quiet first-keys" }, FIRST_KEYS.map(([key, use]) => h("span", {}, h("kbd", {}, key), ` ${use}`))),
  );
  return page("Welcome", body, signOut(), button("Start", "Enter", start, { class: "primary" }));
}

// Help, and guidelines that have changed.
export function guidelinesScreen(briefing, preferences, { mode, title, action, onPreferences, proceed }) {
  const main = h(
    "div",
    {},
    h("h2", {}, title),
    contentWarning(briefing),
    mode === "adjudicate" && [h("h3", {}, "Settling disputes"), aboutDisputes(), h("h3", {}, "What annotators were told")],
    formatted(briefing.guidelines_html),
    briefing.questions.filter(({ options }) => options.length).map(optionTable),
  );
  const keys = KEY_HELP.map(([key, meaning]) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, meaning)]);
  const aside = h(
    "div",
    {},
    h("h3", {}, "Your comfort"),
    preferenceBoxes(briefing.domains, preferences, onPreferences),
    h("div", { class: "keys-only" }, h("h3", {}, "Keys"), h("dl", { class: "keys" }, keys)),
  );
  const proceedButton = button(action, "Enter", proceed, { class: "primary" });
  return page("Guidelines", h("div", { class: "guide" }, main, aside), signOut(), proceedButton);
}

function optionTable(question) {
  const rows = withNumbers(question.options).map((option) => [
    h("dt", {}, optionName(option)),
    h("dd", {}, option.description, option.example && h("div", { class: "example" }, option.example)),
  ]);
  return [h("h3", {}, question.text), question.help && h("p", {}, question.help), h("dl", {}, rows)];
}

function preferenceBoxes(domains, preferences, onChange) {
  const box = (label, checked) => h("label", {}, h("input", { type: "checkbox", checked }), label);
  const hide = box("Hide each item's text until I ask for it", preferences.hide_text);
  const avoid = domains.map((domain) => box(domain, preferences.avoid.includes(domain)));
  const onchange = () =>
    onChange({
      hide_text: hide.firstChild.checked,
      avoid: domains.filter((_, index) => avoid[index].firstChild.checked),
    });
  const optOut = h("fieldset", {}, h("legend", {}, "Never give me items about:"), avoid);
  return h("div", { class: "preferences", onchange }, hide, domains.length > 0 && optOut);
}

function signOut() {
  return h("form", { method: "post", action: "/signout" }, h("button", {}, "Sign out"));
}

const ENDINGS = {
  paused: ["Your work here is paused", "Your answers are saved. The researcher can tell you more."],
  resting: ["That is enough for today", "You have reached the daily limit. Please come back tomorrow."],
  not_qualified: [
    "Thank you for trying",
    "Your answers in the qualification round did not reach this study's pass mark.",
  ],
  waiting: [
    "Nothing for you just now",
    "Other people hold the remaining items. Any that they leave will show up here.",
  ],
  between: [
    "That was this batch",
    "More items may follow once everyone's answers are in. They will show up here by themselves.",
  ],
  finished: ["All done", "There is nothing left for you in this study. Thank you."],
};

export function workScreen(places, close) {
  const body = h("div", { class: "column" }, h("h2", {}, "Your work"), places.element);
  return page("Your work", body, signOut(), button("Close", "Esc", close));
}

export function endScreen({ stage, completion_code: code, skipped = [], ...state }, mode, places, commands) {
  const { list, enter, reopen } = commands;
  const nothingDisputed = ["Nothing to adjudicate", "Disputes show up here once an item has all its labels."];
  const ending = state.more_may_come ? "between" : code && stage === "waiting" ? "finished" : stage;
  const doneHere = ["Done here", "More work is waiting for you."];
  const finished = places.next ? doneHere : mode === "adjudicate" ? nothingDisputed : ENDINGS.finished;
  const [them, have] = skipped.length > 1 ? ["them", "They have"] : ["it", "It has"];
  const passedOver = [
    `You skipped ${skipped.length} dispute${skipped.length > 1 ? "s" : ""}`,
    `${have} no gold until you or another adjudicator settles ${them}.`,
  ];
  const [title, text] = ending !== "finished" ? ENDINGS[ending] : reopen ? passedOver : finished;
  const mayGoBack = ["finished", "waiting", "resting"].includes(stage);
  return messageScreen(
    title,
    text,
    code && h("p", {}, "Your completion code is ", h("code", { "data-code": true }, code)),
    code && h("p", {}, h("a", { href: PROLIFIC_COMPLETE + encodeURIComponent(code) }, "Return to Prolific")),
    places.elsewhere.length > 0 && places.element,
    h(
      "div",
      { class: "row" },
      enter && button(enter === reopen ? `Go back to ${them}` : "Continue", "Enter", enter, { class: "primary" }),
      mayGoBack && button("Review your answers", "L", list),
      signOut(),
    ),
  );
}

export function withdrawnScreen(proceed) {
  return messageScreen(
    "That item was withdrawn",
    "The researcher has taken it out of the study, so it needs no answer. Your other answers are kept.",
    button("Continue", "Enter", proceed, { class: "primary" }),
  );
}

export function awayScreen(resume) {
  return messageScreen(
    "Welcome back",
    "You were away for a while, so your items went back to the queue. Your answers are kept.",
    h("button", { type: "button", class: "primary", onclick: resume }, "Continue", kbd("Enter")),
  );
}
