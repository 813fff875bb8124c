// Draws the lanes. Each holds only the cards that have been scrolled to, and only changed cards are redrawn.

import { badge, byId, dollars, h, keyOf, humanize, time } from "./dom.js";

const LANES = [
  ["working", "Working", "No agent is working."],
  ["needs_you", "Needs you", "Nothing needs you."],
  ["in_review", "In review", "No pull request is waiting for review."],
  ["ready_to_merge", "Ready to merge", "Nothing is ready to merge."],
  ["ended", "Ended", "No session has ended."],
];
const CARDS_PER_STEP = 30;

let cards = new Map();
let everywhere = false;

const lanes = LANES.map(([id, title, whenEmpty]) => {
  const lane = { id, whenEmpty, limit: CARDS_PER_STEP, total: 0, drawn: new Map() };
  lane.count = h("span.count");
  lane.list = h("div.cards", { tabindex: "-1" });
  lane.list.addEventListener("scroll", () => {
    const { scrollTop, clientHeight, scrollHeight } = lane.list;
    if (scrollTop + 2 * clientHeight > scrollHeight) drawMore(lane);
  });
  const heading = h("h2.dot", {}, title, lane.count);
  byId("lanes").append(h("section.lane", { "data-tone": id, "aria-label": title }, heading, lane.list));
  return lane;
});

function drawMore(lane) {
  if (lane.limit >= lane.total) return;
  lane.limit += CARDS_PER_STEP;
  redraw();
}

function cardContent(card) {
  const figures = [card.pr && `#${card.pr.number}`, dollars(card.costUSD)].filter(Boolean).join(" · ");
  const project = everywhere ? `${card.namespace}/${card.project}` : card.project;
  return [
    h("div.row", {}, h("h3.line", { title: card.name }, card.name), time(card.since)),
    h("div.status", {}, badge(card), h("span.quiet.line", { title: card.reason }, humanize(card.reason))),
    h("p.task", {}, card.task),
    card.need && card.message && h("p.cause", {}, h("span", {}, card.message)),
    card.dependsOn.length > 0 && h("p.quiet.line", {}, `↳ after ${card.dependsOn.join(", ")}`),
    h("div.row.foot.quiet", {}, h("span.line", {}, project), h("span.figures", {}, figures)),
  ].filter(Boolean);
}

function drawLane(lane, all, filtered) {
  // In lanes that wait for a person, the longest wait comes first. In the other two the newest does.
  // Working is sorted by creation time, so that its cards keep their places as their states change.
  const field = lane.id === "working" ? "created" : "since";
  const order = ["working", "ended"].includes(lane.id) ? -1 : 1;
  all.sort((a, b) => order * ((a[field] > b[field]) - (a[field] < b[field])) || (a.name > b.name ? 1 : -1));
  lane.total = all.length;
  lane.count.textContent = all.length.toLocaleString("en");
  const drawn = new Map();
  for (const card of all.slice(0, lane.limit)) {
    const before = lane.drawn.get(keyOf(card));
    const node = before?.node ?? h("a.card", { href: `#/${keyOf(card)}`, "data-key": keyOf(card) });
    if (before?.card !== card) node.replaceChildren(...cardContent(card));
    drawn.set(keyOf(card), { card, node });
  }
  lane.drawn = drawn;
  for (const node of [...lane.list.children]) if (!drawn.has(node.dataset.key)) node.remove();
  let next = lane.list.firstChild;
  for (const { node } of drawn.values()) {
    if (node === next) next = next.nextSibling;
    else lane.list.insertBefore(node, next);
  }
  if (!all.length) lane.list.append(h("p.empty", {}, filtered ? "No match." : lane.whenEmpty));
}

function redraw() {
  const focused = document.activeElement?.dataset?.key;
  const terms = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (card) => {
    const { namespace, name, project, task, word, reason, pr } = card;
    card.text ??= [namespace, name, project, task, word, reason, pr && `#${pr.number}`].join(" ").toLowerCase();
    return terms.every((term) => card.text.includes(term));
  };
  const shown = [...cards.values()].filter(matches);
  for (const lane of lanes) drawLane(lane, shown.filter((card) => card.lane === lane.id), terms.length > 0);
  if (focused && document.activeElement?.dataset?.key !== focused) focusCard(focused);
}

export function showCards(latest, inEveryNamespace) {
  [cards, everywhere] = [latest, inEveryNamespace];
  redraw();
}

export function focusCard(key) {
  lanes.find((lane) => lane.drawn.has(key))?.drawn.get(key).node.focus();
}

const MOVES = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };
Object.assign(MOVES, { k: MOVES.ArrowUp, j: MOVES.ArrowDown, h: MOVES.ArrowLeft, l: MOVES.ArrowRight });

/** Moves the focus among the cards. Returns false if the key is not a movement key. */
export function moveFocus(key) {
  if (!Object.hasOwn(MOVES, key)) return false;
  const filled = lanes.filter((lane) => lane.total);
  const column = filled.findIndex((lane) => lane.drawn.has(document.activeElement.dataset.key));
  const [across, down] = column < 0 ? [1, 0] : MOVES[key];
  const row = column < 0 ? 0 : [...filled[column].list.children].indexOf(document.activeElement) + down;
  const lane = filled[column + across];
  if (lane && row >= lane.limit) drawMore(lane);
  lane?.list.children[Math.min(row, lane.drawn.size - 1)]?.focus();
  return true;
}

byId("filter").addEventListener("input", () => {
  for (const lane of lanes) [lane.limit, lane.list.scrollTop] = [CARDS_PER_STEP, 0];
  redraw();
});
