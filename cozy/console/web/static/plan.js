// The floor plan: rooms by temperature, and people by vote. Rooms are kept between rounds, and so keep the focus.
import { byId, html, setChoices, setText, show, svg } from "./dom.js";
import { AIR_STOPS, airColour, band, lookOf, NO_VOTE, number, personName, plural, signed, VOTES } from "./format.js";
import { change, onChange, state } from "./state.js";

const MARGIN = 5;
const LINE = 15;
const LETTER = 7; // About the width of one, in pixels.

let drawn = { level: null, width: 0, rooms: [] };
let followedZone = null;

export const shownLevel = (config) => config.plan[byId("level").value];

function draw(level, width) {
  const points = level.rooms.flatMap((room) => room.rings.flat());
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [left, top] = [Math.min(...xs), Math.max(...ys)];
  const [across, down] = [Math.max(...xs) - left, top - Math.min(...ys)];
  const scale = Math.min((width - 2 * MARGIN) / across, Math.max(300, Math.min(innerHeight - 400, 620)) / down);
  const place = ([x, y]) => [(width - across * scale) / 2 + (x - left) * scale, MARGIN + (top - y) * scale];

  const rooms = level.rooms.map((room) => {
    const d = room.rings.map((ring) => `M${ring.map(place).join("L")}Z`).join("");
    const [[x, y], [right, bottom]] = [place([room.clear[0], room.clear[3]]), place([room.clear[2], room.clear[1]])];
    const [floor, inside] = [svg("path", { d }), svg("g")];
    const group = svg("g", { class: "room", role: "button", tabindex: 0 }, floor, inside);
    const choose = () => change({ zone: room.zone });
    group.addEventListener("click", choose);
    group.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      choose();
    });
    return { zone: room.zone, d, group, floor, inside, box: { x, y, width: right - x, height: bottom - y } };
  });
  const windows = level.rooms.flatMap((room) => room.windows).map((ends) => `M${ends.map(place).join("L")}`);
  const chosen = svg("path", { class: "chosen" });
  byId("plan").setAttribute("height", down * scale + 2 * MARGIN);
  byId("plan").replaceChildren(...rooms.map((room) => room.group), svg("path", { class: "windows", d: windows.join("") }), chosen);
  return { level, width, rooms, chosen };
}

/** A closing number or letter is kept, since it is what tells "Office A" from "Office B". */
function shortened(name, letters) {
  const tail = name.match(/(?<=[ _-])\w{1,2}$|\d{1,2}$/)?.[0] ?? "";
  return `${name.slice(0, letters - 1 - tail.length)}…${tail}`;
}

/** A room's name and temperature as far as they fit, and the space that they leave. */
function labelled(name, zone, { x, y, width, height }) {
  const pad = width < 90 || height < 30 ? 5 : 9;
  const letters = Math.floor((width - 2 * pad) / LETTER);
  const cut = (words) => (words.length <= letters ? words : letters > 4 ? shortened(words, letters) : "");
  const space = name.length > letters && height > 90 ? name.lastIndexOf(" ", Math.min(letters, name.length - 4)) : -1;
  const parts = space > 0 ? [name.slice(0, space), name.slice(space + 1)] : [name];
  const names = height > 52 ? parts.map(cut).filter(Boolean) : [];
  const held = { override: "held", schedule: "schedule" }[zone.control];
  const air = `${number(zone.air_c)}°`;
  const reading = held && letters > air.length + held.length + 3 ? `${air} · ${held}` : air;
  const text = (kind, left, row, words) => svg("text", { class: kind, x: x + pad + left, y: y + pad + 10 + row * LINE }, words);
  if (height < 76 && letters > name.length + reading.length + 6) {
    const [used, middle] = [(name.length + reading.length + 3) * LETTER, (height / 2 - pad - 6) / LINE];
    const texts = [text("name", 0, middle, name), text("air", (name.length + 1) * LETTER, middle, reading)];
    return [texts, { x: x + pad + used, y: y + 2, width: width - 2 * pad - used, height: height - 4 }];
  }
  const lines = [...names.map((words) => ["name", words]), height > 18 && letters > 3 && ["air", reading]].filter(Boolean);
  const top = pad + lines.length * LINE;
  const rest = { x: x + pad, y: y + top, width: width - 2 * pad, height: height - top - pad / 2 };
  return [lines.map(([kind, words], row) => text(kind, 0, row, words)), rest];
}

