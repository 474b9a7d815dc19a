// Overrides, releases, what-ifs and real votes, each with the server's own answer.
import { post } from "./api.js";
import { byId, html, setChoices, show } from "./dom.js";
import { band, hour, instant, number, personName, plural, signed, VOTES, withUnit } from "./format.js";
import { change, chosenZones, onChange, state } from "./state.js";

const SCORES = [
  ["hvac_kwh", "HVAC, kWh", "power"],
  ["peak_kw", "Electric peak, kW", "power"],
  ["dissatisfied_pct", "Dissatisfied, %", "dissatisfied"],
  ["worst_tenth_dissatisfied_pct", "Worst tenth, %", "dissatisfied"],
];

const basis = (kind) => html("i", { class: `basis ${kind}` }, kind);

function setpoints() {
  const side = (id) => (byId(id).value === "" ? undefined : byId(id).valueAsNumber);
  const sides = { heating_setpoint_c: side("heating"), cooling_setpoint_c: side("cooling") };
  if (Object.values(sides).every((each) => each === undefined)) throw new Error("Enter a heating or a cooling setpoint.");
  return { ...sides, zone: state.zone };
}

function sharedBand(bands) {
  const { heating_setpoint_c: heating, cooling_setpoint_c: cooling } = bands;
  if (heating == null) return cooling == null ? "a band for each zone" : `cooling above ${withUnit(cooling, "°C")}`;
  return cooling == null ? `heating below ${withUnit(heating, "°C")}` : band(bands);
}

function rules({ safety_adjustments: all }) {
  const item = (text) => html("li", {}, html("span", { class: "chip warn" }, text.split(":")[0]), text.slice(text.indexOf(":") + 1));
  return html("ul", { class: "rules" }, all.map(item));
}

const overridden = (reply) => [
  html("p", {}, "Holding ", html("b", {}, sharedBand(reply)), ` from ${hour(instant(reply.acts_from))}, until released.`),
  rules(reply),
];

function outlook(reply) {
  const row = ([key, name, figure]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, `${name} `, basis(reply.exact ? state.config.basis[figure] : "estimated")),
      [reply.unchanged, reply.proposed].map(({ scores }) => html("td", {}, number(scores[key]))),
      html("td", {}, html("b", {}, signed(reply.difference[key]))),
    );
  const heads = ["", "As is", "Then", "Change"].map((name) => html("th", { scope: "col" }, name));
  return [
    html("p", {}, "With ", html("b", {}, sharedBand(reply.override)), ` for ${reply.hours} h from ${hour(instant(reply.start))}:`),
    html("table", {}, html("tr", {}, heads), SCORES.map(row)),
    ...reply.notes.map((note) => html("p", { class: "aside" }, note)),
    rules(reply.override),
  ];
}

let latest = 0;

function on(id, event, ask, present) {
  byId(id).addEventListener(event, async (happened) => {
    happened.preventDefault();
    const mine = ++latest;
    byId("reply").replaceChildren(html("p", { class: "aside" }, "Asking the building…"));
    let parts;
    try {
      parts = present(await ask());
    } catch (error) {
      parts = [html("p", { class: "warn" }, error.message)];
    }
    if (mine === latest) byId("reply").replaceChildren(...parts.filter(Boolean));
  });
}

on("override", "submit", () => post("control/setpoint", setpoints()), overridden);
on("try", "click", () => post("what-if", { ...setpoints(), hours: Number(byId("hours").value) }), outlook);
for (const to of ["strategy", "schedule"]) {
  on(`to-${to}`, "click", () => post("control/release", { zone: state.zone, to }), (reply) => [html("p", {}, reply.message)]);
}
on(
  "voting",
  "submit",
  () => post("vote", { person: byId("person").value, vote: Number(byId("vote").value) }),
  (reply) => [html("p", {}, `${personName(reply)} votes ${signed(reply.vote, 0)} at ${hour(instant(reply.acts_from))}.`)],
);

function inForce(zones, strategy) {
  const same = (texts) => (new Set(texts).size === 1 ? texts[0] : null);
  const controls = { strategy: `Run by ${strategy}`, override: "Held by an override", schedule: "On its own schedule", null: "Takes no band" };
  const taken = zones.filter((zone) => zone.control !== "strategy").length;
  const who = same(zones.map((zone) => controls[zone.control])) ?? `${plural(taken, "zone")} of ${zones.length} taken from ${strategy}`;
  return { who, taken, bands: same(zones.map((zone) => band(zone.override ?? zone))) ?? "bands differ by zone" };
}

onChange((now) => {
  const { config, metrics, status, zone } = now;
  const names = [...new Set([...config.zones, ...chosenZones(now)])];
  setChoices(byId("zone"), [["", "All zones"], ...names.map((name) => [name, name])], zone ?? "");
  show(byId("in-force"), inForce(chosenZones(now).map((name) => metrics.zones[name]), status.strategy), ({ who, taken, bands }) => [
    html("span", { class: taken ? "chip warn" : "chip" }, who),
    ` ${bands}`,
  ]);
  if (document.activeElement !== byId("person")) {
    const here = metrics.people.filter((each) => zone === null || each.zone === zone);
    here.sort((one, other) => personName(one).localeCompare(personName(other), "en", { numeric: true }));
    setChoices(byId("person"), here.length ? here.map((each) => [each.person, personName(each)]) : [["", "Nobody is in"]]);
  }
});

byId("zone").addEventListener("change", ({ target }) => change({ zone: target.value || null }));
setChoices(byId("vote"), VOTES.map(({ vote, word }) => [vote, `${signed(vote, 0)} ${word}`]), 0);
