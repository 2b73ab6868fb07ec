/** The desk. The address holds the filters, the page and the case: whatever changes them changes it first. */
import { closeCase, eraseCase, openCase, refreshCase, shown } from "./case.js";
import { byId, element, say } from "./common.js";
import { fail } from "./failure.js";
import { addressWith, listed, loadList, markCurrent, selection, showSelection, whenFiltered } from "./listing.js";
import { watch } from "./result.js";
import { whenDecided } from "./ruling.js";
import { loadSummary } from "./summary.js";
import { title, verdict } from "./words.js";

const wanted = () => location.hash.slice(1);
let visit;
/** The open case and those above it, when it was last in the list. They mark the place once it has left. */
let passed = [];

/** Show what the address says. `focus` also brings the reader there. */
async function follow({ focus = true } = {}) {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  closeCase(); // At once: the form must never stand under another case's address.
  passed = [];
  say();
  showSelection();
  document.body.classList.toggle("has-case", !!wanted());
  try {
    await Promise.all([loadList(signal), wanted() && openCase(wanted(), signal)]);
    signal.throwIfAborted();
    // Where the list and the case stand side by side, there is always a case.
    if (!wanted() && listed.cases.length && byId("desk").clientWidth > 2 * byId("list").clientWidth) {
      history.replaceState(null, "", `#${listed.cases[0].id}`);
      document.body.classList.add("has-case");
      markCurrent();
      await openCase(wanted(), signal);
    }
    notePlace();
    const current = byId("cases").querySelector('[aria-current="true"]');
    if (current) byId("cases").scrollTop = current.offsetTop - byId("cases").clientHeight / 3;
    if (!focus) return;
    byId(shown ? "heading" : "count").focus({ preventScroll: true });
    byId("desk").scrollIntoView();
  } catch (error) {
    if (!signal.aborted) fail(error, error.status === 404 ? null : follow);
  }
}

function go(address, options) {
  if (new URL(address, location).href !== location.href) history.pushState(null, "", address);
  follow(options);
}

function notePlace() {
  const ids = listed.cases.map(({ id }) => id);
  if (ids.includes(wanted())) passed = ids.slice(0, ids.indexOf(wanted()) + 1);
}

/** The address of what follows the open case, if anything does. */
function onward() {
  const next = listed.cases[listed.cases.findLastIndex(({ id }) => passed.includes(id)) + 1];
  return next ? `#${next.id}` : listed.next && addressWith({ after: listed.next });
}

function backward() {
  const before = listed.cases.findLast(({ id }) => id !== wanted() && passed.includes(id));
  return before ? `#${before.id}` : listed.earlier && addressWith({ after: listed.previous });
}

/** Go on to the next waiting case. One that was looked up, or reached by its link, stays. */
async function goOnFrom(item) {
  const address = location.href;
  try {
    await loadList();
  } catch (error) {
    error.message = `The list could not be loaded. ${error.message}`;
    return fail(error, () => goOnFrom(item));
  }
  say();
  if (location.href !== address || !passed.includes(item.id) || wanted() !== item.id || selection().state !== "open") return;
  go(onward() || backward() || addressWith({}));
}

whenDecided((item, decision) => {
  const link = element("a", { href: `#${item.id}` }, title(item));
  byId("saved").replaceChildren("Recorded for ", link, `. ${verdict(decision)}.`);
  loadSummary();
  goOnFrom(item);
}, fail);

/** Drop what is said of the last decision when the officer goes elsewhere: it may outlast its case. */
function leave(address, options) {
  byId("saved").replaceChildren();
  if (address) go(address, options);
}

function toggleHeatMaps() {
  const sliders = [...byId("result").querySelectorAll('.slider [max="100"]')], value = sliders[0]?.valueAsNumber ? 0 : 70;
  for (const slider of sliders) Object.assign(slider, { value }).dispatchEvent(new Event("input"));
}

const KEYS = {
  j: () => leave(onward()),
  k: () => leave(backward()),
  f: () => byId("result").querySelector(".flicker:not([hidden])")?.click(),
  h: toggleHeatMaps,
};

addEventListener("keydown", (event) => {
  const { target, repeat, ctrlKey, metaKey, altKey } = event, key = event.key?.toLowerCase();
  const isTyping = target.matches("textarea, select, input:not([type=radio], [type=range], [type=checkbox])");
  if (isTyping || repeat || ctrlKey || metaKey || altKey || !byId("keys").checked) return;
  const field = [...byId("ruling").elements].find((each) => each.getAttribute("aria-keyshortcuts")?.toLowerCase() === key);
  if (field?.offsetParent) {
    field.focus();
    field.click();
  } else if (Object.hasOwn(KEYS, key)) KEYS[key]();
  else return;
  event.preventDefault();
});
byId("keys").checked = !localStorage.getItem("keys off");
byId("keys").onchange = ({ target }) => localStorage.setItem("keys off", target.checked ? "" : "yes");

whenFiltered((address) => leave(address, { focus: false }));
for (const id of ["previous", "next", "clear", "back"]) {
  byId(id).addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    leave(id === "back" ? addressWith({}) : event.currentTarget.href, { focus: id !== "clear" });
  });
}
byId("print").addEventListener("click", () => print());
byId("erase")?.addEventListener("click", async () => {
  const item = shown;
  try {
    if (!(await eraseCase())) return;
  } catch (error) {
    return fail(error);
  }
  byId("saved").replaceChildren(`Case ${item.id} has been erased. The audit trail says by whom.`);
  loadSummary();
  loadList().catch(fail);
});

watch(async () => {
  // The list keeps still under the pointer, unless it names a case that has gone.
  const isGone = await refreshCase().catch((error) => (fail(error), true));
  if (isGone || !byId("cases").matches(":hover")) loadList().then(notePlace, () => {});
});
addEventListener("popstate", () => {
  leave();
  follow();
});
addEventListener("pagehide", closeCase);
addEventListener("pageshow", ({ persisted }) => persisted && follow({ focus: false }));
follow({ focus: false });
loadSummary();
