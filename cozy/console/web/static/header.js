// The clock, the run's state, whatever is wrong, and the controls for pace and strategy.
import { post } from "./api.js";
import { byId, html, setChoices, setText, show } from "./dom.js";
import { day, hour, instant, number, plural } from "./format.js";
import { attempt, change, hasEnded, onChange, refusalAt, state } from "./state.js";

const SPEEDS = [1, 60, 300, 600, 1800, 3600, 21600, 86400];
const STATES = {
  fast_forwarding: ["Fast-forwarding", "idle"],
  running: ["Live", "good"],
  paused: ["Paused", "idle"],
  stalled: ["Stalled", "bad"],
  finished: ["Finished", "idle"],
  stopped: ["Stopped", "idle"],
  failed: ["Failed", "bad"],
};
const SETTLE_MS = 500; // Arrow keys change a select at each press, and only the last choice is meant.

const choosing = new Map();

function troubles(status, roundMinutes) {
  const { building, shadow } = status;
  const saved = status.results ? ` The results are saved in ${status.results}.` : " Nothing was saved.";
  const slow = building.latency_s > (roundMinutes * 60) / status.speed;
  const cure = slow ? ` Its last answer took ${number(building.latency_s)} s: lower the speed.` : "";
  const isOver = hasEnded(status);
  return [
    status.error && ["bad", `${status.error}${isOver ? saved : ""}`],
    status.state === "finished" && ["idle", `The period is over.${saved}`],
    status.state === "stopped" && ["idle", `The run was stopped.${saved}`],
    shadow.error && ["bad", `The shadow has stopped, so the saving is no longer known. ${shadow.error}`],
    !isOver && building.fault && ["warn", `The last good command stays in force: ${building.fault}.${cure}`],
    (isOver || !building.fault) && building.fallbacks > 0 &&
      ["warn", `These figures include ${plural(building.fallbacks, "fallback")}, where the strategy gave no usable answer.`],
    shadow.fallbacks > 0 && ["warn", `The shadow's strategy has fallen back, so the saving is not against ${status.baseline} alone.`],
    status.state === "running" && !status.keeping_up && ["idle", "This machine cannot reach that speed, and runs flat out."],
  ].filter(Boolean);
}

onChange(({ status, config, connected }) => {
  const time = instant(status.clock_time);
  const [word, tone] = connected || hasEnded(status) ? STATES[status.state] : ["Connection lost", "bad"];
  setText(byId("clock"), hour(time));
  byId("clock").dateTime = status.clock_time;
  setText(byId("date"), day(time, { year: "numeric" }));
  setText(byId("state"), word);
  byId("state").className = `pill ${tone}`;
  setText(byId("pause"), status.state === "paused" ? "Resume" : "Pause");

  const speeds = [...new Set([...SPEEDS, status.speed])].sort((a, b) => a - b);
  const strategies = [...new Set([...config.strategies, status.strategy])];
  if (!choosing.has("speed")) setChoices(byId("speed"), speeds.map((each) => [each, `${each.toLocaleString("en")}×`]), status.speed);
  if (!choosing.has("strategy")) setChoices(byId("strategy"), strategies.map((each) => [each, each]), status.strategy);
  for (const group of document.querySelectorAll("[data-steers]")) {
    group.disabled = !connected || hasEnded(status);
  }
  byId("download").disabled = !connected;
  setText(byId("refused"), refusalAt(state, "refused"));
  byId("refused").hidden = !byId("refused").textContent;
  show(byId("troubles"), troubles(status, config.round_minutes), (all) =>
    all.map(([kind, text]) => html("p", { class: `alert ${kind}` }, text)),
  );
});

const command = (route, body) => attempt("refused", () => post(`control/${route}`, body));

for (const [name, read] of [["speed", Number], ["strategy", String]]) {
  byId(name).addEventListener("change", ({ target }) => {
    clearTimeout(choosing.get(name));
    const timer = setTimeout(async () => {
      await command(name, { [name]: read(target.value) });
      setTimeout(() => choosing.get(name) === timer && choosing.delete(name) && change(), SETTLE_MS);
    }, SETTLE_MS);
    choosing.set(name, timer);
  });
}

byId("restart").addEventListener("click", () => command("strategy", { strategy: state.status.strategy }));
byId("pause").addEventListener("click", () => command(state.status.state === "paused" ? "resume" : "pause"));
