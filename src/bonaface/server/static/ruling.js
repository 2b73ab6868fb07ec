/** The decisions on the open case, and the form that adds one. */
import { byId, element, request } from "./common.js";
import { isShutOut } from "./failure.js";
import { decider, verdict, when } from "./words.js";

const form = byId("ruling"), { account } = byId("desk").dataset;
/** The case that the form is about, with the decisions that the officer has been shown. */
let item;
let saving = false;

// Drafts last as long as the tab, and nobody else who signs in there gets them.
const draftKey = (id) => `draft ${account} ${id}`;
export const forgetDraft = (id) => sessionStorage.removeItem(draftKey(id));

/** Fill the form for a case, or empty it for none. */
export function prepareRuling(opened) {
  item = opened;
  form.reset();
  notify();
  byId("decision").hidden = !item;
  byId("history").replaceChildren();
  if (!item) return;
  const applies = { morph: "photo" in item.uploads, presentation: "live" in item.uploads };
  for (const radio of form.elements.choice) radio.parentElement.hidden = radio.disabled = applies[radio.value] === false;
  const { choice = "", note = "" } = JSON.parse(sessionStorage.getItem(draftKey(item.id))) ?? {};
  form.elements.choice.value = choice;
  form.elements.note.value = note;
  form.elements.officer.value ||= sessionStorage.getItem("officer") ?? "";
  showDecisions();
}

/** Take in the case as it is now. A colleague's decision closes the form, so that nobody overrules it unseen. */
export function noteChanges(fresh, lead = "") {
  if (saving || fresh.id !== item?.id || fresh.decisions.length <= item.decisions.length) return;
  item = fresh;
  showDecisions();
  const latest = item.decisions.at(-1);
  notify(`${lead}This case has just been decided by ${decider(latest)}. ${verdict(latest)}.`);
}

function showDecisions() {
  const latest = item.decisions.at(-1), hadFocus = form.contains(document.activeElement);
  byId("history").replaceChildren(...item.decisions.map(historyEntry));
  form.hidden = !!latest;
  byId("correct").hidden = !latest;
  byId("record").textContent = latest ? "Record the correction" : "Record the decision";
  if (!latest) return;
  if (hadFocus) byId("history").focus();
  const header = byId("result").querySelector(".outcome");
  header.className = "outcome decided";
  header.querySelector("h2").textContent = `Decided. ${verdict(latest)}`;
  header.querySelector("p").textContent = `By ${decider(latest)}, ${when(latest.decided_at)}. It had been sent to review for this:`;
}

function historyEntry(decision) {
  const by = ` by ${decider(decision)}, ${when(decision.decided_at)}`;
  return element("li", {}, element("strong", {}, verdict(decision)), by, decision.note && element("p", {}, decision.note));
}

function notify(text = "") {
  byId("notice").textContent = text;
  if (text) byId("notice").scrollIntoView({ block: "nearest" });
}

/** Record what the form says. Returns the case and the decision, or nothing if that was not recorded. */
async function record() {
  const { choice, note, officer } = Object.fromEntries(new FormData(form)), decided = item;
  const [label, kind] = choice === "bona_fide" ? [choice, null] : ["attack", choice];
  const ruling = { label, kind, note, officer: officer.trim(), replaces: item.decisions.at(-1)?.number ?? null };
  const path = `v1/queue/cases/${item.id}`, headers = { "Content-Type": "application/json" };
  let decision, fresh, failure;
  saving = true;
  notify();
  try {
    decision = await request(`${path}/decisions`, { method: "POST", body: JSON.stringify(ruling), headers });
  } catch (error) {
    // It may have been saved although the answer was lost, or a colleague may have been first.
    failure = error;
    fresh = await request(path).catch(() => null);
    decision = fresh?.decisions.find((each) => Object.keys(ruling).every((name) => each[name] === ruling[name]));
  }
  saving = false;
  const isOpen = item?.id === decided.id;
  if (decision) {
    forgetDraft(decided.id);
    if (isOpen) prepareRuling({ ...decided, decisions: [...decided.decisions, decision] });
    return { decided, decision };
  }
  const lead = failure.status || fresh ? "Your decision was not recorded. " : "Your decision may not have been recorded. ";
  const cause = failure.status === 409 ? "A colleague was first." : failure.message;
  if (isOpen) notify(lead + cause);
  if (!isOpen || isShutOut(failure)) throw Object.assign(failure, { message: `Case ${decided.id}: ${lead}${cause}` });
  if (fresh) noteChanges(fresh, lead);
}

/** Call `onRecorded(item, decision)` after each decision, and `onFailure` for a failure that the form cannot show. */
export function whenDecided(onRecorded, onFailure) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (saving || form.hidden || !item) return;
    const recorded = await record().catch(onFailure);
    if (recorded) onRecorded(recorded.decided, recorded.decision);
  });
}

form.addEventListener("input", () => {
  const { choice, note, officer } = Object.fromEntries(new FormData(form));
  sessionStorage.setItem(draftKey(item.id), JSON.stringify({ choice, note }));
  sessionStorage.setItem("officer", officer);
});
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
byId("correct").addEventListener("click", () => {
  [form.hidden, byId("correct").hidden] = [false, true];
  notify();
  (form.querySelector(":checked") ?? form.querySelector("input")).focus();
});
document.querySelector(".account")?.addEventListener("submit", () => sessionStorage.clear());
