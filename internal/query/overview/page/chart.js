// A chart of the least and greatest value in each span of the window.

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// stretchesOf unpacks a chart's points, and leaves out the gaps.
function stretchesOf(times, points) {
  const stretches = [];
  for (let i = 0; i < points.length; i += 3) {
    const [from, to] = [times[points[i]], Math.min(data.to, times[points[i + 3]] ?? data.to)];
    if (points[i + 1] <= points[i + 2] && from <= to) stretches.push({ from, to, low: points[i + 1], high: points[i + 2] });
  }
  return stretches;
}

// valueTicks returns a few round numbers that cover the stretches.
function valueTicks(stretches) {
  let [low, high] = [Math.min(...stretches.map((s) => s.low)), Math.max(...stretches.map((s) => s.high))];
  const isWhole = Number.isInteger(low) && Number.isInteger(high);
  if (high - low <= Math.max(1e-300, Math.abs(high) * 1e-13)) [low, high] = [Math.min(0, low), Math.max(0, high) || (low < 0 ? 0 : 1)];
  const least = Math.max((high - low) / 3, isWhole ? 1 : 0);
  const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(least))).find((s) => s >= least);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step || 0);
}

// timeTicks returns at most so many times at which the zone's clock or calendar is round, each with its label.
function timeTicks(most) {
  const length = (data.to - data.from) / most;
  const wall = (t) => Date.parse(timeText(t).padStart(19, "0").replace(" ", "T") + "Z") / 1000;
  const ticks = [];
  const add = (at, parts) => {
    const t = at - (wall(at) - at);
    if (t >= data.from && t <= data.to) ticks.push({ t, label: new Date(at * 1000).toLocaleString("en", { timeZone: "UTC", ...parts }) });
  };
  const [date, clock] = [{ month: "short", day: "numeric" }, { hourCycle: "h23", timeStyle: length > 30 ? "short" : "medium" }];
  const step = [1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400, 172800, 604800, 1209600].find((s) => s >= length);
  if (step) {
    for (let at = Math.floor(wall(data.from) / step) * step; at <= wall(data.to); at += step) add(at, at % 86400 === 0 ? date : clock);
    return ticks;
  }
  const months = [1, 2, 3, 6].find((n) => n * 31 * 86400 >= length) ?? 12 * Math.ceil(length / (365 * 86400));
  const day = new Date(wall(data.from) * 1000);
  day.setUTCHours(0, 0, 0, 0);
  for (day.setUTCMonth(0, 1); day / 1000 <= wall(data.to); day.setUTCMonth(day.getUTCMonth() + months)) {
    add(day / 1000, day.getUTCMonth() === 0 ? { year: "numeric" } : { month: "short" });
  }
  return ticks;
}

// outline goes along the tops of each unbroken run of stretches, and back along their bottoms.
function outline(stretches, x, y) {
  const runs = [];
  stretches.forEach((s, i) => (s.from === stretches[i - 1]?.to ? runs.at(-1).push(s) : runs.push([s])));
  return runs.map((run) => {
    const right = (s) => (s === run.at(-1) ? Math.max(x(s.to), x(s.from) + 1) : x(s.to));
    const tops = run.map((s) => `${x(s.from)} ${y(s.high)}H${right(s)}`);
    const bottoms = run.map((s) => `${right(s)} ${y(s.low)}H${x(s.from)}`).reverse();
    return `M${[...tops, ...bottoms].join("L")}Z`;
  }).join("");
}

const rangeText = (s) => (s.low === s.high ? numberText(s.low) : `${numberText(s.low)} to ${numberText(s.high)}`);

// chart returns a figure that follows the width of its place. Pointing at it reads a stretch.
function chart(title, hint, stretches, describe = rangeText) {
  const [reading, svg] = [element("output", hint), shape("svg", { role: "img", "aria-label": title + " over time" })];
  if (stretches.length === 0) return "";
  const ticks = valueTicks(stretches);
  const labels = ticks.map((v) => (Math.abs(v) >= 1e15 ? v.toPrecision(3) : numberText(v)));
  const left = 10 + 7.5 * Math.max(...labels.map((label) => label.length));

  new ResizeObserver(([{ contentRect: { width, height } }]) => {
    if (width === 0) return;
    const [top, bottom] = [10, height - 22];
    const x = (t) => left + ((t - data.from) / (data.to - data.from)) * (width - left);
    const y = (v) => bottom - ((v - ticks[0]) / (ticks.at(-1) - ticks[0])) * (bottom - top);
    const pointer = shape("line", { class: "pointer", y1: top, y2: bottom, visibility: "hidden" });
    svg.replaceChildren(
      ...data.health.outages.map((o) => shape("rect", { class: "outage", x: x(o.from), y: top, width: Math.max(1, x(o.to) - x(o.from)), height: bottom - top })),
      ...ticks.flatMap((v, i) => [shape("line", { x1: left, x2: width, y1: y(v), y2: y(v) }), shape("text", { x: left - 6, y: y(v) + 4, "text-anchor": "end" }, labels[i])]),
      ...timeTicks((width - left) / 70).flatMap(({ t, label }) => [
        shape("line", { x1: x(t), x2: x(t), y1: bottom, y2: bottom + 5 }),
        shape("text", { x: Math.min(x(t), width - 3.5 * label.length), y: height - 4, "text-anchor": "middle" }, label),
      ]),
      shape("path", { class: "band", d: outline(stretches, x, y) }),
      pointer,
    );
    svg.onpointerdown = svg.onpointermove = (event) => {
      const at = Math.min(width, Math.max(left, event.clientX - svg.getBoundingClientRect().left));
      const t = data.from + ((at - left) / (width - left)) * (data.to - data.from);
      const stretch = stretches.findLast((s) => x(s.from) - 1 <= at && at <= x(s.to) + 1);
      reading.textContent = `${minuteText(t)}: ${stretch ? describe(stretch) : "no value"}`;
      for (const [name, value] of Object.entries({ x1: at, x2: at, visibility: "visible" })) pointer.setAttribute(name, value);
    };
    svg.onmouseleave = () => {
      reading.textContent = hint;
      pointer.setAttribute("visibility", "hidden");
    };
  }).observe(svg);
  return element("figure", element("figcaption", element("strong", element("bdi", title)), reading), svg);
}

