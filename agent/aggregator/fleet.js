import { badge, duration, el, fill, poll, printable, sparkline, table, tile } from "./page.js";

const TONES = { ready: "good", averaged: "good", surprised: "warn", "other release": "warn", away: "bad", no_quorum: "bad", over_budget: "warn", no_takers: "warn" };
const LISTED_ROUNDS = 10;
const LISTED_NAMES = 8;

const words = (key) => key.replaceAll("_", " ");
const toned = (key) => badge(words(key), TONES[key]);
const nats = (number) => number?.toFixed(3) ?? "";
const clock = (seconds) => new Date(1000 * seconds).toLocaleString();
const counts = (byReason) => Object.entries(byReason).map(([reason, count]) => `${count} ${words(reason)}`).join(", ");
const names = (all) =>
  all.slice(0, LISTED_NAMES).map(printable).join(", ") + (all.length > LISTED_NAMES ? ` and ${all.length - LISTED_NAMES} more` : "");
const listing = (headings, rows, none) => (rows.length ? table(headings, rows) : el("p", "", none));

function tiles({ round, model, gateways, rounds, refused }) {
  const present = gateways.filter((gateway) => gateway.standing !== "away").length;
  const entropies = rounds.map((it) => it.mean_entropy).filter((entropy) => entropy !== null);
  const waitsFor = round.state === "resting" ? "next in" : "at most";
  return [
    tile("Round", `${round.number}`, `${round.state}, ${waitsFor} ${duration(round.ends_in_s)}`),
    tile("Model", `${model.version}`, `${model.columns.length} columns${model.pinned ? ", pinned" : ""}`, model.pinned ? "warn" : ""),
    tile("Gateways", `${present} of ${gateways.length}`, "reporting", present < gateways.length ? "warn" : ""),
    tile("Mean entropy", nats(entropies.at(-1)) || "none", sparkline(entropies)),
    tile("Refused", `${Object.values(refused).reduce((sum, count) => sum + count, 0)}`, counts(refused)),
  ];
}

const gatewayRow = (it) => [
  printable(it.name),
  [toned(it.standing), it.chosen && " ", it.chosen && badge("chosen")],
  nats(it.entropy),
  nats(it.cross_entropy),
  `${it.accepted}`,
  it.refused ? `${it.refused}, last ${words(it.last_refusal)}` : "",
  `${it.last_round}`,
  printable(it.release),
];

const roundRow = (it) => [
  `${it.number}`,
  [toned(it.outcome), it.new_task && " ", it.new_task && badge("new task", "warn")],
  `${it.reports}`,
  nats(it.mean_entropy),
  names(it.chosen),
  it.chosen.length ? `${it.accepted.length}` : "",
  counts(it.refused),
  clock(it.time),
];

const figure = (number) => `${Number(number.toPrecision(4))}`;

function economyTiles({ budget, menu, obstacle }) {
  const tone = obstacle ? "warn" : "";
  return [
    budget && tile("Time", `${duration(budget.spent_s)}`, `of ${duration(budget.time_s)}, ${budget.rounds} rounds`, tone),
    budget && tile("Modelled energy", `${figure(budget.spent_j)} J`, `of ${figure(budget.energy_j)} J, ${budget.steps} steps a round`, tone),
    menu && tile("Rewards", menu.rewards.map(figure).join(", "), `for ${menu.speeds.map((it) => `${Math.round(100 * it)}%`).join(", ")} of a core`),
  ].filter(Boolean);
}

poll("status.json", (status) => {
  fill("problems", status.problems.map((problem) => el("p", "alert", problem)));
  fill("tiles", [...tiles(status), ...economyTiles(status)]);
  fill("gateways", listing(
    ["Gateway", "Standing", "Entropy", "Cross-entropy", "Updates", "Refused", "Last round", "Release"],
    status.gateways.map(gatewayRow),
    "No gateway has reported yet.",
  ));
  fill("rounds", listing(
    ["Round", "Outcome", "Reports", "Mean entropy", "Chosen", "Accepted", "Refused", "Ended"],
    status.rounds.slice(-LISTED_ROUNDS).reverse().map(roundRow),
    "No round has ended yet.",
  ));
  fill("models", table(
    ["Model", "Columns", "Made by", "At"],
    status.models.reverse().map((it) => [`${it.version}`, `${it.columns}`, it.reason, clock(it.time)]),
  ));
}, 2000);
