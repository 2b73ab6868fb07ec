import { Camera, reduced } from "./capture.js";
import { byId, request } from "./common.js";

const FRAME_INTERVAL_MS = { least: 100, most: 250 };
const FRAMES_PER_REQUEST = 3, MOST_FRAMES_WAITING = 9, SHOTS_KEPT = 16;
const MOST_IDLE_LOOKS = 60;
const RETRY_FOR_MS = 20_000;
const ENDS = ["done", "unfinished", "expired"];

const { verification, frameOrigins } = document.querySelector("main").dataset;
const camera = new Camera(document.querySelector("video"));
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const text = (name) => byId("texts").content.querySelector(`[data-text="${name}"]`)?.textContent;
let shown; // The step on screen.
let wish; // What the person has pressed while the camera's loop runs.

function tell(name) {
  if (byId("message").textContent !== (text(name) ?? "")) byId("message").textContent = text(name) ?? "";
  byId("stage").dataset.cue = name ?? "";
}

function show(step, message) {
  shown = step;
  if (ENDS.includes(step) || ["document", "offline"].includes(step)) camera.turnOff();
  for (const section of document.querySelectorAll("[data-step]")) section.hidden = section.dataset.step !== step;
  byId("stage").hidden = byId("start").hidden = !camera.isOn;
  byId("turn-on").hidden = camera.isOn;
  byId("officer").hidden = !["document", "camera"].includes(step);
  tell(message);
}

/** Every call can be repeated without harm, so a lost answer or a replica that dies costs only time. */
async function call(path, body) {
  const giveUpAt = performance.now() + RETRY_FOR_MS;
  for (;;) {
    try {
      return await request(`${location.pathname}/${path}`, { method: "POST", body }, 0);
    } catch (error) {
      if ([404, 410, 429].includes(error.status)) return { step: "expired" };
      const passing = !error.status || error.status >= 500 || [408, 409].includes(error.status);
      if (!passing || performance.now() > giveUpAt) throw error;
      await pause(300);
    }
  }
}

function form(...parts) {
  const body = new FormData();
  for (const part of parts) body.append(...part);
  return body;
}

/** Do what the service says, until it needs the person. */
async function proceed(answer) {
  while (answer.step === "prompt" || answer.step === "checking" || (answer.step === "camera" && camera.isOn)) {
    if (answer.step === "prompt") answer = await followPrompts(answer);
    else if (answer.step === "camera") answer = await advise(answer);
    else answer = (show("checking", "checking"), await call("resume"));
  }
  if (answer.step === "camera") showCamera(answer);
  else if (answer.step === "document") show("document", answer.advice && (text(`document_${answer.advice}`) ? `document_${answer.advice}` : "document"));
  else finish(answer.step);
}

function showCamera({ advice, tries_left: left }) {
  show("camera", advice);
  byId("tries").hidden = !["missed", "unclear"].includes(advice);
  byId("tries").querySelector("span").textContent = left;
}

/** Advise on the picture until the person has pressed Start and it will do. */
async function advise(answer) {
  showCamera(answer);
  byId("start").focus({ preventScroll: true });
  wish = null;
  // Why a try failed stays on screen until the person starts again.
  let idleLooks = answer.advice ? 0 : MOST_IDLE_LOOKS, startLooks = MOST_IDLE_LOOKS;
  while (answer.step === "camera" && camera.isOn) {
    byId("start").disabled = wish === "start";
    if (wish === "officer") return refer();
    const start = wish === "start", began = performance.now();
    if (shown === "camera" && !document.hidden && (start ? startLooks-- : idleLooks--) > 0) {
      answer = await call(`look?start=${start}`, form(["still", camera.still()]));
      if (shown === "camera" && answer.step === "camera") tell(answer.advice ?? (idleLooks ? "ready" : "paused"));
    } else if (start) [wish, startLooks] = [null, MOST_IDLE_LOOKS];
    const asked = wish;
    while (answer.step === "camera" && wish === asked && (start || !wish) && performance.now() < began + 700) await pause(40);
  }
  byId("start").disabled = false;
  return answer;
}

