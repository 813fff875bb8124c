// Builds the page from nodes. No string is ever parsed as HTML, so an agent's text stays text.

export const byId = (id) => document.getElementById(id);

/** Creates an element. `tag` may carry classes, as in "p.quiet". Falsy attributes and children are skipped. */
export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  if (classes.length) node.className = classes.join(" ");
  for (const [key, value] of Object.entries(attributes)) if (value) node.setAttribute(key, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

/** Draws the next `step` items into `parent`, followed by a button that draws more. */
export function drawInSteps(parent, items, draw, step, start = 0) {
  parent.append(...items.slice(start, start + step).map(draw));
  const left = items.length - start - step;
  if (left <= 0) return parent;
  const button = h("button.more", {}, `Show more (${left.toLocaleString("en")} left)`);
  button.addEventListener("click", () => {
    drawInSteps(parent, items, draw, step, start + step);
    button.nextSibling.tabIndex = -1;
    button.nextSibling.focus({ preventScroll: true });
    button.remove();
  });
  parent.append(button);
  return parent;
}

/** Returns a link for an http(s) URL, and plain text for any other, such as `javascript:`. */
export function link(url, text) {
  const onTheWeb = /^https?:\/\//i.test(url ?? "");
  return onTheWeb ? h("a", { href: url, target: "_blank", rel: "noreferrer" }, text) : h("span", {}, text);
}

export const keyOf = ({ namespace, name }) => `${namespace}/${name}`;
export const humanize = (word) => word.replaceAll("_", " ").replace(/\b(ci|pr)\b/g, (short) => short.toUpperCase());
export const dollars = (amount) => amount && `$${Number(amount).toFixed(2)}`;

const FAILURE_WORDS = new Set(["ci_failed", "errored", "stuck", "missing", "cycle"]);

export function badge({ word, lane }) {
  return h("span.word", { "data-tone": FAILURE_WORDS.has(word) ? "failed" : (lane ?? "ended") }, word);
}

export function duration(seconds) {
  const [unit, size] = [["d", 86400], ["h", 3600], ["m", 60]].find(([, size]) => seconds >= size) ?? ["s", 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

function age(timestamp) {
  const seconds = (Date.now() - Date.parse(timestamp)) / 1000;
  return seconds < 60 ? "now" : duration(seconds);
}

export const time = (timestamp) => h("time.quiet", { datetime: timestamp, title: timestamp }, age(timestamp));

setInterval(() => {
  for (const node of document.querySelectorAll("time")) node.textContent = age(node.dateTime);
}, 20_000);

export function toast(text, tone) {
  const node = h("p", { "data-tone": tone }, text);
  byId("toasts").append(node);
  setTimeout(() => node.remove(), tone === "passed" ? 3000 : 10_000);
}
