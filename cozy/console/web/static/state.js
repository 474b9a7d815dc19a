// All that the page knows, and when it is drawn. Nothing here is made up: it all came from the server.
import { instant } from "./format.js";

export const WINDOW_MS = 24 * 3600 * 1000;
const MOST_DECISIONS = 3000;
const REFUSAL_MS = 8000;

export const state = {
  config: null,
  status: null,
  metrics: null,
  samples: [],
  decisions: [],
  commands: [],
  zone: null, // The chosen zone; null for all.
  connected: false,
  whatIf: null, // The last one asked: its `zone`, and its `reply` once that has come.
  refusal: null, // The last one: its `text`, the id of its `place` on the page, and when it came.
};

const painters = [];
let waiting = false;

export const onChange = (painter) => painters.push(painter);

export function change(news = {}) {
  Object.assign(state, news);
  if (waiting) return;
  waiting = true;
  requestAnimationFrame(() => {
    waiting = false;
    if (state.status) for (const paint of painters) paint(state);
  });
}

export function take({ samples, decisions, commands, gap, status, metrics }) {
  const all = gap ? samples : [...state.samples, ...samples];
  const from = all.length ? instant(all.at(-1).time) - WINDOW_MS : 0;
  const lastCommand = state.commands.at(-1)?.number ?? 0; // A new connection starts the audit trail again.
  const refusalStands = state.connected && state.refusal && performance.now() - state.refusal.at < REFUSAL_MS;
  change({
    status,
    metrics,
    samples: all.filter((sample) => instant(sample.time) > from),
    decisions: [...state.decisions, ...decisions].slice(-MOST_DECISIONS),
    commands: [...state.commands, ...commands.filter((each) => each.number > lastCommand)],
    connected: true,
    refusal: refusalStands ? state.refusal : null,
  });
}

/** Runs a request whose effect the stream will show. A refusal is true only of its moment, and so lapses in `take`. */
export async function attempt(place, act) {
  change({ refusal: null });
  try {
    await act();
  } catch (error) {
    change({ refusal: { place, text: error.message, at: performance.now() } });
  }
}

export const refusalAt = ({ refusal }, place) => (refusal?.place === place ? refusal.text : "");
export const hasEnded = (status) => ["finished", "stopped", "failed"].includes(status?.state);

/** The chosen zone, or every controlled one. */
export const chosenZones = ({ zone, config }) => (zone === null ? config.zones : [zone]);