/** Send frames as they are taken, and as many as the link carries, so that nothing is left to upload at the end. */
async function followPrompts(answer) {
  const began = performance.now(), waiting = [], path = `frames?try_number=${answer.try_number}`;
  const shots = new Map(); // The service may ask for a recent one as a still.
  let interval = 1.5 * FRAME_INTERVAL_MS.least, number, timer;
  (function takeFrames() {
    timer = setTimeout(takeFrames, interval);
    if (!camera.isOn || waiting.length >= MOST_FRAMES_WAITING) return;
    const [ms, shot] = [Math.ceil(performance.now() - began), camera.shot()];
    waiting.push(["frame", camera.frame(shot), ms]);
    if (shots.set(ms, shot).size <= SHOTS_KEPT) return;
    const [[oldest, canvas]] = shots;
    canvas.width = 0; // Safari is slow to free a canvas, and has little memory for them.
    shots.delete(oldest);
  })();
  try {
    while (answer.step === "prompt" && camera.isOn) {
      if (answer.prompt_number !== number) showPrompt(answer);
      number = answer.prompt_number;
      const wanted = shots.get(answer.still_at_ms);
      const still = wanted ? [["still", camera.still(wanted), answer.still_at_ms]] : [];
      while (camera.isOn && waiting.length < FRAMES_PER_REQUEST) await pause(15);
      const sent = waiting.splice(0), sentAt = performance.now();
      answer = await call(path, form(...sent, ...still));
      // Frames that pile up delay the next prompt, so take no more than a request's worth while one is under way.
      const carried = (performance.now() - sentAt) / FRAMES_PER_REQUEST;
      interval = Math.min(Math.max(carried, FRAME_INTERVAL_MS.least), FRAME_INTERVAL_MS.most);
    }
  } finally {
    clearTimeout(timer);
  }
  return answer.step === "prompt" ? { step: "checking" } : answer;
}

function showPrompt({ prompt, prompt_number: number, prompts }) {
  show("prompt", prompt);
  // The same move may be asked for twice in a row, so each prompt has its number and arrives with a flash.
  byId("message").textContent = `${number}/${prompts} · ${text(prompt)}`;
  byId("message").animate({ opacity: [0, 1] }, 250);
  Object.assign(document.querySelector("progress"), { max: prompts, value: number - 1 });
  navigator.vibrate?.(40);
}

function refer() {
  const still = camera.isOn ? [["still", camera.still()]] : [];
  show("checking", "checking");
  return call("officer", form(...still));
}

/** The operator's page learns only that this one is finished. The outcome goes to the back end. */
function finish(step) {
  show(step);
  document.querySelector(`[data-step="${step}"] h2`).focus();
  if (parent !== window) {
    const news = { type: "bonaface.finished", verification };
    for (const origin of frameOrigins.split(" ").filter(Boolean)) parent.postMessage(news, origin);
  } else if (byId("return")) {
    byId("return").hidden = false;
    if (step === "done") setTimeout(() => location.replace(byId("return").href), 1500);
  }
}

async function turnOn() {
  byId("turn-on").hidden = true;
  try {
    await camera.turnOn();
  } catch (error) {
    camera.turnOff();
    return show("camera", error.name === "NotAllowedError" ? "no_permission" : "no_camera");
  }
  await proceed({ step: "camera" });
}

async function sendDocument({ target }) {
  const [file] = target.files;
  if (!file) return;
  show("checking", "checking");
  const body = form(["photo", await reduced(file)]);
  target.value = "";
  const refused = (error) => (error.status < 500 ? { step: "document", advice: "unreadable" } : Promise.reject(error));
  await proceed(await call("document", body).catch(refused));
}

const guarded = (action) => (event) => action(event).catch(() => show("offline", "offline"));
const resume = guarded(async () => (show("checking", "checking"), proceed(await call("resume"))));
let beforeOfficer;

byId("choose").onclick = () => byId("document").click();
byId("document").onchange = guarded(sendDocument);
byId("turn-on").onclick = guarded(turnOn);
byId("start").onclick = () => (wish = "start");
byId("officer").onclick = () => {
  [beforeOfficer, wish] = [shown, null];
  show("officer");
  byId("refer").focus();
};
byId("back").onclick = () => show(beforeOfficer);
byId("refer").onclick = guarded(async () => (camera.isOn ? (wish = "officer") : proceed(await refer())));
byId("retry").onclick = resume;
resume();
