// Draws the column beside a session's conversation: its task, pull request, checks, dependencies and history.

import { badge, dollars, duration, h, keyOf, link, humanize, time } from "./dom.js";

const section = (title, ...body) => h("section", { "aria-label": title }, h("h2", {}, title), ...body);
const list = (title, items, draw) => items?.length > 0 && section(title, h("ul", {}, items.map(draw)));
const prose = (title, text) => text && section(title, h("p.prose", { tabindex: "0" }, text));

function table({ project, namespace, branch, pr, runtime, workspace, usage, costUSD }) {
  const rows = {
    Project: `${namespace}/${project}`,
    "Pull request": pr && [link(pr.url, `#${pr.number}`), ` ${pr.state === "open" ? humanize(pr.reason) : pr.state}`],
    Branch: branch && h("code", {}, branch),
    Pod: runtime.reason && humanize(runtime.reason),
    Workspace: workspace.state && humanize(workspace.state),
    Turns: usage.turns && `${usage.turns}, in ${duration(usage.workingSeconds ?? 0)}`,
    Cost: dollars(costUSD),
  };
  const known = Object.entries(rows).filter(([, value]) => value);
  return h("dl", {}, known.flatMap(([label, value]) => [h("dt", {}, label), h("dd", {}, value)]));
}

function check({ name, state, url }) {
  return h("li.item.dot", { "data-tone": state }, link(url, name), h("span.quiet", {}, state));
}

function event({ time: when, reason, note, warning }) {
  const title = h("div.item.dot", { "data-tone": warning ? "pending" : "ended" }, h("span", {}, reason), time(when));
  return h("li.event", {}, title, h("p.quiet", {}, note));
}

export function facts(detail, dependants) {
  const neighbour = (other) => {
    const name = h("a.line", { href: `#/${keyOf({ ...other, namespace: detail.namespace })}` }, other.name);
    return h("li.item", {}, other.prefix && h("span.prefix", { "aria-hidden": "true" }, other.prefix), name, badge(other));
  };
  return [
    prose("Task", detail.task),
    section("Session", table(detail)),
    list("Not read yet", detail.unread, (text) => h("li.line", {}, text)),
    list("Checks", detail.checks, check),
    list("Unsaved", detail.workspace.unsaved, (text) => h("li", {}, text)),
    list("Depends on", detail.dependencies, neighbour),
    list("Needed by", dependants, neighbour),
    prose("Agent's summary", detail.summary),
    list("History", detail.history.toReversed(), event),
  ].filter(Boolean);
}
