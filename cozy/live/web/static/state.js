// All that the page knows, and when it is drawn. Nothing here is made up: it all came from the server.
import { instant } from "./format.js";

export const WINDOW_MS = 24 * 3600 * 1000;
const MOST_DECISIONS = 3000;

export const state = {
  config: null,
  status: null,
  metrics: null,
  samples: [],
  decisions: [],
  commands: [],
  zone: null, // The chosen zone; null for all.
  connected: false,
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

export function take({ samples, decisions, gap, status, metrics }) {
  const all = gap ? samples : [...state.samples, ...samples];
  const from = all.length ? instant(all.at(-1).time) - WINDOW_MS : 0;
  change({
    status,
    metrics,
    samples: all.filter((sample) => instant(sample.time) > from),
    decisions: [...state.decisions, ...decisions].slice(-MOST_DECISIONS),
    connected: true,
  });
}

/** The chosen zone, or every controlled one. */
export const chosenZones = ({ zone, config }) => (zone === null ? config.zones : [zone]);
