import { Api } from "../api.js";
import { Shelf } from "../shelf.js";

const FOLLOW_MS = 200;
const RETRY_MS = 1000;

// One person's chat. The server holds the transcript. The draft, and a message that the server
// has not acknowledged, wait on a shelf that survives a reload.
export class Conversation {
  constructor(identity, onChange) {
    this.api = new Api(identity);
    this.shelf = new Shelf(identity, "chat");
    this.onChange = onChange;
    this.chat = null;
    this.error = "";
    this.offline = false;
    this.queue = Promise.resolve();
  }

  get draft() {
    return { text: "", move: "", goal: "", unsent: null, ...this.shelf.get(this.chat?.token) };
  }

  edit(changes) {
    this.shelf.set(this.chat.token, { ...this.draft, ...changes });
  }

  load() {
    this.stale = true;
    this.sync();
  }

  send() {
    this.error = "";
    this.edit({ unsent: this.chat.turns.length + 1 });
    this.onChange();
    this.sync();
  }

  retry() {
    this.act("retry", (reply) => Object.assign(this.chat, reply));
  }

  leave() {
    this.act("leave", (next) => {
      this.shelf.delete(this.chat.token);
      this.chat = next;
    });
  }

  finish(onFinished) {
    this.act("finish", () => {
      this.shelf.delete(this.chat.token);
      this.chat.state = "ended";
      this.finished = true;
      onFinished();
    });
  }

  act(route, take) {
    const { token } = this.chat;
    this.error = "";
    this.inTurn(async () => take(await this.post(route, { token })));
  }

  sync() {
    this.inTurn(async () => {
      if (this.stale) {
        this.chat = await this.post("current");
        this.stale = false;
      }
      const { token } = this.chat;
      if (this.draft.unsent) await this.deliver();
      else if (this.isAwaiting) Object.assign(this.chat, await this.post("follow", { token }));
    });
  }

  async deliver() {
    const { unsent, text, move, goal } = this.draft;
    const { token } = this.chat;
    try {
      await this.post("send", { token, turn: unsent, text, move, goal });
    } catch (refusal) {
      // A refused message goes back to being a draft. Any other is sent again.
      if (refusal.isFinal) this.edit({ unsent: null });
      throw refusal;
    }
    this.chat = await this.post("current");
    this.shelf.delete(token);
  }

  async post(route, fields) {
    const reply = await this.api.post(`chat/${route}`, fields);
    if (reply.refused) throw Object.assign(new Error(reply.refused), { isFinal: true });
    return reply;
  }

  get isAwaiting() {
    return ["writing", "unattended"].includes(this.chat?.state);
  }

  // Requests take turns, so that a slow reply cannot undo a later one.
  inTurn(request) {
    this.queue = this.queue.then(async () => {
      clearTimeout(this.timer);
      let wait = FOLLOW_MS;
      try {
        await request();
        this.offline = false;
      } catch (refusal) {
        this.offline = !refusal.isFinal && refusal.message;
        if (!this.offline) this.error = refusal.message;
        this.stale = true;
        wait = RETRY_MS;
      }
      if (this.chat?.state === "ended" && !this.finished) this.stale = true;
      if (this.stale || this.isAwaiting || this.draft.unsent) {
        this.timer = setTimeout(() => this.sync(), wait);
      }
      this.onChange();
    });
  }
}
