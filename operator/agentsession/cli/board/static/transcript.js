// Draws a conversation. All entries are kept as text, and only the latest are drawn until more are asked for.

import { h } from "./dom.js";

// The runner indents the text under a heading, so that text can never look like one.
const HEADING = /^\[(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)\] ([^\n]+)\n?/;
const CLOCK = new Intl.DateTimeFormat([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
const VOICES = { agent: "agent", message: "person" };
const STEP = 100_000; // Characters drawn at a time.
const BATCH_WINDOW = 50; // Milliseconds for which new lines are collected before they are drawn.

function article({ when, speaker, voice }) {
  const clock = when && !Number.isNaN(when) && CLOCK.format(when);
  const heading = speaker && h("header", {}, h("b", {}, speaker), h("span", {}, clock));
  return h("article.entry", { "data-voice": voice }, heading, h("div"));
}

const unindented = (entry) => entry.text.replace(/(^|\n) {2}/g, "$1").trimEnd();

export class Transcript {
  #entries = [];
  #first = 0; // The drawn entries are those from #first to before #end.
  #end = 0;
  #keepsAll = false;
  #timer = null;
  #earlier = h("button.more", {}, "Show earlier");

  constructor(panel, signal) {
    Object.assign(this, { panel, signal });
    this.#earlier.addEventListener("click", () => this.#drawEarlier());
  }

  get isEmpty() {
    return !this.#entries.length;
  }

  /** Adds whole lines. A long entry is split into several, so that it too can be drawn in parts. */
  add(lines) {
    for (const part of lines.split(/(?<=\n)(?=\[)/)) {
      const [heading = "", day, time, speaker] = part.match(HEADING) ?? [];
      if (this.isEmpty && !part.trim()) continue;
      const last = this.#entries.at(-1);
      if (speaker) {
        const when = Date.parse(`${day}T${time}Z`);
        this.#entries.push({ when, speaker, voice: VOICES[speaker] ?? "machine", text: "" });
      } else if (!last || last.text.length > STEP) {
        this.#entries.push({ voice: last?.voice ?? "machine", text: "" });
      }
      this.#entries.at(-1).text += part.slice(heading.length);
    }
    this.#timer ??= setTimeout(() => this.draw(), BATCH_WINDOW);
  }

  draw() {
    clearTimeout(this.#timer);
    this.#timer = null;
    if (this.signal.aborted || this.isEmpty) return;
    const { panel } = this;
    const atEnd = !this.#end || panel.scrollHeight - panel.scrollTop - panel.clientHeight < 40;
    if (!this.#end) panel.replaceChildren();
    const first = atEnd && !this.#keepsAll ? Math.max(this.#first, this.#stepBefore(this.#entries.length)) : this.#first;
    for (const entry of this.#entries.slice(this.#first, Math.min(first, this.#end))) {
      entry.node.remove();
      entry.node = null;
    }
    for (const entry of this.#entries.slice(Math.max(first, this.#end - 1))) {
      if (!entry.node) panel.append((entry.node = article(entry)));
      // Append only the new text, so that the user's selection survives.
      const added = unindented(entry).slice(entry.node.lastChild.textContent.length);
      if (added) entry.node.lastChild.append(added);
    }
    [this.#first, this.#end] = [first, this.#entries.length];
    if (first && !this.#earlier.isConnected) panel.prepend(this.#earlier);
    if (atEnd) panel.scrollTop = panel.scrollHeight;
  }

  #drawEarlier() {
    const fromEnd = this.panel.scrollHeight - this.panel.scrollTop;
    const first = this.#stepBefore(this.#first);
    for (const entry of this.#entries.slice(first, this.#first).reverse()) {
      this.#earlier.after((entry.node = article(entry)));
      entry.node.lastChild.append(unindented(entry));
    }
    [this.#first, this.#keepsAll] = [first, true];
    if (!first) this.#earlier.remove();
    this.panel.scrollTop = this.panel.scrollHeight - fromEnd;
  }

  /** Returns the index of the entry about STEP characters before this one. A heading counts as 100. */
  #stepBefore(index) {
    for (let size = 0; index > 0 && size < STEP; ) size += this.#entries[--index].text.length + 100;
    return index;
  }
}
