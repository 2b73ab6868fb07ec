import { byId, element, request, say } from "./common.js";
import { resultView } from "./result.js";

const PAGE = 20;
const KINDS = { morph: "a morph", presentation: "a print, screen or mask", impostor: "another person" };
const ORIGINALS = { photo: "Original photo", live: "Original capture", recording: "Recording" };
const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const title = (item) => item.reference || Object.values(item.uploads).filter(Boolean).join(" and ") || item.id;
const verdict = ({ label, kind }) => (label === "attack" ? `Attack${kind ? `: ${KINDS[kind]}` : ""}` : "Genuine");
let offset = 0, shown, playing;

async function list() {
  const { total, cases } = await request(`v1/queue/cases?state=${byId("state").value}&offset=${offset}&limit=${PAGE}`);
  if (offset && !cases.length) return turnTo(0);
  byId("count").textContent = total === 1 ? "1 case" : `${total} cases`;
  byId("previous").hidden = !offset;
  byId("next").hidden = offset + PAGE >= total;
  byId("cases").replaceChildren(...cases.map(entry));
  return cases;
}

function entry(item) {
  const gist = item.decisions.length ? verdict(item.decisions.at(-1)) : item.result.reasons?.[0];
  const button = element("button", { type: "button", value: item.id, onclick: () => open(item.id).catch(say) });
  button.append(element("strong", {}, title(item)), element("span", {}, gist), element("span", {}, when(item.received_at)));
  return element("li", {}, button);
}

function turnTo(start) {
  offset = start;
  return list();
}

async function open(id) {
  await show(await request(`v1/queue/cases/${id}`));
  say();
  byId("heading").focus();
}

async function show(item) {
  shown = item;
  byId("case").hidden = true; // The form must never stand under another case's pictures.
  for (const button of byId("cases").querySelectorAll("button")) button.ariaCurrent = button.value === item?.id;
  if (!item) return;
  const explanation = await request(`v1/queue/cases/${item.id}/explanation`);
  if (shown !== item) return;
  byId("case").hidden = false;
  const originals = Object.keys(item.uploads).flatMap((field) => [
    " · ",
    element("a", { href: `v1/queue/cases/${item.id}/uploads/${field}` }, ORIGINALS[field]),
  ]);
  byId("heading").textContent = title(item);
  byId("about").replaceChildren(`Received ${when(item.received_at)}, kept until ${when(item.kept_until)}`, ...originals);
  byId("result").replaceChildren(resultView(item.result, explanation, { brief: true }));
  const uploads = byId("result").querySelector(".uploads");
  if (uploads && item.uploads.recording) {
    play(item, "recording", uploads.querySelector(".pictures").appendChild(element("figure"))).catch(say);
    uploads.open = true;
  } else if (explanation.pictures.first_frame) {
    play(item, "live", uploads.querySelector("figure:last-child"), explanation.pictures.first_frame).catch(say);
    uploads.open = true;
  }
  byId("history").replaceChildren(...item.decisions.map(historyEntry));

  const form = byId("ruling"), officer = byId("officer").value;
  form.reset();
  byId("officer").value = officer;
  const applies = { bona_fide: true, morph: "photo" in item.uploads, presentation: "live" in item.uploads, impostor: !!item.result.match };
  for (const radio of form.elements.choice) radio.parentElement.hidden = radio.disabled = !applies[radio.value];
  form.querySelector("button").textContent = item.decisions.length ? "Correct the decision" : "Record the decision";
}

/** Put the video in place of its first frame, if this browser can show it. Fetched whole, it can be wound. */
async function play({ id }, field, still, poster = "") {
  const content = await (await fetch(`v1/queue/cases/${id}/uploads/${field}`)).blob();
  if (!still.isConnected) return;
  URL.revokeObjectURL(playing);
  playing = URL.createObjectURL(content);
  const video = element("video", { src: playing, poster, controls: true, muted: true, ariaLabel: "The live capture" });
  // With a codec that it lacks, a browser may offer the sound alone.
  video.onloadedmetadata = () => video.videoWidth && still.replaceChildren(element("figcaption", {}, "Video"), video);
}

function historyEntry(decision) {
  const by = ` by ${decision.officer || "an unnamed officer"}, ${when(decision.decided_at)}`;
  return element("li", {}, element("strong", {}, verdict(decision)), by, decision.note && element("p", {}, decision.note));
}

async function decide(form) {
  const { choice, note, officer } = Object.fromEntries(new FormData(form));
  const what = choice === "bona_fide" ? { label: choice } : { label: "attack", kind: choice };
  const body = JSON.stringify({ ...what, note, officer, replaces: shown.decisions.at(-1)?.number });
  const { id } = shown, recorded = `Recorded for ${title(shown)}: ${verdict(what)}.`;
  await request(`v1/queue/cases/${id}/decisions`, { method: "POST", body, headers: { "Content-Type": "application/json" } });
  const cases = await list();
  await show(cases.find((item) => item.id === id) ?? cases[0]);
  say(recorded);
  (shown ? byId("heading") : byId("state")).focus();
}

async function showFirst(start) {
  await show((await turnTo(start))[0]);
  say(shown ? "" : "There are no such cases.");
}

if (byId("cases")) {
  byId("state").onchange = () => showFirst(0).catch(say);
  byId("previous").onclick = () => showFirst(offset - PAGE).catch(say);
  byId("next").onclick = () => showFirst(offset + PAGE).catch(say);
  byId("ruling").onsubmit = async (event) => {
    event.preventDefault();
    const button = event.target.querySelector("button");
    button.disabled = true;
    await decide(event.target).catch((error) => {
      say(error);
      byId("status").scrollIntoView();
    });
    button.disabled = false;
  };
  const linked = location.hash.match(/^#(\w+)$/)?.[1];
  (linked ? list().then(() => open(linked)) : showFirst(0)).catch(say);
}
