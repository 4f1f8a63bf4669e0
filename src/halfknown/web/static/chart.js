// Positives found against rows checked, under the estimate of how many there are in all.

const [LEFT, RIGHT, TOP, BOTTOM] = [46, 304, 22, 156];

export function drawChart(svg, { finds, n_checked: checked, total: [estimate, low, high] }) {
  // A far upper end would flatten the line, so the band may run off the top.
  const ups = ticks(Math.max(Math.min(high, 2.5 * estimate), finds.length, 4));
  const alongs = ticks(Math.max(checked, 10));
  const x = (n) => LEFT + (n / alongs.at(-1)) * (RIGHT - LEFT);
  const y = (n) => BOTTOM - Math.min(n / ups.at(-1), 1) * (BOTTOM - TOP);
  const across = (n, kind) => shape("line", { x1: LEFT, x2: RIGHT, y1: y(n), y2: y(n), class: kind });
  const label = (text, x, y, anchor) => shape("text", { x, y, "text-anchor": anchor }, text);
  const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
  const steps = finds.map((at, before) => `${x(at - 1)},${y(before)} ${x(at)},${y(before + 1)}`);
  svg.replaceChildren(
    ...ups.flatMap((n) => [across(n, "grid"), label(short(n), LEFT - 6, y(n) + 4, "end")]),
    ...alongs.map((n) => label(short(n), x(n), BOTTOM + 15, "middle")),
    label("Positives found", 0, 10, "start"),
    label("Rows checked", (LEFT + RIGHT) / 2, BOTTOM + 30, "middle"),
    shape("rect", { x: LEFT, width: RIGHT - LEFT, y: y(high), height: y(low) - y(high), class: "band" }),
    across(estimate, "estimate"),
    shape("polyline", { points: `${x(0)},${y(0)} ${steps.join(" ")} ${x(checked)},${y(finds.length)}`, class: "found" }),
  );
}

// Round numbers from 0 to at least this one.
function ticks(most) {
  const unit = 10 ** Math.floor(Math.log10(most / 4));
  const step = [1, 2, 5, 10].map((times) => times * unit).find((step) => 5 * step >= most);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, n) => n * step);
}

function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}
