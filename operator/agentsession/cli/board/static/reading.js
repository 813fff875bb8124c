// Shows a session's live conversation and its diff. Either can be megabytes, so only a part is drawn.

import { request, stream } from "./api.js";
import { byId, drawInSteps, h } from "./dom.js";
import { Transcript } from "./transcript.js";

const LONG_DIFF = 100_000;
const FILES_PER_STEP = 200;
const LINES_PER_STEP = 2000;
const notice = (text) => h("p.empty", {}, text);

export async function showConversation(key, signal) {
  const panel = byId("conversation");
  const transcript = new Transcript(panel, signal);
  if (!panel.querySelector(".entry")) panel.replaceChildren(notice("Waiting for the conversation…"));
  try {
    for await (const blocks of stream(`sessions/${key}/conversation`, { signal })) {
      for (const { text } of blocks) transcript.add(text);
    }
    if (transcript.isEmpty) panel.replaceChildren(notice("The conversation is empty."));
  } catch (error) {
    if (signal.aborted) return;
    transcript.draw();
    panel[transcript.isEmpty ? "replaceChildren" : "append"](notice(error.message));
  }
}

export async function showDiff(key, signal) {
  const panel = byId("diff");
  panel.replaceChildren(notice("Reading the workspace…"));
  try {
    const { text } = await request(`sessions/${key}/diff`, { signal });
    const files = text.split(/^(?=diff --git )/m).filter((part) => part.trim());
    const draw = (part) => file(part, text.length > LONG_DIFF);
    // The notice that the diff was cut is its last line, which may never be drawn. So show it on top.
    const cut = text.slice(-200).match(/^\[Cut: .*/m) ?? [];
    panel.replaceChildren(...cut.map(notice), files.length ? drawInSteps(h("div"), files, draw, FILES_PER_STEP) : notice("No changes."));
  } catch (error) {
    if (!signal.aborted) panel.replaceChildren(notice(error.message));
  }
}

/** Returns one file's changes. Its lines are only drawn when it is first opened. */
function file(text, folded) {
  const lines = text.replace(/\n$/, "").split("\n");
  const path = lines[0].match(/^diff --git .* "?b\/(.*?)"?$/)?.[1];
  if (!path) return notice(text.trim());
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  const body = lines.slice(Math.max(firstHunk, 1));
  const count = (sign, tone) => h("b", { "data-tone": tone }, sign + body.filter((line) => line[0] === sign).length);
  const node = h("details", { open: !folded }, h("summary", {}, path, count("+", "passed"), count("-", "failed")));
  const tones = { "+": "passed", "-": "failed", "@": "working" };
  const draw = (line) => h("div", { "data-tone": tones[line[0]] }, line || " ");
  node.addEventListener("toggle", () => drawInSteps(node, body, draw, LINES_PER_STEP), { once: true });
  return node;
}
