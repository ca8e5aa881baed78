// @ts-check
"use strict";

/** @typedef {{parent: number, name: string, text: string, estimate: number, rows?: number, micros?: number,
 *    counters?: Record<string, number>, notes?: string}} PlanNode */
/** @typedef {[thread: number, start: number, micros: number, rows: number]} Task */
/** @typedef {{source: number, sink: number, tasks: Task[]}} Stage */
/** @typedef {{sql: string, started: number, micros: number, threads: number, memory: number, peak: number,
 *    error?: string, nodes: PlanNode[], stages: Stage[], settings: Record<string, string>,
 *    caches: {name: string, rows: number, bytes: number, held: number}[]}} Statement */
/** @typedef {Node | string} Content */

const HOT_SHARE = 0.2;
const SKEW_FACTOR = 4;

/** A crash can leave half a line in the log.
 * @param {string} line @returns {any[]} */
function parseLine(line) {
  try {
    return [JSON.parse(line)];
  } catch {
    return [];
  }
}

const records = (document.getElementById("data")?.textContent ?? "").split("\n").flatMap(parseLine);
/** @param {string} kind */
const recordsOf = (kind) => records.filter((record) => record.kind === kind);
/** @type {Statement[]} */
const statements = recordsOf("statement");

/** Strings become text nodes: nothing from a statement or a table is ever parsed as markup.
 * @param {string} tag @param {Record<string, string>} attributes @param {Content[]} content */
function element(tag, attributes, ...content) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...content);
  return made;
}

/** @param {string[]} titles @param {Content[][]} rows @param {string} whenEmpty */
function table(titles, rows, whenEmpty) {
  if (!rows.length) return element("p", { class: "muted" }, whenEmpty);
  const head = element("tr", {}, ...titles.map((title) => element("th", {}, title)));
  /** @param {Content} content */
  const cell = (content) => element("td", typeof content === "string" ? { class: "plain" } : {}, content);
  return element("table", {}, head, ...rows.map((row) => element("tr", {}, ...row.map(cell))));
}

/** @param {number} number */
const count = (number) => number.toLocaleString("en");
/** @param {number} micros */
const time = (micros) => (micros < 1e6 ? `${(micros / 1e3).toFixed(1)} ms` : `${(micros / 1e6).toFixed(2)} s`);

/** @param {number} bytes */
function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

/** @param {number[]} numbers @returns {number[]} the least, the median and the greatest */
function spread(numbers) {
  const sorted = [...numbers].sort((a, b) => a - b);
  return [sorted[0], sorted[sorted.length >> 1], sorted[sorted.length - 1]];
}

