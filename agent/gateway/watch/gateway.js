import { badge, duration, el, fill, percent, poll, printable, shape, sparkline, table, tile } from "./page.js";

const MOST_ROWS = 150;
const ALARMS = ["silent", "never_heard"];
const TONES = {
  ok: "good", listening: "good", back: "good", overdue: "warn", undecoded: "warn",
  silent: "bad", never_heard: "bad", failed: "bad",
};
const filter = document.getElementById("filter");
let senders = [];

const words = (key) => printable(key).replaceAll("_", " ");
const count = (number) => number.toLocaleString("en");
const stateBadge = (state) => badge(words(state), TONES[state]);
const note = (text) => el("div", "note", text);
const error = (text) => text && el("div", "error", printable(text));
const isSection = (value) => value !== null && typeof value === "object";

function shown(value) {
  if (value === null || value === undefined) return "n/a";
  if (typeof value === "number" && !Number.isInteger(value)) return String(Number(value.toPrecision(7)));
  return printable(isSection(value) ? JSON.stringify(value) : value);
}

function showTiles({ sensor_states: states = {}, broker, outbox, ...status }) {
  const named = Object.values(states).reduce((sum, number) => sum + number, 0);
  const others = Object.entries(states).filter(([state]) => state !== "ok");
  const tone = ALARMS.some((state) => states[state]) ? "bad" : others.length ? "warn" : "good";
  const counted = senders.filter((sender) => sender.coverage !== null && (sender.named || !named));
  const coverage = counted.reduce((sum, sender) => sum + sender.coverage, 0) / counted.length;
  const link = broker ? (broker.connected ? "broker connected" : "broker unreachable") : "no broker is set";
  fill(
    "tiles",
    named
      ? tile("Sensors", `${states.ok ?? 0} of ${named}`, others.map(([state, n]) => `${n} ${words(state)}`).join(", ") || "all reporting", tone)
      : tile("Senders", count(senders.length), "none is named"),
    tile("Coverage", counted.length ? percent(coverage) : "n/a", `of ${counted.length} with counters`),
    tile("Readings", count(status.readings), `${count(outbox.delivered)} delivered`),
    tile("Backlog", count(outbox.backlog), link + (outbox.shed ? `, ${count(outbox.shed)} shed` : ""), broker && !broker.connected ? "bad" : ""),
    typeof status.entropy === "number" && tile("Entropy", status.entropy.toFixed(2), "the model's doubt"),
    status.round?.number && tile("Round", shown(status.round.number), words(status.round.state ?? "")),
  );
}

function lane({ mode, listening, packets }) {
  const ninths = [...listening].map(Number);
  // A step that was listened to in part is drawn as wide as that part, against its fuller neighbour.
  const spans = [...listening.matchAll(/9+|[1-8]/g)].map(({ 0: run, index }) => {
    const width = (run.length * ninths[index]) / 9;
    const left = ninths[index + 1] > ninths[index - 1] ? index + run.length - width : index;
    return `M${left} 0h${width}v10H${left}z`;
  });
  const svg = shape("svg", { viewBox: `0 0 ${ninths.length} 10`, preserveAspectRatio: "none" });
  svg.append(
    shape("path", { class: "listening", d: spans.join("") }),
    shape("path", { class: "packet", d: packets.map((step) => `M${step + 0.5} 2v6`).join("") }),
  );
  const share = ninths.reduce((sum, ninth) => sum + ninth, 0) / (9 * ninths.length);
  return [el("div", "", printable(mode)), svg, note(percent(share))];
}

function showTimeline({ step_s, lanes }) {
  const span = step_s * lanes[0].listening.length;
  const axis = el("div", "axis note", [`${span} s ago`, `${span / 2} s`, "now"].map((text) => el("span", "", text)));
  fill("timeline", lanes.flatMap(lane), el("div"), axis);
}

