// Everything that is known about one point.

const METHODS = {
  exact: "equal to the rounded baseline",
  traced: "a budget traced through the baseline",
  sampled: "a budget estimated by sampling the baseline",
  custom: "judged by the case",
};

function facts(entries) {
  const known = Object.entries(entries).filter(([, text]) => text);
  return el("dl", {}, known.map(([name, text]) => [el("dt", {}, name), el("dd", {}, text)]));
}

const listed = (record, word) => Object.entries(record ?? {}).map(word).join(", ");
const block = (title, text, kind = "") => text && [el("h4", {}, title), el("pre", { class: kind }, text)];
const quoted = (path) => (/^[\w@%+=:,./-]+$/.test(path) ? path : `'${path.replaceAll("'", `'"'"'`)}'`);

function allowance({ method, method_reason: reason, abs_error: absolute, rel_error: relative }) {
  const terms = [absolute && amount(absolute), relative && `${amount(relative)} × |expected|`];
  const stated = `${terms.filter(Boolean).join(" + ") || "no error"}, as stated`;
  return (method === "stated" ? stated : METHODS[method] ?? method) + (reason ? ` (${reason})` : "");
}

function operandText({ name, dtype, shape, layout, values }) {
  const traits = [`${name} ${dtype}[${shape.join(", ")}]`, layout !== "dense" && layout, values];
  return traits.filter(Boolean).join(", ");
}

function worstTable({ worst }) {
  if (!worst) return null;
  const plain = (value) => typeof value !== "number" || Number.isSafeInteger(value);
  const number = (value, digits) => `${plain(value) ? value ?? "-" : Number(value.toPrecision(digits))}`;
  const alike = worst.some(({ actual, expected }) => number(actual, 9) === number(expected, 9));
  const digits = alike ? 17 : 9, inputs = Object.keys(worst[0].inputs ?? {});
  const row = (tag, texts) => el("tr", {}, texts.map((text) => el(tag, {}, text)));
  const rows = worst.map((element) => row("td", [
    `[${element.index.join(", ")}]`, ...inputs.map((name) => number(element.inputs?.[name], 6)),
    number(element.actual, digits), number(element.expected, digits),
    element.allowed === undefined ? "-" : amount(element.allowed),
  ]));
  const head = row("th", ["index", ...inputs, "actual", "expected", "allowed"]);
  return [el("h4", {}, "Worst elements"), el("div", { class: "worst" }, el("table", {}, head, rows))];
}

function differenceView(difference, sizeChart) {
  const { name, shape, wrong, non_finite: nonFinite } = difference;
  const largest = `${amount(difference.max_abs)} absolute, ${amount(difference.max_rel)} relative, ` +
    `${amount(difference.max_ulp)} ULP`;
  return [
    facts({
      Wrong: `${commas(wrong)} of ${counted(product(shape), "element")} in ${name}[${shape.join(", ")}]` +
        (nonFinite ? `; ${commas(nonFinite)} with NaN or infinity` : ""),
      Largest: wrong > nonFinite && largest,
    }),
    heatMap(difference),
    el("div", { class: "charts" }, ulpHistogram(difference), sizeChart),
    worstTable(difference),
  ];
}

function failureView({ failure, accuracy }, cell) {
  const { operands = [], differences = [] } = failure;
  const size = Math.max(0, ...operands.map(({ shape }) => product(shape)));
  const sizeChart = errorBySize(cell.sizes, `all points in ${cell.dtype}`, size);
  return [
    facts({
      Seen: failure.diagnosis && failure.message,
      Inputs: operands.map(operandText).join("\n"),
      Sizes: listed(failure.sizes, ([name, length]) => `${name}=${length}`),
      Mattered: failure.mattered?.join("\n"),
      Allowed: differences.length && allowance(accuracy),
    }),
    block("Traceback", failure.traceback),
    differences.map((difference, number) => differenceView(difference, !number && sizeChart)),
    !differences.length && el("div", { class: "charts" }, sizeChart),
    block("Replay", failure.replay && `arena replay ${quoted(failure.replay)}`, "command"),
    block("Regression test", failure.regression_test),
  ];
}

function passView({ accuracy, coverage }) {
  const samples = (accuracy.by_size ?? []).map(([size, used]) => [size, 0, used]);
  const counts = { trial: coverage.trials, call: coverage.calls, element: coverage.elements };
  return [
    facts({
      "Budget used": meter(Number(accuracy.budget_used)),
      Allowed: allowance(accuracy),
      Largest: `${amount(accuracy.max_abs)} absolute, ${amount(accuracy.max_ulp)} ULP`,
      Tried: listed(counts, ([noun, count]) => counted(count, noun)),
      Sizes: listed(coverage.sizes, ([name, [low, high]]) => `${name} ${commas(low)} to ${commas(high)}`),
      Layouts: coverage.layouts?.join(", "),
      Values: coverage.values?.join(", "),
      "Left out": listed(coverage.left_out, ([reason, count]) => `${counted(count, "trial")}: ${reason}`),
      Unjudged: coverage.unjudged && counted(coverage.unjudged, "element"),
    }),
    samples.length > 1 && el("div", { class: "charts" }, errorBySize(samples, "")),
  ];
}

function pointView({ cell, status, name, used, ulp, group, reason, report: line }) {
  const report = line ? JSON.parse(line) : null;
  const failure = report?.failure;
  const sentence = failure ? failure.diagnosis || failure.message : report?.reason || reason;
  const ran = status === "passed" || status === "failed";
  const where = [cell.kernel, placeName(cell.place), cell.dtype, report?.seed && `seed ${report.seed}`];
  return [
    (sentence || group) && el("h3", {}, sentence || `Like others of its group: ${group.sentence}`),
    el("p", { class: status }, el("span", { class: "toned" }, status), " ", el("code", {}, name)),
    el("p", { class: "muted" }, where.filter(Boolean).join(" · ")),
    failure ? failureView(report, cell) : report && status === "passed" && passView(report),
    ran && !report && facts({
      "Budget used": status === "passed" ? meter(used) : used > 1 && share(used),
      Largest: `${amount(ulp)} ULP`,
      Note: "The page has no room for more on this point. The JSON report has all of it.",
    }),
    report?.notes && facts({ Note: report.notes.join("\n") }),
    block("Rerun", report?.rerun, "command"),
  ];
}
