// How values and times are shown. Data reaches the document only as text nodes, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const find = (selector, within = document) => within.querySelector(selector);

// element takes a tag, which may end with a class, as in "span.note".
function element(tag, ...children) {
  const [name, className] = tag.split(".");
  const made = document.createElement(name);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const numberFormat = new Intl.NumberFormat("en", { maximumSignificantDigits: 15 });
const numberText = (n) => numberFormat.format(n);
const counted = (n, noun) => `${numberText(n)} ${noun}${n === 1 ? "" : "s"}`;

// A value is text, an integer, a boolean or null, or else a list of its JSON. An empty list is no value.
const valueText = (v) => (Array.isArray(v) ? (v[0] ?? "") : v === undefined ? "" : String(v));
const numberOf = (v) => (typeof v === "number" || (Array.isArray(v) && v.length > 0) ? Number(valueText(v)) : NaN);

// The reader's browser may be older than the zone's name. The page says which zone it shows.
try {
  new Intl.DateTimeFormat("en", { timeZone: data.zone });
} catch {
  data.zone = "UTC";
}

const wallClock = new Intl.DateTimeFormat("sv-SE", { timeZone: data.zone, dateStyle: "short", timeStyle: "medium" });

// timeText spells Unix seconds in the page's zone, whatever the reader's.
const timeText = (t) => wallClock.format(Math.floor(t) * 1000);
const minuteText = (t) => (data.to - data.from < 6 * 3600 ? timeText(t) : timeText(t).slice(0, -3));

function durationText(seconds) {
  const [length, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"]].find(([length]) => seconds >= 1.99 * length) ?? [1, "second"];
  return counted(Math.round(seconds / length), unit);
}

// spanText spells the length of a span, such as 1d or 6h.
function spanText(span) {
  const [, n, unit] = span.match(/(\d+)(\w+)/);
  return counted(Number(n), { ms: "millisecond", s: "second", m: "minute", h: "hour", d: "day", w: "week", mo: "month", y: "year" }[unit]).replace(/^1 /, "");
}

// changeNodes shows an old and a new value. Text gets quotes where it could be taken for something else.
function changeNodes(old, current) {
  const isAbsent = (v) => Array.isArray(v) && v.length === 0;
  const isMixed = typeof old !== typeof current && !isAbsent(old) && !isAbsent(current);
  const [a, b] = [old, current].map((v) => (typeof v === "string" && (isMixed || v === "" || v !== v.trim()) ? `"${v}"` : valueText(v)));
  const isLong = Math.min(a.length, b.length) > 40;
  const [head, tail] = isLong ? sharedEnds(a, b) : [0, 0];
  const side = (tag, v, text) => {
    if (isAbsent(v)) return element("span.note", "absent");
    if (!isLong) return element(tag, element("bdi", text));
    return element(tag + ".long", element("bdi", text.slice(0, head), element("mark", text.slice(head, text.length - tail)), text.slice(text.length - tail)));
  };
  return [side("del", old, a), isLong ? "" : " → ", side("ins", current, b)];
}

// sharedEnds returns the lengths of the whole words with which two texts both start, and both end.
function sharedEnds(a, b) {
  const [left, right] = [a, b].map((text) => text.match(/[^\s,\/]+|[^]/g));
  const shared = (end, take) => {
    let length = 0;
    while (left.length > 0 && left.at(end) === right.at(end)) {
      length += take(left).length;
      take(right);
    }
    return length;
  };
  return [shared(0, (words) => words.shift()), shared(-1, (words) => words.pop())];
}

const fieldNodes = (value) => Object.entries(value).flatMap(([name, v]) => [element("dt", element("bdi", name)), element("dd", element("bdi", valueText(v)))]);

// matcher returns a test for lower-case text that has all the words of a search.
function matcher(search) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return words.length > 0 ? (text) => words.every((word) => text.includes(word)) : null;
}

