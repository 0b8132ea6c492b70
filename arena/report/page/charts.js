// The three pictures of a failure.

const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
const tip = (text) => svg("title", {}, text);
const picture = (width, height, name, ...children) =>
  svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": name }, children);
const figure = (kind, title, note, ...children) =>
  el("figure", { class: kind }, el("h4", {}, title, el("small", {}, note)), children);
const powerOfTwo = (power) => (power <= 13 ? commas(2 ** power) : `2^${power}`);

// The first and the last index of cell `number` along an axis.
const span = (number, step, length) => [number * step, Math.min((number + 1) * step, length) - 1];
const spanText = (noun, [first, last]) =>
  first === last ? `${noun} ${first}` : `${noun}s ${first}–${last}`;

function sliceName(shape, [first, last]) {
  const index = (flat) => {
    const axes = shape.slice(0, -2).reverse().map((length) => {
      const position = flat % length;
      flat = Math.floor(flat / length);
      return position;
    });
    return `[${axes.reverse().join(", ")}, :, :]`;
  };
  return first === last ? index(first) : `${index(first)} to ${index(last)}`;
}

function heatPlane(map, plane, depth) {
  const [, rows, columns] = map.extent;
  const left = 46, top = 16;
  const width = Math.min(600, columns * 36), height = Math.min(170, rows * 26);
  const marks = plane.flatMap((cells, row) =>
    cells.map((wrong, column) => {
      if (!wrong) return null;
      const down = span(row, map.cell[1], rows), across = span(column, map.cell[2], columns);
      const tall = down[1] - down[0] + 1, wide = across[1] - across[0] + 1;
      const size = depth * tall * wide;
      // A tail of one column in thousands must still show.
      const w = Math.max((wide / columns) * width, 3), h = Math.max((tall / rows) * height, 3);
      const box = {
        x: left + Math.min((across[0] / columns) * width, width - w),
        y: top + Math.min((down[0] / rows) * height, height - h),
        width: w, height: h, class: "wrong", "shape-rendering": "crispEdges",
        "fill-opacity": 0.3 + (0.7 * wrong) / size,
      };
      const where = `${spanText("row", down)}, ${spanText("column", across)}`;
      return svg("rect", box, tip(`${where}: ${commas(wrong)} of ${commas(size)} wrong`));
    }),
  );
  const frame = { x: left, y: top, width, height };
  return picture(650, top + height + 2, "Where the wrong elements lie",
    svg("rect", { ...frame, class: "right" }), marks, svg("rect", { ...frame, class: "axis" }),
    label(left, 11, "start", "0"),
    columns > 1 && label(left + width, 11, "end", commas(columns - 1)),
    label(left - 5, top + 11, "end", "0"),
    rows > 1 && label(left - 5, top + height - 3, "end", commas(rows - 1)),
  );
}

function heatMap({ map, shape }) {
  if (!map || !map.wrong.length) return null;
  const slices = map.extent[0], frame = el("div"), caption = el("output");
  const overlaid = map.wrong.reduce((total, plane) =>
    total.map((cells, row) => cells.map((wrong, column) => wrong + plane[row][column])));
  const pick = (number) => {
    const range = number < 0 ? [0, slices - 1] : span(number, map.cell[0], slices);
    const plane = number < 0 ? overlaid : map.wrong[number];
    const name = number < 0 ? `all ${commas(slices)}, overlaid` : sliceName(shape, range);
    show(caption, `${name}: ${commas(sum(plane.flat()))} wrong`);
    show(frame, heatPlane(map, plane, range[1] - range[0] + 1));
  };
  pick(-1);
  const slider = el("input", {
    type: "range", min: -1, max: map.wrong.length - 1, value: -1,
    input: (event) => pick(Number(event.target.value)),
  });
  const picker = slices > 1 && el("label", { class: "picker" }, "Slice", slider, caption);
  const axes = shape.length > 1 ? "the last two axes" : "along the axis";
  return figure("heat", "Error map", `${axes}; the stronger the red, the more are wrong`, picker, frame);
}

