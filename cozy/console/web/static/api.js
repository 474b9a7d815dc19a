// Talking to the server: REST calls, and a stream that resumes from its cursor.

const SILENCE_MS = 5000; // The server speaks every second.
const RETRY_MS = 1000;

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (text) => sessionStorage.setItem("token", text),
};

export class Locked extends Error {}

export const authorisation = () => (token.get() ? { Authorization: `Bearer ${token.get()}` } : {});

export async function request(route, options = {}) {
  const headers = { ...authorisation(), "X-Cozy-Origin": "dashboard", "Content-Type": "application/json" };
  const reply = await fetch(`api/${route}`, { ...options, headers }).catch(() => {
    throw new Error("The server did not answer.");
  });
  if (reply.ok) return reply;
  const { detail } = await reply.json().catch(() => ({}));
  throw new (reply.status === 401 ? Locked : Error)(detail ?? `The server answered ${reply.status}.`);
}

const get = async (route) => (await request(route, { signal: AbortSignal.timeout(2 * SILENCE_MS) })).json();
export const post = async (route, body = {}) =>
  (await request(route, { method: "POST", body: JSON.stringify(body) })).json();

/** Follows the server for ever. `onRun` gets the configuration of each new run, before any of its updates. */
export async function follow({ onRun, onUpdate, onLost }) {
  let run = null;
  let cursor = null;
  for (;;) {
    try {
      const status = await get("status");
      if (status.run !== run) {
        onRun(await get("config"));
        [run, cursor] = [status.run, null];
      }
      await listen(cursor, (update) => {
        if (update.status.run !== run) return false;
        cursor = update.cursor;
        onUpdate(update);
        return true;
      });
    } catch (error) {
      if (error instanceof Locked) throw error;
    }
    onLost();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** Resolves when the socket closes or falls silent, or `accept` turns down a message. */
function listen(cursor, accept) {
  const address = new URL(cursor === null ? "ws" : `ws?since=${cursor}`, location.href);
  address.protocol = address.protocol.replace("http", "ws");
  const hex = [...(token.get() ?? "")].map((letter) => letter.charCodeAt(0).toString(16)).join("");
  const socket = new WebSocket(address, hex ? ["cozy", `bearer.${hex}`] : ["cozy"]);
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      socket.onmessage = socket.onclose = null;
      socket.close();
      resolve();
    };
    let timer = setTimeout(end, SILENCE_MS);
    socket.onclose = end;
    socket.onmessage = ({ data }) => {
      clearTimeout(timer);
      timer = setTimeout(end, SILENCE_MS);
      if (!accept(JSON.parse(data))) end();
    };
  });
}
