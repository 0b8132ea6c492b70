// Loads the tables, and keeps the matrix and the lists in step with the filters.

const STATUSES = ["failed", "error", "passed", "unsupported", "skipped"];
const FIRST = { rows: 200, causes: 5, points: 50 };

async function unpack(text) {
  const bytes = atob(text), array = new Uint8Array(bytes.length);
  for (let at = 0; at < bytes.length; at++) array[at] = bytes.charCodeAt(at);
  const stream = new Blob([array]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).text();
}

const data = JSON.parse(byId("data").textContent);
const cells = data.cells.map(([place, kernel, dtype, counts, absolute, ulp, used, sizes]) => (
  { place, kernel, dtype, counts, absolute, ulp, used: Number(used), sizes, text: kernel.toLowerCase() }
));
const groups = data.groups.map(([kernel, place, status, count, sentence, pattern]) => (
  { kernel, place, status, count, sentence, pattern }
));
const [pointLines, reportLines] = await Promise.all([unpack(data.points), unpack(data.details)]);
const reports = reportLines.split("\n"); // each is parsed when it is shown
const points = JSON.parse(`[${pointLines.replaceAll("\n", ",")}]`)
  .map(([position, cell, status, name, used, ulp, group, reason], number) => ({
    position, cell: cells[cell], status, name, used: Number(used), ulp, group: groups[group], reason,
    report: reports[number], text: name.toLowerCase(),
  }))
  .filter((point) => point.cell)
  .sort((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status) ||
    (a.status === "passed" && b.used - a.used) || !a.report - !b.report || a.position - b.position);

const chosen = { cell: null, group: null, point: null };
const distinct = (items, key) => [...new Set(items.map((item) => item[key]))].sort();
const byDtype = (a, b) => data.totals.dtypes.indexOf(a) - data.totals.dtypes.indexOf(b);
const countsText = (counts) =>
  STATUSES.filter((status) => counts[status]).map((status) => [status, `${commas(counts[status])} ${status}`]);

// The first `first` items, and a button that adds more of them to `list`.
function paged(list, items, first, view) {
  let shown = 0;
  const button = el("button", { class: "more", type: "button", click: () => add(Math.max(first, 200)) });
  function add(count) {
    list.append(...items.slice(shown, (shown += count)).map(view));
    show(button, `Show more (${commas(items.length - shown)} left)`).hidden = shown >= items.length;
  }
  add(first);
  return button;
}

function choose(kind, item) {
  Object.assign(chosen, { cell: null, group: null, [kind]: chosen[kind] === item ? null : item });
  for (const button of document.querySelectorAll("#matrix [aria-pressed], #causes [aria-pressed]")) {
    button.setAttribute("aria-pressed", [chosen.cell, chosen.group].includes(button.item));
  }
  showPoints();
}

function choice(kind, item, attributes, ...children) {
  const defaults = { type: "button", "aria-pressed": chosen[kind] === item, click: () => choose(kind, item) };
  return Object.assign(el("button", { ...defaults, ...attributes }, children), { item });
}

function cellView(cell) {
  const { failed = 0, error = 0, passed = 0, skipped = 0 } = cell.counts;
  const all = sum(Object.values(cell.counts)), bad = failed + error;
  const tone = bad ? "failed" : passed ? "passed" : "skipped";
  const texts = {
    failed: [`✗ ${commas(bad)}`, `of ${commas(all)}`],
    passed: [`✓ ${commas(passed)}${passed < all ? ` of ${commas(all)}` : ""}`, share(cell.used)],
    skipped: [skipped ? "skipped" : "unsupported"],
  }[tone];
  const title = `${countsText(cell.counts).map(([, text]) => text).join(", ")}\n` +
    `largest error ${amount(cell.absolute)}, ${amount(cell.ulp)} ULP`;
  return choice("cell", cell, { class: tone, title }, texts.map((text) => el("span", {}, text)));
}

function showMatrix(visible) {
  if (!visible.length) return show(byId("matrix"), el("p", { class: "empty" }, "Nothing matches."));
  // A missing place goes last, so that it does not push results out of sight.
  const ran = (place) => visible.some(({ place: own, counts }) => own === place && (counts.passed || counts.failed));
  const places = distinct(visible, "place").sort((a, b) => ran(b) - ran(a)).map((place) => ({
    place, dtypes: distinct(visible.filter((cell) => cell.place === place), "dtype").sort(byDtype),
  }));
  // Cells come with the failing ones first, and so do the rows.
  const rows = [...Map.groupBy(visible, (cell) => cell.kernel)], body = el("tbody");
  const more = paged(body, rows, FIRST.rows, ([kernel, own]) =>
    el("tr", {}, el("th", { scope: "row", title: kernel }, kernel),
      places.map(({ place, dtypes }) => dtypes.map((dtype) => {
        const cell = own.find((cell) => cell.place === place && cell.dtype === dtype);
        return el("td", {}, cell && cellView(cell));
      }))));
  const head = el("thead", {},
    el("tr", {}, el("td"), places.map(({ place, dtypes }) =>
      el("th", { scope: "colgroup", colspan: dtypes.length }, placeName(place)))),
    el("tr", {}, el("td"), places.map(({ dtypes }) => dtypes.map((dtype) => el("th", { scope: "col" }, dtype)))));
  show(byId("matrix"), el("table", {}, head, body), more, leftOut(data.totals.cells - cells.length, "cell"));
}

