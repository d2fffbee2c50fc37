import { button, h, setText } from "./dom.js";

const STAGE_NOTES = {
  training: "Training: you see the expected answer after each item.",
  qualification: "Qualification: these answers are marked, and cannot be changed.",
};
const ANSWERED_ELSEWHERE =
  "You have already answered this item on another device. Submit changes only what you touch here.";
const number = (value) => value.toLocaleString("en");

// Progress, what is unsaved and why, and reminders.
export class StatusBar {
  constructor({ person, study }, run) {
    this.title = h("h1");
    this.context = h("span");
    this.meter = h("progress", { "aria-label": "Your progress" });
    this.progress = h("span", { "data-progress": true });
    this.saved = h("span", { class: "saved" });
    this.study = h("span", { class: "study" }, study);
    this.list = button("Answers", "L", () => run("list"));
    this.work = button("Studies", "W", () => run("work"));
    this.help = button("Guidelines", "?", () => run("help"));
    const who = h("span", { class: "quiet person" }, person);
    const names = h("div", { class: "names" }, this.study, this.title);
    const tools = h("div", { class: "tools" }, this.list, this.work, this.help);
    this.header = h("header", {}, names, this.meter, this.progress, this.saved, who, tools);
    this.leave = button(h("span"), "Esc", () => run("escape"));
    this.strip = h("div", { class: "context", hidden: true }, this.context, this.leave);
    this.dismiss = button("Hide", "Esc", () => run("escape"));
    this.alertText = h("span", { role: "alert" });
    this.download = h("a", { download: "refused-answers.json" }, "Download them for the researcher");
    this.alert = h("div", { class: "alert", hidden: true }, this.alertText, " ", this.download, this.dismiss);
  }

  update({ deck, outbox, trail, places, mode, merged }, shown, commands, { breakDue, correcting }) {
    const { card, revisiting, unsaved } = shown ?? {};
    const { briefing, state } = deck;
    const pending = outbox.pending().length;
    const title = briefing?.title ?? "intent-annotate";
    setText(this.title, mode === "adjudicate" ? `Adjudicate: ${title}` : title);
    const place = trail.whole && `Your answer ${trail.order.indexOf(card?.token) + 1} of ${trail.order.length}`;
    const earlier = revisiting && (place || "An earlier answer");
    const note = earlier || (shown?.answeredElsewhere && ANSWERED_ELSEWHERE) || STAGE_NOTES[card?.stage];
    setText(this.context, note || briefing?.notice || "");
    this.strip.toggleAttribute("data-strong", Boolean(note));
    this.strip.hidden = !this.context.textContent;
    this.leave.hidden = !revisiting;
    setText(this.leave.firstChild, unsaved ? "Drop the change" : "Return to work");

    const counted = ["working", "waiting", "finished", "resting"].includes(state.stage);
    const left = `${number(state.left)}${state.left_is_more ? "+" : ""} left`;
    setText(this.progress, counted ? `${number(state.done)} done · ${left}` : card ? left : "");
    this.meter.hidden = !counted || state.left_is_more;
    Object.assign(this.meter, { max: state.done + state.left || 1, value: state.done });
    const unsent = pending + places.unsent;
    setText(this.saved, correcting ? "Change not saved" : unsent ? `${number(unsent)} unsaved` : "All saved");
    this.saved.dataset.unsaved = unsent + Number(correcting);
    this.list.hidden = !commands.list || !counted;
    this.work.hidden = !briefing || !places.elsewhere.length;
    this.help.hidden = !briefing;
    this.showAlert(outbox, outbox.problem ?? deck.problem, pending, breakDue, merged);
  }

  showAlert(outbox, problem, pending, breakDue, merged) {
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
    if (merged) {
      const items = merged > 1 ? `${merged} of those items` : "that item";
      lines.push(`You had already answered ${items} on another device. Only what you touched here was changed.`);
    }
    if (breakDue) lines.push("You have been at this for a while. Take a few minutes off.");
    this.dismiss.hidden = !breakDue && !merged;
    this.download.hidden = !refused.length;
    this.alert.hidden = !lines.length;
    setText(this.alertText, lines.join(" "));
  }
}
