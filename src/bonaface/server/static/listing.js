/** The filters and the page of cases, both as the address says. */
import { byId, element, request } from "./common.js";
import { isShutOut } from "./failure.js";
import { company, counted, fileNames, title, verdict, when } from "./words.js";

const PAGE = 20;
const filters = byId("filters");
let turns = 0, shownTurn = 0;

/** The page that is shown, and the query that it is for. */
export let listed = { cases: [] };

/** The address's options, with the API's defaults spelled out. */
export function selection() {
  const options = Object.fromEntries(new URLSearchParams(location.search));
  options.state ||= options.search ? "all" : "open";
  options.order ||= options.state === "open" ? "oldest" : "newest";
  return options;
}

/** This page's address with other options, and without a case. */
export function addressWith(changes) {
  const options = { ...Object.fromEntries(new URLSearchParams(location.search)), ...changes };
  const query = new URLSearchParams(Object.entries(options).filter(([, value]) => value));
  return query.size ? `queue?${query}` : "queue";
}

/** Call `go(address)` when a filter changes. */
export function whenFiltered(go) {
  function apply({ name, value }) {
    const changes = { [name]: value.trim(), after: null };
    if (name === "search" && changes.search) changes.state = null; // Whoever is looked up may have been decided.
    if (name === "officer" && changes.officer && selection().state === "open") changes.state = "decided";
    go(addressWith(changes));
  }
  filters.addEventListener("change", ({ target }) => apply(target));
  filters.addEventListener("submit", (event) => event.preventDefault());
}

/** Set the filters, and take away a list that is for other ones. */
export function showSelection() {
  const options = selection();
  for (const field of filters.elements) if (field.name) field.value = options[field.name] ?? "";
  if (["finding", "officer", "from", "to"].some((name) => options[name])) filters.querySelector("details").open = true;
  byId("clear").hidden = !location.search;
  if (listed.query !== location.search) show({ cases: [] });
  markCurrent();
}

export async function loadList(signal) {
  const query = location.search, turn = ++turns, { from, to, ...options } = selection();
  const asked = new URLSearchParams({ ...options, limit: PAGE });
  if (filters.elements.from.value) asked.set("since", midnight(from, 0));
  if (filters.elements.to.value) asked.set("until", midnight(to, 1));
  const page = await request(`v1/queue/cases?${asked}`, { signal }).catch((error) => {
    if (isShutOut(error)) show({ cases: [] });
    throw error;
  });
  if (turn < shownTurn || query !== location.search) return; // A later answer has overtaken it.
  shownTurn = turn;
  show({ ...page, query });
}

export function markCurrent() {
  for (const link of byId("cases").querySelectorAll("a")) link.ariaCurrent = link.hash === location.hash;
}

/** The start of a day, or of a later one, where the officer is. */
function midnight(day, later) {
  const time = new Date(`${day}T00:00`);
  time.setDate(time.getDate() + later);
  return time.toISOString();
}

function show(page) {
  if (JSON.stringify(page) === JSON.stringify(listed)) return;
  const { cases, total, earlier, previous, next } = (listed = page);
  const range = cases.length ? `${earlier + 1} to ${earlier + cases.length}` : "No more";
  byId("count").textContent = total === undefined ? "" : `${total > cases.length ? `${range} of ` : ""}${counted(total, "case")}`;
  Object.assign(byId("previous"), { hidden: !earlier, href: addressWith({ after: previous }) });
  Object.assign(byId("next"), { hidden: !next, href: addressWith({ after: next }) });
  const focused = byId("cases").querySelector(":focus")?.hash;
  byId("cases").replaceChildren(...cases.map(entry));
  if (focused) byId("cases").querySelector(`[href="${focused}"]`)?.focus({ preventScroll: true });
  markCurrent();
}

function entry(item) {
  const gist = item.decisions.length ? `Decided. ${verdict(item.decisions.at(-1))}` : item.result.reasons?.[0];
  const lines = [item.reference && fileNames(item), gist, when(item.received_at), `Case ${item.id}`].filter(Boolean);
  const link = element("a", { href: `#${item.id}` }, element("strong", {}, title(item)), lines.map((line) => element("span", {}, line)));
  if (company(item)) link.append(element("span", { className: "company" }, company(item)));
  return element("li", {}, link);
}
