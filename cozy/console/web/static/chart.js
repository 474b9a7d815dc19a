// A time chart. Its legend reads out the latest values, or those under the pointer or the arrow keys.
import { html, setText, svg } from "./dom.js";
import { day, hour, number } from "./format.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [40, 8, 8, 20];
const HOUR_MS = 3600 * 1000;
const QUARTER_MS = HOUR_MS / 4; // Every time zone is offset by whole quarters of an hour.

function ticks(low, high) {
  const rough = (high - low) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((each) => each * power).find((each) => each >= rough);
  const [first, last] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)];
  const values = Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
  return { values, decimals: Math.max(0, -Math.floor(Math.log10(step))) };
}

/** The stretches of indices for which `isKnown` holds, so that a line breaks where a value is unknown. */
function stretches(count, isKnown) {
  const all = [[]];
  for (let index = 0; index < count; index++) isKnown(index) ? all.at(-1).push(index) : all.push([]);
  return all.filter((each) => each.length);
}

/**
 * A series has `name`, `colour` and `values`. With `lows` it is an area, with `steps` each value lasts a round, and
 * `text(index)` words its value. `reach` are values that the axis must show, and `shade` is a range to mark.
 * `times` are standard times, which never jump. They are labelled with the clock time that `onClock` gives.
 */
export class Chart {
  constructor(card) {
    this.about = card.querySelector("header").appendChild(html("span", { class: "aside" }));
    const label = `${card.querySelector("h2").textContent}. Arrow keys read out earlier values.`;
    this.figure = card.appendChild(svg("svg", { tabindex: 0, role: "img", "aria-label": label }));
    this.legend = card.appendChild(html("ul", { class: "legend" }));
    this.picked = null;
    this.figure.addEventListener("pointermove", ({ clientX }) => this.pickAt(clientX));
    for (const name of ["pointerleave", "blur"]) this.figure.addEventListener(name, () => this.pick(null));
    this.figure.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!step) return;
      event.preventDefault();
      this.pick((this.picked ?? this.data.times.length - 1) + step);
    });
  }

  pickAt(clientX) {
    const at = clientX - this.figure.getBoundingClientRect().left;
    this.pick(this.x ? this.data.times.findLastIndex((time) => this.x(time) <= at) : null);
  }

  pick(index) {
    this.picked = index === null ? null : Math.min(Math.max(index, 0), this.data.times.length - 1);
    this.legend.setAttribute("aria-live", index === null ? "off" : "polite");
    this.draw(this.data);
  }

  draw(data) {
    this.data = data;
    const { times, onClock, roundMs, about, reach, shade, empty } = data;
    const series = data.series.filter((each) => each.values.some((value) => value != null));
    const { clientWidth: width, clientHeight: height } = this.figure;
    setText(this.about, about);
    if (width <= LEFT + RIGHT) return; // Hidden or squeezed, time would run backwards and its labels never end.
    if (!series.length) {
      const words = times.length ? empty : "No round has finished yet.";
      this.figure.replaceChildren(svg("text", { class: "empty", x: width / 2, y: height / 2 }, words));
      this.legend.replaceChildren();
      return;
    }
    const all = [...reach, ...series.flatMap((each) => [...each.values, ...(each.lows ?? [])])].filter((each) => each != null);
    const { values, decimals } = ticks(Math.min(...all), Math.max(...all));
    const [start, end] = [times[0], Math.max(times.at(-1) + roundMs, times[0] + 6 * HOUR_MS)];
    const x = (this.x = (time) => LEFT + ((time - start) / (end - start)) * (width - LEFT - RIGHT));
    const y = (value) => height - BOTTOM - ((value - values[0]) / (values.at(-1) - values[0])) * (height - TOP - BOTTOM);

    const parts = [];
    if (shade) parts.push(svg("path", { class: "shade", d: `M${LEFT},${y(shade[0])}H${x(end)}V${y(shade[1])}H${LEFT}` }));
    for (const value of values) {
      parts.push(svg("path", { class: value ? "grid" : "grid zero", d: `M${LEFT},${y(value)}H${x(end)}` }));
      parts.push(svg("text", { class: "value", x: LEFT - 6, y: y(value) }, number(value, decimals)));
    }
    const every = HOUR_MS * ([1, 2, 3, 6, 12].find((hours) => x(start + hours * HOUR_MS) - LEFT > 52) ?? 24);
    for (let time = Math.ceil(start / QUARTER_MS) * QUARTER_MS; x(time) < width - 18; time += QUARTER_MS) {
      const shown = onClock(time);
      if (shown % every) continue;
      const words = hour(shown) === "00:00" ? day(shown, { month: undefined }) : hour(shown);
      parts.push(svg("text", { class: "time", x: x(time), y: height - 4 }, words));
    }
    parts.push(...series.map((each) => shape(each, times, roundMs, x, y)));

    const at = Math.min(this.picked ?? Infinity, times.length - 1);
    if (this.picked !== null) parts.push(svg("path", { class: "cursor", d: `M${x(times[at])},${TOP}V${height - BOTTOM}` }));
    this.figure.replaceChildren(...parts);
    this.legend.replaceChildren(
      html("li", { class: "aside" }, hour(onClock(times[at]))),
      ...series.map(({ name, colour, lows, dashed, text }) => {
        const kind = lows ? "area" : dashed ? "dashed" : "line";
        return html("li", {}, html("i", { class: kind, style: { color: colour } }), `${name} `, html("b", {}, text(at)));
      }),
    );
  }
}

function shape({ values, lows, steps, dashed, colour }, times, roundMs, x, y) {
  const edge = (indices, of) =>
    indices.flatMap((index) => [0, steps ? roundMs : 0].map((ms) => [x(times[index] + ms), y(of[index])]));
  const known = stretches(times.length, (index) => values[index] != null && (!lows || lows[index] != null));
  const d = known.map((each) => `M${[...edge(each, values), ...(lows ? edge(each, lows).reverse() : [])].join("L")}`);
  return svg("path", { d: d.join(""), class: lows ? "area" : dashed ? "line dashed" : "line", style: { color: colour } });
}