function measure([name, { value, unit, age_s, old, recent }]) {
  const figure = el("b", "", shown(value), unit && value !== null && ` ${printable(unit)}`);
  const age = old && el("span", "note", ` ${duration(age_s)} ago`);
  return el("div", old ? "measure old" : "measure", el("span", "", el("span", "note", printable(name)), " ", figure, age), sparkline(recent));
}

function showSensors() {
  const wanted = filter.value.trim().toLowerCase();
  const rank = (sender) => (!sender.named ? 2 : ALARMS.includes(sender.state) ? 0 : 1);
  const found = senders
    .filter((sender) => `${sender.name} ${sender.radio} ${words(sender.state)}`.toLowerCase().includes(wanted))
    .sort((a, b) => rank(a) - rank(b) || (a.named ? 0 : a.name.localeCompare(b.name)));
  const rows = found.slice(0, MOST_ROWS).map((sender) => [
    [printable(sender.name), !sender.named && note("unnamed")],
    stateBadge(sender.state),
    [...Object.entries(sender.values).map(measure), error(sender.error)],
    duration(sender.age_s),
    sender.rssi_dbm === null ? null : `${Math.round(sender.rssi_dbm)} dBm`,
    percent(sender.coverage),
    printable([sender.radio, sender.mode].filter((part) => part && part !== "default").join(" · ")),
  ]);
  fill(
    "sensors",
    rows.length ? table(["Sensor", "State", "Values", "Age", "Signal", "Coverage", "Radio"], rows) : note(wanted ? "None matches." : "Nothing has been heard yet."),
    found.length > MOST_ROWS && note(`${count(found.length - MOST_ROWS)} more. Type a name to find one.`),
  );
}

function showRadios(radios) {
  const rows = Object.entries(radios).map(([name, radio]) => [
    printable(name),
    stateBadge(radio.state),
    [radio.driver, " ", el("span", "note", printable(radio.firmware ?? ""))],
    Object.entries(radio.dropped).map(([reason, number]) => `${count(number)} ${words(reason)}`).join(", "),
    count(radio.packets),
    count(radio.switches),
    count(radio.failures),
  ]);
  fill("radios", table(["Radio", "State", "Module", "Dropped", "Packets", "Switches", "Failures"], rows));
}

function showLearning(status) {
  const facts = ["policy", "model_error", "model", "entropy", "round"]
    .flatMap((part) => isSection(status[part]) ? Object.entries(status[part]).map(([key, value]) => [`${part} ${key}`, value]) : [[part, status[part]]])
    .filter(([, value]) => value !== null && value !== undefined);
  fill("learning", el("dl", "", facts.flatMap(([key, value]) => [el("dt", "", words(key)), el("dd", "", shown(value))])));
}

function showEvents(events) {
  const lines = events.flatMap((event) => [
    el("dt", "", new Date(event.time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" })),
    el("dd", "", printable(event.sensor), " ", stateBadge(event.event)),
  ]);
  fill("events", lines.length ? el("dl", "", lines) : note("No sensor has fallen silent."));
}

function show(status) {
  document.title = `${status.gateway} · modegate`;
  fill("name", status.gateway);
  fill("health", status.problems.length ? badge("needs attention", "bad") : badge("working", "good"));
  fill("about", `modegate ${status.version} · up ${duration(status.uptime_s)}`);
  fill("problems", status.problems.map((problem) => el("p", "alert", printable(problem))));
  document.getElementById("problems").hidden = !status.problems.length;
  showTiles(status);
  showTimeline(status.timeline);
  showSensors();
  showRadios(status.radios);
  showLearning(status);
  showEvents(status.events);
}

// A long list is fetched less often, as it costs the gateway more.
let sendersDueAt = 0;
filter.addEventListener("input", showSensors);
poll("status.json", async (status) => {
  if (performance.now() >= sendersDueAt) {
    senders = await (await fetch("senders.json", { signal: AbortSignal.timeout(5000) })).json();
    sendersDueAt = performance.now() + 2 * senders.length;
  }
  show(status);
});
