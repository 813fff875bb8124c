// Draws one session's page and handles its buttons.

import { request } from "./api.js";
import { badge, byId, h, humanize, toast } from "./dom.js";
import { facts } from "./facts.js";
import { showConversation, showDiff } from "./reading.js";

// For this long after a permission request replaces another, a click is ignored: it was meant for the old one.
const TIME_TO_READ = 1000;
const drafts = new Map();
let page = null;

export function openSession(key, cards) {
  closeSession();
  page = { key, cards, requests: new AbortController(), loads: 0 };
  byId("name").textContent = key.split("/")[1];
  for (const id of ["status", "facts", "conversation"]) byId(id).replaceChildren();
  for (const id of ["actions", "advice", "composer"]) byId(id).hidden = true;
  byId("message").value = drafts.get(key) ?? "";
  byId("name").focus();
  selectTab("conversation");
  refresh();
  followConversation();
}

export function closeSession() {
  if (!page) return;
  drafts.set(page.key, byId("message").value);
  page.requests.abort();
  page = null;
}

/** Reads the session again if it, a dependency or a dependant has changed. */
export function fleetChanged(cards, changed) {
  if (!page) return;
  const [namespace, name] = page.key.split("/");
  const shown = [...(page.detail?.dependencies ?? []), ...(page.dependants ?? []), { name }];
  const isNewDependant = (key) => cards.get(key)?.dependsOn.includes(name);
  page.cards = cards;
  if (shown.some((each) => changed.has(`${namespace}/${each.name}`)) || [...changed].some(isNewDependant)) {
    refresh();
    // Events are written just after the status that they describe, so read once more.
    clearTimeout(page.refreshTimer);
    page.refreshTimer = setTimeout(refresh, 1500);
  }
}

/** Restarts the conversation's stream. A hidden tab gets none, as browsers allow six connections per server. */
export function followConversation() {
  page?.stream?.abort();
  if (!page || document.hidden) return;
  page.stream = new AbortController();
  showConversation(page.key, AbortSignal.any([page.requests.signal, page.stream.signal]));
}

async function refresh() {
  if (!page) return;
  const [current, load] = [page, ++page.loads];
  try {
    const detail = await request(`sessions/${current.key}/detail`, { signal: current.requests.signal });
    if (page === current && load === current.loads) draw(detail);
  } catch (error) {
    if (page !== current || load !== current.loads) return;
    byId("actions").hidden = byId("verdicts").hidden = true;
    advise("failed", error.message, "");
  }
}

function advise(tone, cause, next) {
  Object.assign(byId("advice"), { hidden: false }).dataset.tone = tone;
  byId("cause").textContent = cause;
  byId("next").textContent = next;
}

function draw(detail) {
  const before = page.detail;
  page.detail = detail;
  if (before?.request && before.request.id !== detail.request?.id) page.requestChangedAt = Date.now();
  if (before?.ended && !detail.ended) followConversation();
  byId("status").replaceChildren(badge(detail), h("span.quiet", {}, humanize(detail.reason)));
  advise(detail.lane, detail.message ?? "", detail.advice);
  const offered = {
    suspend: !detail.ended && detail.state !== "Suspended",
    resume: !detail.ended && detail.state !== "Running",
    restore: detail.ended,
    kill: !detail.ended || detail.need === "died",
  };
  for (const button of byId("actions").children) button.hidden = !offered[button.dataset.action];
  byId("actions").hidden = false;
  byId("verdicts").hidden = detail.need !== "permission";
  byId("composer").hidden = detail.ended;
  const needsIt = (card) => card.namespace === detail.namespace && card.dependsOn.includes(detail.name);
  page.dependants = [...page.cards.values()].filter(needsIt);
  const drawn = JSON.stringify([detail, page.dependants]);
  if (drawn !== page.drawn) byId("facts").replaceChildren(...facts(detail, page.dependants));
  page.drawn = drawn;
}

async function act(action, body = {}) {
  const current = page;
  if (current.acting) return false;
  current.acting = true;
  try {
    const { confirmation, warnings } = await request(`sessions/${current.key}/${action}`, { body });
    toast(`${current.detail.name}: ${confirmation}`, "passed");
    for (const warning of warnings) toast(warning, "pending");
    return true;
  } catch (error) {
    toast(error.message, "failed");
    return false;
  } finally {
    current.acting = false;
  }
}

function selectTab(chosen) {
  for (const name of ["conversation", "diff"]) {
    byId(name).hidden = name !== chosen;
    byId(`${name}-tab`).setAttribute("aria-selected", name === chosen);
    byId(`${name}-tab`).tabIndex = name === chosen ? 0 : -1;
  }
  page.diff?.abort();
  page.diff = new AbortController();
  if (chosen === "diff") showDiff(page.key, AbortSignal.any([page.requests.signal, page.diff.signal]));
}

for (const [name, other] of [["conversation", "diff"], ["diff", "conversation"]]) {
  byId(`${name}-tab`).addEventListener("click", () => selectTab(name));
  byId(`${name}-tab`).addEventListener("keydown", ({ key }) => {
    if (key !== "ArrowLeft" && key !== "ArrowRight") return;
    selectTab(other);
    byId(`${other}-tab`).focus();
  });
}

byId("actions").addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.action !== "kill") return dataset.action && act(dataset.action);
  byId("question").textContent = `Kill ${page.detail.name}?`;
  byId("confirm").returnValue = "";
  byId("confirm").dataset.session = page.key;
  byId("confirm").showModal();
});

byId("confirm").addEventListener("close", ({ target }) => {
  if (target.returnValue === "yes" && target.dataset.session === page?.key) act("kill");
});

byId("verdicts").addEventListener("click", ({ target: { dataset } }) => {
  if (!dataset.verdict) return;
  if (Date.now() - page.requestChangedAt < TIME_TO_READ) toast("The request has just changed. Read it, then answer.", "pending");
  else act("answer", { verdict: dataset.verdict, request: page.detail.request.id });
});

byId("composer").addEventListener("submit", async (event) => {
  event.preventDefault();
  const text = byId("message").value;
  const sent = await act("send", { text, interrupt: byId("interrupt").checked });
  if (sent && byId("message").value === text) byId("composer").reset();
});

byId("message").addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) byId("composer").requestSubmit();
});
