// Starts the page: logs in, keeps the cards up to date, and handles navigation and key presses.

import { NotLoggedIn, logIn, stream } from "./api.js";
import { byId, keyOf } from "./dom.js";
import { focusCard, moveFocus, showCards } from "./lanes.js";
import { closeSession, fleetChanged, followConversation, openSession } from "./session.js";

const cards = new Map();
let opened = null;
let listening = null;
let wake = null;

// A hidden tab pauses only if it shows a session. One that shows the lanes keeps the count in its title current.
const isPaused = () => document.hidden && opened;

function show(view) {
  for (const id of ["lanes", "session", "locked"]) byId(id).hidden = id !== view;
  byId("search").hidden = view !== "lanes";
}

function route() {
  if (location.hash.startsWith("#token=")) return location.reload();
  const previous = opened;
  opened = location.hash.match(/^#\/([-a-z0-9]+\/[a-z0-9][-a-z0-9.]*)$/)?.[1];
  show(opened ? "session" : "lanes");
  if (opened) return openSession(opened, cards);
  closeSession();
  focusCard(previous);
}

function showOutage(outage) {
  Object.assign(byId("outage"), { hidden: !outage, textContent: outage ?? "" });
  Object.assign(byId("connection"), { textContent: outage ? "Offline" : "Live" }).dataset.live = !outage;
}

function applyUpdates(updates) {
  const changed = new Set();
  for (const update of updates) {
    if (update.reset) cards.clear();
    for (const card of update.cards) cards.set(keyOf(card), card);
    for (const key of update.gone) cards.delete(key);
    for (const key of [...update.cards.map(keyOf), ...update.gone]) changed.add(key);
  }
  const { scope, everywhere, outage } = updates.at(-1);
  const needingYou = [...cards.values()].filter((card) => card.need).length;
  document.title = needingYou ? `(${needingYou}) agentsession` : "agentsession";
  byId("scope").textContent = scope;
  showOutage(outage);
  showCards(cards, everywhere);
  fleetChanged(cards, changed);
}

async function listen() {
  for (;;) {
    while (isPaused()) await new Promise((resolve) => (wake = resolve));
    listening = new AbortController();
    try {
      for await (const updates of stream("fleet", { signal: listening.signal })) applyUpdates(updates);
    } catch (error) {
      if (error instanceof NotLoggedIn) break;
      if (listening.signal.aborted) continue;
    }
    showOutage("The board has stopped. Run kubectl agent board again, and open its link.");
    await new Promise((resolve) => setTimeout(resolve, 2000));
  }
  closeSession();
  show("locked");
  byId("connection").hidden = byId("outage").hidden = true;
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || byId("confirm").open) return;
  const typing = event.target.matches("textarea, #filter");
  if (opened) {
    if (event.key === "Escape" && typing) byId("name").focus();
    else if (event.key === "Escape") location.hash = "#/";
  } else if (event.key === "/" && !typing) {
    event.preventDefault();
    byId("filter").select();
    byId("filter").focus();
  } else if (!typing || event.key === "ArrowDown" || event.key === "Enter") {
    if (moveFocus(typing ? "ArrowDown" : event.key)) event.preventDefault();
  }
}

await logIn();
addEventListener("hashchange", route);
addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", () => {
  if (isPaused()) listening?.abort();
  else wake?.();
  followConversation();
});
route();
listen();