const leftOut = (count, noun) => count > 0 &&
  el("p", { class: "empty" }, `${counted(count, noun)} did not fit in this page. The JSON report has all.`);

function section(id, title, note, items, view, missing) {
  const list = el("div"), more = paged(list, items, FIRST[id], view);
  const none = !items.length && el("p", { class: "empty" }, "Nothing matches.");
  show(byId(id), el("h2", {}, title, el("small", {}, note)), el("div", { class: "card" }, list, none, more, missing));
}

function groupRow(group) {
  const where = [group.kernel, placeName(group.place)].filter(Boolean).join(" on ");
  return choice("group", group, { class: `row ${group.status}` },
    el("span", { class: "toned" }, `${commas(group.count)} ${group.status}`),
    el("span", {}, group.sentence, el("b", {}, group.pattern), el("small", {}, where)));
}

function pointRow(point) {
  const { cell, status } = point;
  const where = [cell.kernel, placeName(cell.place), cell.dtype, point.reason].filter(Boolean).join(" · ");
  const click = () => {
    showDetails(point);
    byId("details").scrollIntoView({ block: "nearest" });
  };
  return choice("point", point, { class: `row ${status}`, click },
    el("span", { class: "toned" }, status),
    el("span", {}, el("code", {}, point.name), el("small", {}, where)),
    status === "passed" ? meter(point.used) : Number(point.ulp) && el("small", {}, `${amount(point.ulp)} ULP`));
}

function showDetails(point) {
  chosen.point = point;
  for (const row of document.querySelectorAll("#points .row")) row.setAttribute("aria-pressed", row.item === point);
  show(byId("details"), point ? pointView(point) : el("p", { class: "muted" }, "No point to show."));
  byId("details").scrollTop = 0;
}

let matching = points;

function showPoints() {
  const { cell, group } = chosen;
  const list = matching.filter((point) => (!cell || point.cell === cell) && (!group || point.group === group));
  const scope = cell ? ` of ${cell.kernel} on ${cell.place}, ${cell.dtype}` : group ? " with this cause" : "";
  const missing = leftOut(sum(Object.values(data.totals.counts)) - points.length, "point");
  section("points", "Points", commas(list.length) + scope, list, pointRow, missing);
  showDetails(list[0]);
}

// "w=3" must not find w=30, or new=3.
function matcher(word) {
  const literal = word.replace(/[^\w\s]/g, "\\$&");
  return new RegExp(/^\w+=.*\d$/.test(word) ? `\\b${literal}(?![\\w.])` : literal);
}

function applyFilters() {
  const [search, place, dtype, status] = ["search", "place", "dtype", "status"].map((id) => byId(id).value);
  const words = search.toLowerCase().split(/\s+/).filter(Boolean).map(matcher);
  const admitted = new Set(cells.filter((cell) =>
    (!place || cell.place === place) && (!dtype || cell.dtype === dtype) && (!status || cell.counts[status])));
  matching = points.filter((point) => admitted.has(point.cell) && (!status || point.status === status) &&
    words.every((word) => word.test(point.cell.text) || word.test(point.text)));
  const hits = new Set(matching.map((point) => point.cell)), causes = new Set(matching.map((point) => point.group));
  Object.assign(chosen, { cell: null, group: null });
  showMatrix([...admitted].filter((cell) => hits.has(cell) || words.every((word) => word.test(cell.text))));
  if (groups.length) {
    const visible = groups.filter((group) => causes.has(group));
    const missing = leftOut(data.totals.groups - groups.length, "cause");
    section("causes", "Failures by cause", commas(visible.length), visible, groupRow, missing);
  }
  showPoints();
}

function environmentView({ seed, platform, versions, devices }) {
  const named = (record, joint) => Object.entries(record ?? {}).map((pair) => pair.join(joint));
  const parts = [`seed ${seed}`, ...named(devices, ": "), platform, ...named(versions, " ")];
  return el("p", {}, parts.filter(Boolean).join(" · "));
}

const totals = countsText(data.totals.counts);
document.title = `Arena: ${totals.map(([, text]) => text).join(", ") || "no points"}`;
show(byId("totals"), totals.map(([status, text]) => el("span", { class: `toned ${status}` }, text)));
show(byId("environment"), data.environments.map(environmentView));
const options = { place: distinct(cells, "place"), dtype: data.totals.dtypes, status: totals.map(([status]) => status) };
for (const [id, values] of Object.entries(options)) {
  byId(id).append(...values.filter(Boolean).map((value) => el("option", { value }, value)));
}
fill(byId("filters"), {
  input: applyFilters,
  reset: () => setTimeout(applyFilters), // the fields are cleared after the event
  submit: (event) => event.preventDefault(),
}, []);
applyFilters();
document.body.dataset.ready = "true";
