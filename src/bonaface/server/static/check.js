import { byId, request, say } from "./common.js";
import { fail } from "./failure.js";
import { showResult } from "./result.js";

const TITLES = { photo: "Document photo", live: "Live capture" };
const ONE_VISIT_MS = 5 * 60_000;
const form = byId("uploads"), limitMb = Number(form.dataset.limitMb);
/** The present applicant's files, by field. */
let held = {};
let running;

/** Take the answer away, since it must never stand beside other files than those that it is about. */
function changed() {
  running?.abort();
  byId("result").replaceChildren();
  byId("aside").hidden = true;
  byId("next").hidden = !held.photo && !held.live;
  for (const field in TITLES) {
    const chosen = byId(field).closest(".drop").querySelector(".chosen");
    chosen.hidden = !held[field];
    chosen.querySelector("span").textContent = held[field]?.name ?? "";
  }
  say();
}

function startClean() {
  held = {};
  changed();
}

/** Copy a file now: by the time that its partner comes, a scanner may have put the next person in its place. */
function hold(file) {
  const content = file.size > limitMb * 2 ** 20 ? null : file.arrayBuffer().catch(() => null);
  return { name: file.name, size: file.size, content, since: Date.now() };
}

function take(field, file) {
  const otherField = field === "photo" ? "live" : "photo", other = held[otherField];
  const isEarlier = other && (other.paired || Date.now() - other.since > ONE_VISIT_MS);
  if (isEarlier) held = {};
  held[field] = hold(file);
  check();
  if (!isEarlier) return;
  byId("aside").hidden = false;
  byId("aside").querySelector("span").textContent =
    `The ${TITLES[otherField].toLowerCase()} ${other.name} was taken away, as it may be of the applicant before.`;
  byId("aside").querySelector("button").onclick = () => {
    held[otherField] = other;
    check();
    byId("next").focus();
  };
}

async function check() {
  changed();
  const { signal } = (running = new AbortController());
  const files = Object.keys(TITLES).filter((field) => held[field]).map((field) => [field, held[field]]);
  const names = files.map(([, { name }]) => name).join(" and "), body = new FormData();
  for (const [, file] of files) file.paired ||= files.length > 1;
  for (const [field, { name, size, content }] of files) {
    const bytes = await content;
    if (signal.aborted) return;
    if (!bytes) return refuse(field, name, size);
    body.append(field, new Blob([bytes]), name);
  }
  if (!held.photo) return say(held.live ? "Add the document photo." : "");
  say("Checking…");
  try {
    const result = await request("v1/check?explain=true", { method: "POST", body, signal });
    if (!signal.aborted) showResult(result, names, startClean);
  } catch (error) {
    if (signal.aborted) return;
    error.message = naming(files, error.message) ?? `${names}: ${error.message}`;
    fail(error, [413, 422].includes(error.status) ? null : check);
  }
}

function refuse(field, name, size) {
  delete held[field];
  changed();
  const cause = size > limitMb * 2 ** 20
    ? `It is larger than the limit of ${limitMb} MB.`
    : "It cannot be read. It may be a folder, or have been moved or changed.";
  fail(new Error(`${TITLES[field]} ${name}: ${cause}`), () => byId(field).click());
}

/** Add the file's name where a message starts with one of two titles. */
function naming(files, message) {
  const [field, file] = files.find(([each]) => message.startsWith(`${TITLES[each]}: `)) ?? [];
  return file && `${TITLES[field]} ${file.name}${message.slice(TITLES[field].length)}`;
}

for (const zone of form.querySelectorAll(".drop")) {
  const input = zone.querySelector("input");
  input.addEventListener("change", () => {
    if (input.files.length) take(input.name, input.files[0]);
    input.value = ""; // Otherwise the same name, chosen again, would not count as a change.
  });
  zone.addEventListener("dragover", () => zone.classList.add("over"));
  for (const type of ["dragleave", "drop"]) zone.addEventListener(type, () => zone.classList.remove("over"));
  zone.querySelector("button").addEventListener("click", () => {
    delete held[input.name];
    input.focus();
    check();
  });
}
// Wherever a drop lands, the officer takes what is shown next for its answer.
addEventListener("drop", (event) => {
  event.preventDefault();
  const { files } = event.dataTransfer, field = event.target.closest?.(".drop")?.querySelector("input").name;
  if (field && files.length === 1) return take(field, files[0]);
  startClean();
  fail(new Error("Nothing was checked. Drop one file at a time, inside its box."));
});
for (const type of ["dragover", "dragstart"]) addEventListener(type, (event) => event.preventDefault());
byId("next").addEventListener("click", () => {
  startClean();
  byId("photo").focus();
});
