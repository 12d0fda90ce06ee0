// The parts of the page. A field's number is its place in data.fields, or one of these for a whole record.

const [added, removed] = [-1, -2];
const { health, totals, fields = [], records = [], leftOut = [] } = data;
const mostColumns = 30;

// The summary

function showTile(id, headline, detail) {
  find(`#${id} strong`).textContent = headline;
  find(`#${id} p`).textContent = detail;
}

function showSummary() {
  find("#period").textContent = `${minuteText(data.from)} to ${minuteText(data.to)}, ${data.zone}`;
  find("#made").textContent = `Made by deltapipe report at ${timeText(data.made)}. The feed's state is as of then.`;

  const [last, pageAge] = [minuteText(health.lastFed), Date.now() / 1000 - data.made];
  const rhythm = health.usual >= 1 ? ` Polls come about every ${durationText(health.usual).replace(/^1 /, "")}.` : "";
  const [headline, detail] = {
    working: ["Working", `The last poll was at ${last}.${rhythm}`],
    stopped: ["Stopped", `No poll for ${durationText(data.made - health.lastFed)}, since ${last}.`],
    failing: ["Failing", `${counted(health.failedPolls, "poll")} failed. The last good one was at ${last}.`],
    written: [`Fed ${durationText(Math.max(0, data.made + pageAge - health.lastFed))} ago`, `At ${last}. It has no known schedule.`],
  }[health.state];
  // A page that is no longer being replaced must not go on saying that all is well.
  const isOld = health.state === "working" && pageAge > Math.max(3600, 5 * health.usual);
  showTile("feed", isOld ? `Working ${durationText(pageAge)} ago` : headline, detail);
  find("#feed").className = isOld ? "" : health.state;
  showTile("live", numberText(totals.live), `${numberText(totals.added)} added, ${numberText(totals.removed)} removed`);
  showTile("changed", numberText(totals.changed), `in ${fields.length > 100 ? "over 100 fields" : counted(fields.length, "field")}`);

  find("#outages").hidden = health.outageCount === 0;
  find("#outages summary").textContent = `Unobserved for ${durationText(health.unobserved)}, in ${counted(health.outageCount, "gap")} (grey in the charts)` +
    (health.outageCount > health.outages.length ? `; only the longest ${health.outages.length} are shown` : "");
  find("#outages ol").append(...health.outages.map((o) => element("li", `${durationText(o.to - o.from)}: ${minuteText(o.from)} to ${minuteText(o.to)}`)));
  if (data.to - data.from >= 0.001) {
    find("#overview").append(
      chart("Records", "range in each " + spanText(data.count.span), stretchesOf(data.count.times, data.count.points)),
      chart("Changes", "in each " + spanText(data.count.span), stretchesOf(data.activity.times, data.activity.points), (s) => numberText(s.high)),
    );
  }
  find("#left-out").hidden = leftOut.length === 0;
  find("#left-out ul").append(...leftOut.map((text) => element("li", text.replace(/\d{4,}/g, (digits) => numberText(digits)))));
}

// Lists

// pager returns what shows the first of some items in a section, whose button adds more.
function pager(section, list, first, render, status) {
  const more = find(".bar > button", section);
  return (items) => {
    let shown = 0;
    const add = (count) => {
      list.append(...items.slice(shown, shown + count).map(render));
      shown = Math.min(items.length, shown + count);
      more.hidden = shown === items.length;
      find("[role=status]", section).textContent = status(items, shown);
    };
    more.onclick = () => add(100);
    list.replaceChildren();
    add(first);
  };
}

const nameField = (() => {
  const names = Object.entries(records[0]?.value ?? {}).filter(([, v]) => typeof v === "string").map(([name]) => name);
  return names.find((name) => /^(name|title)$/i.test(name)) ?? names.find((name) => /(name|title)$/i.test(name));
})();

const nameOf = (record) => (typeof record.value[nameField] === "string" && record.value[nameField] !== record.id ? record.value[nameField] : "");
const addressOf = (record) => "#id=" + encodeURIComponent(record.id);
const link = (record) => Object.assign(element("a", element("bdi", record.id)), { href: addressOf(record) });
const nameNode = (record) => element("bdi.note", nameOf(record));

// Changes

// eventsOf groups a record's changes by their second, the latest first.
function eventsOf(record) {
  const events = [];
  for (const change of record.log ?? []) {
    const t = Math.floor(data.from) + change[0];
    if (events.at(-1)?.t !== t) events.push({ t, record, changes: [] });
    events.at(-1).changes.push(change);
  }
  return events.reverse();
}