const PLOT = { left: 44, right: 312, top: 12, bottom: 122 };
const baseLine = () => svg("path", { class: "axis", d: `M${PLOT.left} ${PLOT.top}V${PLOT.bottom}H${PLOT.right}` });
const plot = (name, caption, ...children) =>
  picture(324, 154, name, baseLine(), children,
    label((PLOT.left + PLOT.right) / 2, 151, "middle", caption));

function ulpHistogram({ ulp_histogram: counts = [] }) {
  const last = counts.findLastIndex(Boolean);
  if (last < 0) return null;
  const first = Math.max(0, Math.min(counts.findIndex(Boolean) - 1, last - 7));
  const bins = Math.max(last - first + 2, 8), step = (PLOT.right - PLOT.left) / bins;
  const most = Math.max(...counts), bars = [], every = Math.ceil(bins / 5);
  for (let bin = 0; bin < bins; bin++) {
    const power = first + bin, count = counts[power], x = PLOT.left + bin * step;
    if (bin % every === 0) bars.push(label(x + step / 2, 136, "middle", powerOfTwo(power)));
    if (!count) continue;
    const height = Math.max((count / most) * (PLOT.bottom - PLOT.top), 2);
    const box = { class: "wrong", x: x + 1, y: PLOT.bottom - height, width: step - 1.5, height };
    const size = power < 64 ? `up to ${powerOfTwo(power)}` : "more than 2^63";
    bars.push(svg("rect", box, tip(`${counted(count, "element")}, ${size} ULP off`)));
  }
  return figure("histogram", "ULP histogram", "wrong elements",
    plot("Wrong elements by their error in ULP", "error in ULP, up to", bars,
      label(PLOT.left - 5, PLOT.top + 8, "end", amount(most)),
      label(PLOT.left - 5, PLOT.bottom, "end", "0")));
}

// `samples` are [elements, failed, budget used]; `own` is the size to ring.
function errorBySize(samples, note, own) {
  if (!samples.length) return null;
  const powers = samples.map(([size]) => Math.floor(Math.log2(size || 1)));
  const low = Math.max(0, Math.min(...powers) - 1), high = Math.max(...powers, low + 3) + 1;
  const finite = samples.map(([, , used]) => Number(used)).filter(Number.isFinite);
  // Logarithmic on both sides of the limit, which keeps the middle however large an error is.
  const above = Math.max(1, Math.ceil(Math.log10(Math.max(1, ...finite))));
  const middle = samples.some(([, failed]) => failed) ? 64 : 24;
  const x = (power) => PLOT.left + ((power - low) / (high - low)) * (PLOT.right - PLOT.left);
  const y = (used) => {
    if (!Number.isFinite(used)) return PLOT.top - 4;
    const decades = Math.log10(Math.max(used, 1e-3));
    return middle - (decades > 0 ? (decades / above) * 42 : (decades / 3) * (PLOT.bottom - middle));
  };
  const marks = samples.map(([size, failed, given], number) => {
    const used = Number(given), cx = x(powers[number]), cy = y(used);
    const verdict = Number.isFinite(used) ? `${share(used)} of the budget` : "failed outright";
    const title = tip(`from ${counted(size, "element")}: ${verdict}`);
    if (!failed) return svg("circle", { class: "pass", cx, cy, r: 3 }, title);
    const isOwn = powers[number] === Math.floor(Math.log2(own || 1));
    return [
      svg("path", { class: "wrong", d: `M${cx} ${cy - 4.5}l4.5 4.5l-4.5 4.5l-4.5-4.5z` }, title),
      isOwn && svg("circle", { class: "this", cx, cy, r: 7 }),
    ];
  });
  const ticks = [];
  for (let power = low; power <= high; power += Math.ceil((high - low) / 5)) {
    ticks.push(label(x(power), 136, "middle", powerOfTwo(power)));
  }
  const side = (used, text) => label(PLOT.left - 5, y(used) + 4, "end", text);
  return figure("sizes", "Error by input size", note,
    plot("Budget used against input size", "elements in the largest input", ticks,
      svg("path", { class: "limit", d: `M${PLOT.left} ${middle}H${PLOT.right}` }), marks,
      side(0, "≤0.1%"), side(0.1, "10%"), side(1, "budget"),
      finite.some((used) => used > 1) && side(10 ** above, `${above > 3 ? `1e${above}` : 10 ** above}×`),
      finite.length < samples.length && side(Infinity, "∞")));
}
