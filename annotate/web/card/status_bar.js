import { button, h, setText } from "./dom.js";

const STAGE_NOTES = {
  training: "Training: you see the expected answer after each item.",
  qualification: "Qualification: these answers are marked, and cannot be changed.",
};
const number = (value) => value.toLocaleString("en");

// Progress, what is unsaved and why, and reminders.
export class StatusBar {
  constructor(person, onHelp) {
    this.title = h("h1");
    this.context = h("span", { class: "context" });
    this.meter = h("progress", { "aria-label": "Your progress" });
    this.progress = h("span", { "data-progress": true });
    this.saved = h("span", { class: "saved" });
    this.help = button("Guidelines", "?", onHelp);
    const who = h("span", { class: "quiet person" }, person);
    this.header = h("header", {}, this.title, this.context, this.meter, this.progress, this.saved, who, this.help);
    this.alertText = h("span", { role: "alert" });
    this.download = h("a", { download: "refused-answers.json" }, "Download them for the researcher");
    this.alert = h("div", { class: "alert", hidden: true }, this.alertText, " ", this.download);
  }

  update({ deck, outbox, card, revisiting, breakDue, mode }) {
    const { briefing, state } = deck;
    const pending = outbox.pending().length;
    const title = briefing?.title ?? "intent-annotate";
    setText(this.title, mode === "adjudicate" ? `Adjudicate: ${title}` : title);
    const earlier = revisiting && "An earlier item. Enter saves a change, and Esc returns.";
    setText(this.context, earlier || STAGE_NOTES[card?.stage] || briefing?.notice || "");
    this.context.toggleAttribute("data-strong", Boolean(earlier || STAGE_NOTES[card?.stage]));

    const counted = ["working", "waiting", "finished", "resting"].includes(state.stage);
    const left = `${number(state.left)}${state.left_is_more ? "+" : ""} left`;
    setText(this.progress, counted ? `${number(state.done)} done · ${left}` : card ? left : "");
    this.meter.hidden = !counted || state.left_is_more;
    Object.assign(this.meter, { max: state.done + state.left || 1, value: state.done });
    setText(this.saved, pending ? `${number(pending)} unsaved` : "All saved");
    this.saved.dataset.unsaved = pending;
    this.help.hidden = !briefing;
    this.showAlert(outbox, outbox.problem ?? deck.problem, pending, breakDue);
  }

  showAlert(outbox, problem, pending, breakDue) {
    const refused = outbox.refused.values();
    const lines = [];
    if (problem && !problem.lockedOut) {
      const kept = outbox.lostOnClose ? "in this tab, so leave it open" : "in this browser";
      lines.push(problem.message, pending ? `Your answers are kept ${kept}, and sent again.` : "Trying again.");
    }
    if (refused.length) {
      lines.push(`The server refused ${refused.length} of your answers: ${refused[0].refused}`);
      this.download.href = `data:application/json,${encodeURIComponent(JSON.stringify(refused))}`;
    }
    if (breakDue) lines.push("You have been at this for a while. Take a few minutes off. Esc hides this.");
    this.download.hidden = !refused.length;
    this.alert.hidden = !lines.length;
    setText(this.alertText, lines.join(" "));
  }
}
