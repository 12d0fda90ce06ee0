// The page that nu-plot writes. Data reaches the document only as text nodes, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const rowsPerPage = 100;
const shortestPeriod = Math.min(0.01, data.to - data.from); // seconds
const nearPixels = 4;

// view is what the chart and the table show: a period, and the times at which a row starts in it.
let view;
let page = 0;
let valueLabels = [];

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

// countUpTo returns how many of the sorted times are at or before t.
function countUpTo(times, t) {
  let low = 0;
  for (let high = times.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (times[middle] <= t) low = middle + 1;
    else high = middle;
  }
  return low;
}

// textAt returns the value that held at t, or "" if there was none.
const textAt = (line, t) => line.values[countUpTo(line.times, t) - 1] ?? "";

// The reader's browser may be older than the zone's name. The page says which zone it shows.
try {
  new Intl.DateTimeFormat("en", { timeZone: data.zone });
} catch {
  data.zone = "UTC";
}

const wallClock = new Intl.DateTimeFormat("sv-SE", {
  timeZone: data.zone, timeZoneName: "longOffset",
  year: "numeric", month: "2-digit", day: "2-digit", hour: "2-digit", minute: "2-digit", second: "2-digit",
});

// timeText spells t in the chart's zone, whatever the reader's. The offset tells apart the two hours that clocks repeat.
function timeText(t) {
  const whole = Math.floor(t);
  const part = Object.fromEntries(wallClock.formatToParts(whole * 1000).map((p) => [p.type, p.value]));
  const fraction = (t - whole).toFixed(6).slice(1).replace(/\.?0+$/, "");
  const offset = data.zone === "UTC" ? "" : " " + (part.timeZoneName.slice(3) || "+00:00");
  return `${part.year}-${part.month}-${part.day} ${part.hour}:${part.minute}:${part.second}${fraction}${offset}`;
}

// rounded moves t to a whole minute, second or millisecond, whichever is the longest within the given seconds.
function rounded(t, within) {
  const unit = [60e3, 1e3, 1].find((ms) => ms <= within * 1e3);
  return unit ? (Math.round((t * 1e3) / unit) * unit) / 1e3 : t;
}

// The chart

// For each distance between ticks: the label, and a second row for a tick that starts a new year, month, day, hour or minute.
const day = "\n{YYYY}-{MM}-{DD}";
const timeLabels = [
  [365 * 86400, "{YYYY}", null, null, null, null, null, null, 1],
  [28 * 86400, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [86400, "{MMM} {D}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", day, null, day, null, null, null, 1],
  [1, "{HH}:{mm}:{ss}", day, null, day, null, null, null, 1],
  [0.001, "{ss}.{fff}", "\n{HH}:{mm}", null, "\n{HH}:{mm}", null, "\n{HH}:{mm}", null, 1],
];

// valueAxis returns round numbers that cover the values. The library gets each value as a
// place from 0 to 1 between them, since its own axis fails for very large or very close numbers.
function valueAxis(columns) {
  let [low, high] = [Infinity, -Infinity];
  for (const column of columns) {
    for (const v of column) if (v !== null) [low, high] = [Math.min(low, v), Math.max(high, v)];
  }
  const size = Math.max(-low, high);
  if (size < 1e-300) [low, high] = [0, 1];
  else if (high - low < size * 1e-13) [low, high] = [low - size / 10, high + size / 10];
  const least = (high - low) / Math.max(2, data.height / 55);
  const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(least))).find((s) => s >= least);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  const notation = size >= 1e15 || step < 1e-9 ? "scientific" : "standard";
  const label = (v) => (v === 0 ? "0" : v.toLocaleString("en", { maximumSignificantDigits: 15, notation }));
  return {
    labels: Array.from({ length: last - first + 1 }, (_, i) => label((first + i) * step)),
    place: (v) => (v === null ? null : (v / step - first) / (last - first)),
  };
}

// steps draws each value until the next time. The library's own steps leave a faint upright line across each gap.
function steps(plot, series) {
  const [times, values, stroke] = [plot.data[0], plot.data[series], new Path2D()];
  values.forEach((v, i) => {
    if (v === null) return;
    const y = plot.valToPos(v, "y", true);
    if (values[i - 1] === null) stroke.moveTo(plot.valToPos(times[i], "x", true), y);
    if (v !== values[i - 1]) stroke.lineTo(plot.valToPos(times[i], "x", true), y);
    if (v !== values[i + 1]) stroke.lineTo(plot.valToPos(times[i + 1] ?? times[i], "x", true), y);
  });
  return { stroke };
}

// briefLives returns the points that start a stretch too short to be seen as a line.
function briefLives(plot, series) {
  const [times, values] = [plot.data[0], plot.data[series]];
  const brief = [];
  for (let start = 0, i = 0; i <= values.length; i++) {
    if (i < values.length && values[i] !== null) continue;
    if (i > start && plot.valToPos(times[i] ?? times.at(-1), "x") - plot.valToPos(times[start], "x") < 2) brief.push(start);
    start = i + 1;
  }
  return brief.length > 0 ? brief : null;
}

const chartSize = () => ({ width: byId("chart").clientWidth, height: data.height });

