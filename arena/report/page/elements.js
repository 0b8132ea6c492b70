// Elements and the wording of numbers. Text only ever becomes a text node, never markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const el = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const show = (node, ...children) => (node.replaceChildren(), fill(node, {}, children));
const byId = (id) => document.getElementById(id);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const product = (numbers) => numbers.reduce((a, b) => a * b, 1);
const commas = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 }).format;
const counted = (count, noun) => `${commas(count)} ${noun}${count === 1 ? "" : "s"}`;
const placeName = (place) => (place.startsWith("cuda-sim") ? `${place} (simulated)` : place);

// NaN and the infinities arrive as strings.
function amount(value) {
  const number = Number(value);
  if (!Number.isFinite(number)) return Number.isNaN(number) ? "NaN" : "∞";
  if (number >= 100 && number < 1e6) return commas(number);
  const rounded = Number(number.toPrecision(3));
  return rounded >= 1e6 || (rounded && rounded < 1e-3) ? rounded.toExponential() : `${rounded}`;
}

function share(used) {
  if (used >= 2) return `${amount(used)}×`;
  return used > 0 && used < 0.01 ? "<1%" : `${Math.round(used * 100)}%`;
}

function meter(used) {
  const bar = el("span");
  bar.style.width = `${Math.min(used, 1) * 100}%`;
  const track = el("span", { class: used > 0.8 ? "meter close" : "meter" }, bar);
  return el("span", { class: "used", title: "Budget used" }, share(used), track);
}
