// Talks to the board's server. Every response is a stream of JSON lines.

/** The server does not accept this browser's key or token. */
export class NotLoggedIn extends Error {}

/** Yields the messages in batches, as they arrive. */
export async function* stream(path, { body, signal } = {}) {
  const response = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${localStorage.getItem("key")}` },
    body: body && JSON.stringify(body),
    signal,
  });
  if (!response.ok) throw new (response.status === 401 ? NotLoggedIn : Error)((await response.json()).error);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const lines = chunk.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    const messages = lines.map((line) => JSON.parse(line));
    const failure = messages.at(-1)?.error && messages.pop();
    if (messages.length) yield messages;
    if (failure) throw new Error(failure.error);
  }
}

/** Returns the first message of the response. */
export async function request(path, options) {
  for await (const [message] of stream(path, options)) return message;
  throw new Error("The board did not answer. Check that `kubectl agent board` is still running.");
}

/** Exchanges the token in the address, if there is one, for this browser's key. */
export async function logIn() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", "#/");
  try {
    localStorage.setItem("key", (await request("login", { body: { token } })).key);
  } catch (error) {
    if (!(error instanceof NotLoggedIn)) throw error; // A key from an earlier visit may still be valid.
  }
}