const chart = new uPlot({
  ...chartSize(),
  legend: { show: false },
  tzDate: (t) => uPlot.tzDate(new Date(t * 1e3), data.zone),
  cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: nearPixels }, bind: { dblclick: () => showWhole } },
  scales: { y: { range: [-0.01, 1.01] } },
  padding: [null, 40, null, null],
  axes: [
    { values: timeLabels, space: 80 },
    {
      splits: () => valueLabels.map((_, i) => i / (valueLabels.length - 1)),
      values: () => valueLabels,
      size: () => 24 + 8 * Math.max(2, ...valueLabels.map((label) => label.length)),
    },
  ],
  series: [{}, ...data.lines.map((line) => ({
    stroke: line.color, width: 1.6, dash: line.dash.map((length) => length * devicePixelRatio),
    paths: steps,
    points: { show: false, filter: briefLives, size: 5, fill: line.color },
  }))],
  hooks: { setCursor: [showValues], setSelect: [zoomToSelection] },
}, [[]], byId("chart"));

const shownLines = () => data.lines.filter((line) => line.box.checked);

// show moves to a period, or to the nearest one inside the chart's.
function show(from, to) {
  const length = Math.min(Math.max(to - from, shortestPeriod), data.to - data.from);
  from = Math.max(data.from, rounded(Math.min(from, data.to - length), length / 1000));
  to = to >= data.to || length === data.to - data.from ? data.to : Math.min(data.to, rounded(from + length, length / 1000));
  if (length === data.to - data.from) from = data.from;

  const changes = shownLines().flatMap((line) => line.times.slice(countUpTo(line.times, from), countUpTo(line.times, to)));
  view = { from, to, times: Float64Array.from(new Set(changes).add(from)).sort() };
  // The library wants all lines at the same times. The last one carries them to the right edge.
  const times = [...view.times, ...(view.times.at(-1) < to ? [to] : [])];
  const columns = data.lines.map((line) => times.map((t) => {
    const text = line.box.checked ? textAt(line, t) : "";
    return text === "" ? null : Number(text);
  }));
  const axis = valueAxis(columns);
  valueLabels = axis.labels;
  chart.setData([times, ...columns.map((column) => column.map(axis.place))]);

  byId("period").textContent = `${timeText(from)} to ${timeText(to)}, ${data.zone}`;
  byId("earlier").disabled = from === data.from;
  byId("later").disabled = to === data.to;
  byId("whole").disabled = byId("zoom-out").disabled = from === data.from && to === data.to;
  showValues();
  showPage(0);
}

function showWhole() {
  show(data.from, data.to);
}

// move shifts each end of the period by a share of its length.
function move(start, end) {
  const length = view.to - view.from;
  show(view.from + start * length, view.to + end * length);
}

function zoomToSelection() {
  const { left, width } = chart.select;
  if (width === 0) return;
  chart.setSelect({ width: 0, height: 0 }, false);
  show(chart.posToVal(left, "x"), chart.posToVal(left + width, "x"));
}

// The legend

// pointedTime is the time under the pointer, or that of a change close to it, so that a spike can be read.
function pointedTime() {
  const t = chart.posToVal(chart.cursor.left, "x");
  const pixel = (view.to - view.from) / chart.over.clientWidth;
  const after = countUpTo(view.times, t);
  const near = [view.times[after - 1], view.times[after]].filter((change) => Math.abs(change - t) <= nearPixels * pixel);
  return near.sort((a, b) => Math.abs(a - t) - Math.abs(b - t))[0] ?? Math.min(view.to, rounded(t, pixel));
}

function showValues() {
  if (!view) return; // the library calls this once before there is any data
  const t = chart.cursor.left >= 0 ? pointedTime() : view.to;
  byId("moment").textContent = "At " + timeText(t);
  for (const line of data.lines) line.output.textContent = line.box.checked ? textAt(line, t) || "–" : "";
}

function swatch(line) {
  const canvas = Object.assign(element("canvas"), { width: 20, height: 4 });
  const pen = Object.assign(canvas.getContext("2d"), { strokeStyle: line.color, lineWidth: 4 });
  pen.setLineDash(line.dash);
  pen.stroke(new Path2D("M0 2H20"));
  return canvas;
}

const allLines = document.querySelector("#all-lines input"); // a page with one line has none

function showChosenLines() {
  const count = shownLines().length;
  if (allLines) Object.assign(allLines, { checked: count === data.lines.length, indeterminate: count > 0 && count < data.lines.length });
  show(view.from, view.to);
}

allLines?.addEventListener("change", () => {
  for (const line of data.lines) line.box.checked = allLines.checked;
  showChosenLines();
});

for (const line of data.lines) {
  line.box = Object.assign(element("input"), { type: "checkbox", checked: true, onchange: showChosenLines });
  line.output = Object.assign(element("output"), { ariaLive: "off" });
  byId("legend").append(element("label", line.box, swatch(line), element("bdi", line.label), line.output));
}

// The table

function showPage(number) {
  page = number;
  const [lines, first] = [shownLines(), page * rowsPerPage];
  const times = [...view.times.subarray(first, first + rowsPerPage)];
  const row = (tag, texts) => element("tr", ...texts.map((text) => element(tag, text)));
  byId("table").replaceChildren(
    element("thead", row("th", ["Time", ...lines.map((line) => line.label)])),
    element("tbody", ...times.map((t) => row("td", [timeText(t), ...lines.map((line) => textAt(line, t))]))),
  );
  byId("rows").textContent = `Rows ${first + 1} to ${first + times.length} of ${view.times.length}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = first + rowsPerPage >= view.times.length;
}

byId("earlier").onclick = () => move(-0.5, -0.5);
byId("later").onclick = () => move(0.5, 0.5);
byId("zoom-in").onclick = () => move(0.25, -0.25);
byId("zoom-out").onclick = () => move(-0.5, 0.5);
byId("whole").onclick = showWhole;
byId("previous").onclick = () => showPage(page - 1);
byId("next").onclick = () => showPage(page + 1);
new ResizeObserver(() => chart.setSize(chartSize())).observe(byId("chart"));
showWhole();