/** @param {PlanNode} node @param {number} totalMicros */
function nodeBox(node, totalMicros) {
  const share = (node.micros ?? 0) / Math.max(totalMicros, 1);
  const counters = Object.entries(node.counters ?? {}).filter(([, amount]) => amount > 0);
  const measured = node.rows === undefined ? "not run" : `${count(node.rows)} rows`;
  return element(
    "div",
    { class: share >= HOT_SHARE ? "node hot" : "node", title: node.text },
    element("header", {}, element("b", {}, node.name), `${time(node.micros ?? 0)}, ${Math.round(share * 100)}%`),
    element("code", {}, node.text.slice(node.name.length).trim().replace(/^\S*\//, "")),
    node.estimate ? `${measured}, estimated ${count(node.estimate)}` : measured,
    element("div", { class: "muted" }, counters.map(([name, amount]) => `${name} ${count(amount)}`).join(", ")),
    element("div", { class: "bad" }, node.notes ?? ""),
  );
}

/** @param {PlanNode[]} nodes @param {number} parent @param {number} totalMicros @returns {HTMLElement[]} */
function branches(nodes, parent, totalMicros) {
  return nodes.flatMap((node, place) => {
    if (node.parent !== parent) return [];
    const inputs = branches(nodes, place, totalMicros);
    const below = inputs.length ? [element("div", { class: "stem" }), element("div", { class: "inputs" }, ...inputs)] : [];
    return [element("div", { class: "branch" }, nodeBox(node, totalMicros), ...below)];
  });
}

/** @param {Task[]} tasks @param {number} totalMicros @param {number} slowFrom */
function timeline(tasks, totalMicros, slowFrom) {
  /** @type {HTMLElement[]} */
  const lanes = [];
  for (const [thread, start, micros, rows] of tasks) {
    const style = `left: ${(100 * start) / totalMicros}%; width: ${(100 * micros) / totalMicros}%`;
    const title = `${time(micros)}, ${count(rows)} rows`;
    lanes[thread] ??= element("div", { class: "lane" });
    lanes[thread].append(element("div", { class: micros > slowFrom ? "task bad" : "task", style, title }));
  }
  return element("div", {}, ...lanes.filter(Boolean));
}

/** @param {Statement} statement @param {Stage} stage @returns {Content[]} */
function stageRow(statement, stage) {
  const times = spread(stage.tasks.map((task) => task[2]));
  const slowFrom = Math.max(SKEW_FACTOR * times[1], statement.micros / 20);
  return [
    `${statement.nodes[stage.source]?.name ?? "Input"} → ${statement.nodes[stage.sink]?.name ?? "Result"}`,
    count(stage.tasks.length),
    element("span", { class: times[2] > slowFrom ? "plain bad" : "plain" }, times.map(time).join(" / ")),
    spread(stage.tasks.map((task) => task[3])).map(count).join(" / "),
    timeline(stage.tasks, statement.micros, slowFrom),
  ];
}

/** @param {Statement} statement */
function statementView(statement) {
  const totalMicros = statement.nodes.reduce((sum, node) => sum + (node.micros ?? 0), 0);
  const stages = statement.stages.filter((stage) => stage.tasks.length).reverse();
  const titles = ["stage", "tasks", "time: min / median / max", "rows: min / median / max", "timeline, a lane a thread"];
  return [
    element("pre", {}, statement.sql.trim()),
    element("span", { class: "bad" }, statement.error ? `${statement.error}. ` : ""),
    `${time(statement.micros)} on ${statement.threads} threads; memory peaked at ` +
      `${size(statement.peak)} of ${size(statement.memory)}`,
    element("h2", {}, "Stages"),
    table(titles, stages.map((stage) => stageRow(statement, stage)), "No stage ran."),
    element("h2", {}, "Plan"),
    element("div", { class: "diagram" }, ...branches(statement.nodes, -1, totalMicros)),
  ];
}

function statementsView() {
  const rows = statements.map((statement, place) => [
    new Date(statement.started).toLocaleString(),
    time(statement.micros),
    element("span", { class: statement.error ? "bad" : "muted" }, statement.error ?? "done"),
    element("a", { href: `#${place}` }, element("code", {}, statement.sql.replace(/\s+/g, " ").trim().slice(0, 200))),
  ]);
  return [table(["started", "time", "outcome", "statement"], rows.reverse(), "No statement has run here yet.")];
}

/** @param {number[]} counts of the files under 4 KB, under 8 KB, and so on */
function histogram(counts) {
  const bars = counts.map((files, place) => {
    const bar = element("div", { class: "bar", style: `height: ${Math.ceil((40 * files) / Math.max(...counts, 1))}px` });
    const label = place + 1 < counts.length ? `<${size(4096 * 2 ** place).replace(" ", "")}` : "more";
    return element("div", {}, files ? count(files) : "", bar, label);
  });
  return element("div", { class: "histogram" }, ...bars);
}

function tablesView() {
  const rows = recordsOf("table").map((entry) => [
    `${entry.database}.${entry.name}`,
    ...(entry.error
      ? ["", "", "", element("span", { class: "bad" }, entry.error)]
      : [count(entry.version), count(entry.files), size(entry.bytes), histogram(entry.histogram)]),
  ]);
  return [table(["table", "version", "files", "size", "files by size"], rows, "The warehouse has no tables.")];
}

function cacheView() {
  const rows = (statements.at(-1)?.caches ?? []).map((c) => [c.name, count(c.rows), size(c.bytes), size(c.held)]);
  return [table(["cached", "rows", "size", "in memory"], rows, "The session of the last statement had nothing cached.")];
}

function settingsView() {
  const changed = statements.at(-1)?.settings ?? {};
  const rows = recordsOf("setting").map((setting) => [
    setting.key,
    setting.key in changed ? element("b", {}, changed[setting.key]) : setting.default || "Tarn chooses",
    element("span", { class: "muted" }, setting.meaning),
  ]);
  return [table(["setting", "at the last statement", "meaning"], rows, "")];
}

function show() {
  /** @type {Map<string, () => Content[]>} */
  const views = new Map([["statements", statementsView], ["tables", tablesView], ["cache", cacheView], ["settings", settingsView]]);
  const wanted = location.hash.slice(1) || (statements.length === 1 ? "0" : "statements");
  const statement = statements[Number(wanted)];
  const content = statement ? statementView(statement) : (views.get(wanted) ?? statementsView)();
  document.querySelector("main")?.replaceChildren(...content);
}

addEventListener("hashchange", show);
show();
