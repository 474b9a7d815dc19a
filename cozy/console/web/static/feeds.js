// The lists: decisions, who is losing out, and the audit trail.
import { byId, html, setText, show } from "./dom.js";
import { band, day, hour, instant, number, personName, plural, sides, signed, VOTES } from "./format.js";
import { shownLevel } from "./plan.js";
import { onChange } from "./state.js";

const MOST_DECISIONS = 30;

const chip = (text, tone = "") => html("span", { class: `chip ${tone}` }, text);
const orElse = (items, words) => (items.length ? items : html("li", { class: "aside" }, words));

/** With its date, unless that is `today`. */
function stamp(clockTime, today = null) {
  const date = clockTime.slice(0, 10) === today ? "" : `${day(instant(clockTime))} `;
  return html("time", { datetime: clockTime }, date + hour(instant(clockTime)));
}

function command({ released, verdict, asked, mean_vote: meanVote }) {
  const votes = meanVote == null ? "" : ` on a mean vote of ${signed(meanVote)}`;
  if (released) return "Left to the building's own schedule";
  if (verdict != null) return `Verdict ${signed(verdict, Number.isInteger(verdict) ? 0 : 1)}${votes}`;
  return asked ? `Asked for ${sides(asked)}` : "Band unchanged";
}

function decision(each, today) {
  const agreement = (who, agreed) => agreed != null && chip(`${who} ${agreed ? "agreed" : "differed"}`, agreed ? "good" : "");
  return html(
    "li",
    {},
    html("p", { class: "head" }, stamp(each.clock_time, today), html("b", {}, each.zone), html("span", { class: "end" }, band(each.applied))),
    html("p", {}, each.fallback ? "" : `${command(each)}. `, each.reason && html("q", {}, each.reason)),
    html(
      "p",
      { class: "aside" },
      `Air ${number(each.air_c)} °C · expected ${signed(each.expected_air_c - each.air_c)} K · `,
      html("b", {}, `followed ${signed(each.followed_air_c - each.air_c)} K`),
    ),
    html(
      "p",
      { class: "chips" },
      chip(each.origin),
      each.fallback && chip("fallback", "bad"),
      agreement("rule", each.rule_agreed),
      agreement("its fallback", each.agreed),
      each.safety_adjustments.map((rule) => chip(rule, "warn")),
      each.latency_s >= 0.1 && chip(`${number(each.latency_s)} s`),
    ),
  );
}

function loser({ person, name, too_cold_pct: cold, too_warm_pct: warm, hours }) {
  const part = (pct, { fill }) => html("i", { style: { width: `${pct}%`, background: fill } });
  const shares = [cold && `${number(cold, 0)}% too cold`, warm && `${number(warm, 0)}% too warm`].filter(Boolean);
  return html(
    "li",
    {},
    html("b", {}, personName({ person, name })),
    html("span", { class: "meter" }, part(cold, VOTES[1]), part(warm, VOTES[5])),
    html("span", {}, shares.join(", "), html("span", { class: "aside" }, ` of ${hours.toLocaleString("en")}\u00a0h`)),
  );
}

const order = ({ clock_time: time, origin, summary, reason, safety_adjustments: rules }) =>
  html(
    "li",
    {},
    html("p", { class: "head" }, stamp(time), html("span", {}, `${summary}. `, reason && html("q", {}, reason)), html("span", { class: "end" }, chip(origin))),
    rules.map((text) => html("p", { class: "aside" }, text)),
  );

let listed = null; // The newest entry of the audit trail that is on the page.

/** Only new entries are drawn, since there may be thousands. */
function listCommands(commands) {
  const known = commands.lastIndexOf(listed) + 1;
  if (!known) {
    const dropped = commands.length ? commands[0].number - 1 : 0;
    const note = dropped ? `${plural(dropped, "earlier command is", "earlier commands are")} not kept.` : !commands.length && "No command has been given.";
    byId("commands").replaceChildren(...(note ? [html("li", { class: "aside" }, note)] : []));
  }
  byId("commands").prepend(...commands.slice(known).map(order).reverse());
  listed = commands.at(-1);
}

onChange(({ config, decisions, commands, metrics, zone }) => {
  const level = shownLevel(config);
  const zones = new Set(zone === null ? level.rooms.map((room) => room.zone) : [zone]);
  const latest = decisions.filter((each) => zones.has(each.zone)).slice(-MOST_DECISIONS);
  setText(byId("feed-title"), ["Decisions", zone ?? (config.plan.length > 1 && level.name)].filter(Boolean).join(" · "));
  const today = metrics.clock_time.slice(0, 10);
  show(byId("decisions"), [today, latest.reverse()], () => orElse(latest.map((each) => decision(each, today)), "No decision yet."));
  show(byId("losers"), metrics.losing_out, (all) => orElse(all.map(loser), "Nobody has been too cold or too warm yet."));
  listCommands(commands);
});