function changeNode([, field, old, current, path]) {
  if (field >= 0) return element("p", element("bdi", path ?? fields[field].name), " ", ...changeNodes(old, current));
  const details = element("details", element("summary", field === added ? element("ins", "added") : element("del", "removed")));
  details.append(element("dl", ...fieldNodes(old)));
  return details;
}

const changeText = ([, field, old, current, path]) =>
  field >= 0 ? `${path ?? fields[field].name} ${valueText(old)} ${valueText(current)}` : `${field === added ? "added" : "removed"} ${Object.values(old).join(" ")}`;

// showLog fills a section with events, and a switch for each kind of change in counts. With none on, it shows all but the clocks.
function showLog(section, events, counts, showsRecord, leftOutOf) {
  const kinds = [...counts].filter(([, count]) => count > 0).sort(([a, m], [b, n]) => (a < 0 || b < 0 ? (a < 0 && b < 0 ? b - a : a - b) : n - m));
  const news = kinds.map(([field]) => field).filter((field) => !fields[field]?.isClock);
  const [usual, ticked] = [new Set(news.length > 0 ? news : counts.keys()), new Set()];
  const chosen = () => (ticked.size > 0 ? ticked : usual);
  const row = (e) => element("li", element("time", timeText(e.t)),
    ...(showsRecord ? [element("div", link(e.record), " ", nameNode(e.record))] : []), element("div", ...e.changes.map(changeNode)));
  const show = pager(section, find(".log", section), showsRecord ? 10 : 20, row, (items, shown) => {
    const changesIn = (some) => some.reduce((sum, e) => sum + e.changes.length, 0);
    const missing = leftOutOf(chosen());
    const status = items.length > 0 ? `${numberText(changesIn(items.slice(0, shown)))} of ${counted(changesIn(items), "change")}.` : events.length > 0 ? "No change matches." : "No changes here.";
    const clocks = kinds.filter(([field]) => !chosen().has(field) && ticked.size === 0).map(([field]) => fields[field].name);
    return status + (missing > 0 ? ` ${numberText(missing)} more were left out of this page.` : "") + (clocks.length > 0 ? ` Tick ${clocks.join(" or ")} to see those times.` : "");
  });
  const search = find("input[type=search]", section);
  const filter = () => {
    const matches = matcher(search?.value ?? "");
    const isWanted = (e, change) => chosen().has(change[1]) && (!matches || matches(`${e.record.id} ${nameOf(e.record)} ${changeText(change)}`.toLowerCase()));
    show(events.map((e) => ({ t: e.t, record: e.record, changes: e.changes.filter((change) => isWanted(e, change)) })).filter((e) => e.changes.length > 0));
  };
  find(".chips", section).replaceChildren(kinds.length > 0 ? element("span.note", "Only:") : "", ...kinds.map(([field, count]) => {
    const box = Object.assign(element("input"), { type: "checkbox", autocomplete: "off" });
    box.onchange = () => {
      if (box.checked) ticked.add(field);
      else ticked.delete(field);
      filter();
    };
    return element("label", box, element("bdi", fields[field]?.name ?? (field === added ? "added" : "removed")), element("span.note", numberText(count)));
  }));
  if (search) search.oninput = filter;
  filter();
}

function tally(changes, counts = new Map()) {
  for (const [, field] of changes ?? []) counts.set(field, (counts.get(field) ?? 0) + 1);
  return counts;
}

function showChanges() {
  const counts = new Map([[added, totals.added], [removed, totals.removed], ...fields.map((field, i) => [i, field.changes])]);
  const kept = records.reduce((sums, record) => tally(record.log, sums), new Map());
  const leftOutOf = (chosen) => [...chosen].reduce((sum, field) => sum + counts.get(field) - (kept.get(field) ?? 0), 0);
  showLog(find("#changes"), records.flatMap(eventsOf).sort((a, b) => b.t - a.t), counts, true, leftOutOf);
}

// Records

const collator = new Intl.Collator("en", { numeric: true });

// columnsOf puts the name first, then the fields that changed most, and last those that are the same in all records.
function columnsOf() {
  const columns = new Map();
  for (const { id, value } of records) {
    for (const [name, v] of Object.entries(value)) {
      const text = valueText(v);
      if (!columns.has(name)) columns.set(name, { name, first: text, count: 0, isNumber: true, isID: true, of: (r) => (Object.hasOwn(r.value, name) ? r.value[name] : undefined) });
      const column = columns.get(name);
      column.count++;
      column.varies ||= text !== column.first;
      column.isID &&= text === id;
      column.isNumber &&= v === null || !Number.isNaN(numberOf(v));
    }
  }
  const changes = new Map(fields.map((field) => [field.name, field.isClock ? 0 : field.changes]));
  const rank = (c) => (c.name === nameField ? Infinity : changes.get(c.name) || (c.varies ? 0 : -1) - (1 - c.count / records.length));
  return [...columns.values()].filter((c) => !c.isID).sort((a, b) => rank(b) - rank(a));
}

