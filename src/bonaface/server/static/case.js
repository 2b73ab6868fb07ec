/** The one case that is open at the desk. */
import { byId, element, request } from "./common.js";
import { isShutOut } from "./failure.js";
import { resultView } from "./result.js";
import { forgetDraft, noteChanges, prepareRuling } from "./ruling.js";
import { company, title, when } from "./words.js";

const ORIGINALS = { photo: "Photo", live: "Capture", previous: "Previous photo", recording: "Recording" };
const pathOf = (id) => `v1/queue/cases/${id}`;
let playing;

export let shown;

/** Take every trace of the case off the page. */
export function closeCase() {
  if (shown) tellColleagues("DELETE");
  shown = undefined;
  byId("case").hidden = true;
  for (const id of ["heading", "about", "company", "result"]) byId(id).replaceChildren();
  prepareRuling();
  URL.revokeObjectURL(playing);
}

/** Show a case. One whose pictures cannot be had is named, so that it can be erased, but gets no form. */
export async function openCase(id, signal) {
  if (!/^\w+$/.test(id)) throw Object.assign(new Error("This address names no case."), { status: 404 });
  const [item, explanation] = await Promise.all([
    request(pathOf(id), { signal }).catch((error) => gone(id, error)),
    request(`${pathOf(id)}/explanation`, { signal }).catch((error) => error),
  ]);
  signal.throwIfAborted();
  shown = item;
  byId("case").hidden = false;
  byId("heading").textContent = title(item);
  byId("about").replaceChildren(...facts(item, explanation.profile));
  byId("company").textContent = company(item);
  if (explanation instanceof Error) throw explanation;
  byId("result").replaceChildren(resultView(explanation, { brief: true }));
  prepareRuling(item);
  offerVideo(item, explanation.pictures);
  tellColleagues("PUT");
}

/** Show what colleagues have done meanwhile. Closes the case, and throws, if it may no longer be shown. */
export async function refreshCase() {
  const item = shown;
  if (!item) return;
  tellColleagues("PUT");
  const fresh = await request(pathOf(item.id)).catch((error) => error);
  if (shown !== item) return;
  if (isShutOut(fresh) || fresh.status === 404) {
    closeCase();
    gone(item.id, fresh);
  }
  if (fresh instanceof Error) return;
  if (byId("company").textContent !== company(fresh)) byId("company").textContent = company(fresh);
  noteChanges(fresh);
}

/** Erase the open case, if the officer confirms it. Says whether they did. */
export async function eraseCase() {
  const item = shown;
  if (!confirm(`Erase ${title(item)} (case ${item.id}) with its pictures and notes? This cannot be undone.`)) return false;
  await request(pathOf(item.id), { method: "DELETE" });
  forgetDraft(item.id);
  if (shown === item) closeCase();
  return true;
}

function gone(id, error) {
  if (error.status === 404) {
    forgetDraft(id);
    error.message = `There is no case ${id}. It may have been erased, or its retention period has ended.`;
  }
  throw error;
}

/** Only a courtesy, so its failure holds nobody up. */
function tellColleagues(method) {
  fetch(`${pathOf(shown.id)}/viewers`, { method, keepalive: true }).catch(() => {});
}

function facts(item, profile) {
  const originals = Object.entries(item.uploads).map(([field, name]) => [
    ORIGINALS[field],
    element("a", { href: `${pathOf(item.id)}/uploads/${field}`, download: "" }, name || "download"),
  ]);
  const claim = item.result.subject ? [["Subject", item.result.subject]] : [];
  const times = [["Received", when(item.received_at)], ["Kept until", when(item.kept_until)]];
  return [["Case", item.id], ...claim, ...originals, ...times, ["Profile", profile ?? "not recorded"]].map(([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, value)),
  );
}

function offerVideo(item, { first_frame: firstFrame }) {
  const uploads = byId("result").querySelector(".uploads");
  if (!uploads || !(item.uploads.recording || firstFrame)) return;
  uploads.open = true;
  if (item.uploads.recording) play(item, "recording", uploads.querySelector(".pictures").appendChild(element("figure")));
  else play(item, "live", uploads.querySelector("figure:has([data-picture=first_frame])"), firstFrame);
}

/** Put the video in place of its first frame, if this browser can show it. Fetched whole, it can be wound. */
async function play({ id }, field, still, poster = "") {
  const content = await fetch(`${pathOf(id)}/uploads/${field}`).then((answer) => answer.blob()).catch(() => null);
  if (!still.isConnected) return;
  const unplayable = () => still.append(element("p", { className: "muted" }, "The video cannot be played here. Download it by its name, above."));
  if (!content) return unplayable();
  playing = URL.createObjectURL(content);
  const video = element("video", { src: playing, poster, controls: true, muted: true, ariaLabel: "The live capture", onerror: unplayable });
  // With a codec that it lacks, a browser may offer the sound alone.
  video.onloadedmetadata = () => (video.videoWidth ? still.replaceChildren(element("figcaption", {}, "Video"), video) : unplayable());
}
