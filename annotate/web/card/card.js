import { controlsLoaded } from "./controls/all.js";
import { Desk } from "./desk.js";
import { h } from "./dom.js";
import { commandFor } from "./keys.js";

const HEARTBEAT_MS = 30_000;
const REMOUNT_MS = 400;

// Streamlit mounts a component again after each rerun or reconnection, so a desk lives here, and
// goes on sending its outbox after the person has moved to another page.
const seats = new Map();

const styled = new Promise((resolve) => {
  const href = new URL("card.css", import.meta.url);
  document.head.append(h("link", { rel: "stylesheet", href, onload: resolve, onerror: resolve }));
});

export async function mount(parent, data) {
  await Promise.all([styled, controlsLoaded]);
  const key = `${data.desk}/${data.mode}`;
  if (!seats.has(key)) seats.set(key, { desk: new Desk(data), mounts: 0 });
  const seat = seats.get(key);
  seat.mounts += 1;
  if (seat.desk.root.parentNode !== parent) {
    parent.append(seat.desk.root);
    seat.desk.focus();
  }
  seat.listening ??= listen(seat.desk);
  return () => {
    seat.mounts -= 1;
    setTimeout(() => {
      if (seat.mounts > 0 || !seat.listening) return;
      seat.listening.abort();
      seat.listening = null;
    }, REMOUNT_MS);
  };
}

function listen(desk) {
  const controller = new AbortController();
  const on = (target, type, handler) =>
    target.addEventListener(type, handler, { signal: controller.signal, capture: true });

  on(window, "keydown", (event) => {
    if (!desk.root.isConnected) return;
    const command = commandFor(event, desk.root);
    if (!command) return desk.countTime();
    if (!desk.run(command[0], command[1], event.timeStamp)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  });
  for (const type of ["click", "wheel"]) on(desk.root, type, () => desk.countTime());
  on(document, "visibilitychange", () => {
    desk.countTime();
    if (!document.hidden) desk.comeBack();
  });
  on(window, "online", () => (desk.outbox.send(), desk.catchUp()));
  // The menu's link to this very page would keep the focus, and Enter would follow it again.
  on(window, "click", ({ target }) => target.closest?.("[data-testid=stSidebar] a") && desk.focus());
  on(window, "pagehide", () => desk.close());
  on(window, "pageshow", (event) => event.persisted && desk.open());
  on(window, "beforeunload", (event) => desk.outbox.lostOnClose && event.preventDefault());

  const heartbeat = setInterval(() => desk.heartbeat(), HEARTBEAT_MS);
  controller.signal.addEventListener("abort", () => {
    clearInterval(heartbeat);
    desk.close();
  });
  desk.open();
  return controller;
}