function showRecords() {
  const [section, all] = [find("#records"), columnsOf()];
  const columns = [
    { name: "id", of: (r) => r.id, node: (r) => element("span", link(r), r.isGone ? " removed" : "") },
    ...all.slice(0, mostColumns),
  ];
  columns.splice(all[0]?.name === nameField ? 2 : 1, 0, { name: "changes", isNumber: true, isOurs: true, of: (r) => r.changes ?? 0, node: (r) => numberText(r.changes ?? 0) });
  columns.push({ name: "last change", isNumber: true, isOurs: true, of: (r) => r.last, node: (r) => (r.last === undefined ? "" : timeText(r.last)) });
  const cell = (tag, column, content) => element(column.isNumber ? tag + ".number" : tag, content);
  const row = (record) => {
    const cells = columns.map((c) => cell("td", c, c.node?.(record) ?? element("bdi", valueText(c.of(record)).slice(0, 200))));
    return Object.assign(element(record.isGone ? "tr.gone" : "tr", ...cells), { onclick: () => (location.hash = addressOf(record)) });
  };
  const hidden = all.length > mostColumns ? ` It has ${numberText(all.length - mostColumns)} more fields too.` : "";
  const show = pager(section, find("tbody", section), 20, row, (items, shown) =>
    items.length > 0 ? `${numberText(shown)} of ${counted(items.length, "record")}. Choose one to see its timeline.${hidden}` : "No record matches.");

  const [search, sorted] = [find("input", section), [...records]];
  search.oninput = () => {
    const matches = matcher(search.value);
    show(matches ? sorted.filter((r) => matches((r.text ??= [r.id, r.isGone ? "removed" : "", ...Object.values(r.value)].join(" ").toLowerCase()))) : sorted);
  };
  const headers = columns.map((column) => {
    const header = cell("th", column, element("button", element(column.isOurs ? "i" : "bdi", column.name)));
    header.onclick = () => {
      const isFalling = header.hasAttribute("aria-sort") ? header.getAttribute("aria-sort") === "ascending" : column.isNumber;
      for (const other of headers) other.removeAttribute("aria-sort");
      header.setAttribute("aria-sort", isFalling ? "descending" : "ascending");
      const compare = column.isNumber ? (a, b) => numberOf(a) - numberOf(b) : (a, b) => collator.compare(valueText(a), valueText(b));
      const isMissing = (r) => (column.of(r) ?? null) === null;
      sorted.sort((a, b) => isMissing(a) - isMissing(b) || (isFalling ? -1 : 1) * compare(column.of(a), column.of(b)) || 0);
      search.oninput();
    };
    return header;
  });
  find("thead", section).append(element("tr", ...headers));
  search.oninput();
}

// One record. Its id is in the address, so that it can be linked to, and Back closes it.

const dialog = find("#record");
let isOpenedHere = false;

function showAddressedRecord() {
  const record = records.find((r) => addressOf(r) === location.hash.replaceAll("%27", "'"));
  if (!record) return dialog.close();
  find("h2", dialog).replaceChildren(element("bdi", record.id), nameNode(record));
  const charts = (record.charts ?? [])
    .map((c) => [fields[c.field].name, stretchesOf(data.charts.times, c.points)])
    .filter(([, stretches]) => stretches.some((s) => s.high !== stretches[0].low || s.low !== s.high))
    .map(([name, stretches]) => chart(name, "range in each " + spanText(data.charts.span), stretches));
  const kept = record.log?.length ?? 0;
  find("#kept").textContent = kept < record.changes ? `This page has ${numberText(kept)} of its ${counted(record.changes, "change")}: the latest of each field.` : "";
  find(".charts", dialog).replaceChildren(...charts);
  find("summary", dialog).textContent = record.isGone ? "Its values when it was removed" : "Its values at " + minuteText(data.to);
  find("details", dialog).open = kept === 0;
  find("dl", dialog).replaceChildren(...fieldNodes(record.value));
  showLog(find("#timeline"), eventsOf(record), tally(record.log), false, () => 0);
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

function closeRecord(event) {
  event.preventDefault();
  if (isOpenedHere) return history.back();
  history.replaceState(null, "", location.href.split("#")[0]);
  dialog.close();
}

dialog.oncancel = find("#close").onclick = closeRecord;
dialog.onclick = (event) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  if (event.target === dialog && (event.x < left || event.x > right || event.y < top || event.y > bottom)) closeRecord(event);
};
onhashchange = () => {
  isOpenedHere = !dialog.open;
  showAddressedRecord();
};

showSummary();
showChanges();
showRecords();
showAddressedRecord();