function seated(people, { x, y, width, height }) {
  let cell = 32;
  while (cell > 2 && Math.floor(width / cell) * Math.floor(height / cell) < people.length) cell -= 1;
  const most = Math.max(Math.floor(width / cell), 1);
  const rows = Math.ceil(people.length / most);
  const columns = Math.ceil(people.length / rows);
  return people.map(({ person, name, vote, real }, index) => {
    const cx = x + width / 2 + ((index % columns) - (columns - 1) / 2) * cell;
    const cy = y + height / 2 + (Math.floor(index / columns) - (rows - 1) / 2) * cell;
    const { fill, ink, word } = lookOf(vote);
    return svg(
      "g",
      { class: real ? "person real" : "person" },
      svg("title", {}, `${personName({ person, name })}: ${word}${real ? ", a real vote" : ""}`),
      svg("circle", { cx, cy, r: cell * 0.41, fill }),
      cell >= 20 && vote != null && svg("text", { x: cx, y: cy, fill: ink, "font-size": cell * 0.39 }, signed(vote, 0)),
    );
  });
}

function paint({ zone: name, group, floor, inside, box }, zone, people) {
  const votes = people.map(({ vote }) => lookOf(vote).word);
  const tally = [...new Set(votes)].map((word) => `${votes.filter((each) => each === word).length} ${word}`);
  const about = [name, `${number(zone.air_c)} °C`, band(zone), plural(people.length, "person", "people"), ...tally].join(", ");
  floor.setAttribute("fill", airColour(zone.air_c));
  group.setAttribute("aria-label", about);
  group.setAttribute("aria-current", state.zone === name);
  show(inside, [about, zone.control, people], () => {
    const [texts, rest] = labelled(name, zone, box);
    return [...texts, ...seated(people, rest.height > 4 && rest.width > 4 ? rest : box)];
  });
  show(floor, about, () => svg("title", {}, about));
}

onChange(({ config, metrics, zone }) => {
  const levelOf = (name) => config.plan.findIndex((level) => level.rooms.some((room) => room.zone === name));
  const wanted = zone !== null && zone !== followedZone ? levelOf(zone) : byId("level").value;
  followedZone = zone;
  setChoices(byId("level"), config.plan.map((level, index) => [index, level.name]), wanted);
  byId("level").hidden = config.plan.length < 2;

  const [level, width] = [shownLevel(config), byId("plan").clientWidth];
  if (level !== drawn.level || width !== drawn.width) drawn = draw(level, width);
  const byZone = new Map(drawn.rooms.map((room) => [room.zone, []]));
  for (const person of metrics.people) byZone.get(person.zone)?.push(person);
  for (const room of drawn.rooms) paint(room, metrics.zones[room.zone], byZone.get(room.zone));
  drawn.chosen.setAttribute("d", drawn.rooms.find((room) => room.zone === zone)?.d ?? "");
  setText(byId("present"), `${number(metrics.people.length, 0)} of ${plural(config.people.length, "person", "people")} in`);
  setText(byId("plan-note"), level.to_scale ? "" : "Not a real plan: the model gives no floor outlines for these zones.");
});

byId("level").addEventListener("change", () => change());
byId("key-air").append(...AIR_STOPS.map((stop) => html("li", { style: { background: airColour(stop) } }, String(stop))));
byId("key-votes").append(
  ...[...VOTES, NO_VOTE].map(({ vote, word, fill, ink }) =>
    html("li", { title: word, style: { background: fill, color: ink } }, vote === null ? "none" : signed(vote, 0)),
  ),
);
