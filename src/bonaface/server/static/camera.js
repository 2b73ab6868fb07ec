import { byId, request, say } from "./common.js";
import { fail } from "./failure.js";
import { showResult } from "./result.js";

const [start, preview, progress] = ["start", "preview", "progress"].map(byId);
const stage = preview.parentElement;
// MP4 comes first, since iOS 18.4 and 18.5 record WebM turned on its side.
const FORMATS = ["video/mp4", "video/webm;codecs=vp8", "video/webm"];
const CAMERA_FAULTS = {
  NotAllowedError: "This page may not use the camera. Allow it in the browser's settings and try again.",
  NotFoundError: "No camera was found.",
  NotReadableError: "The camera is in use by another program.",
};

function prompt(text, action = "") {
  if (byId("prompt").textContent !== text) byId("prompt").textContent = text;
  stage.dataset.action = action;
}

async function turnOn() {
  if (!navigator.mediaDevices) throw new Error("Browsers allow the camera only over HTTPS or on localhost.");
  const video = { facingMode: "user", width: { ideal: 640 }, height: { ideal: 480 }, frameRate: { ideal: 30 } };
  preview.srcObject = await navigator.mediaDevices.getUserMedia({ video }).catch((error) => {
    throw new Error(CAMERA_FAULTS[error.name] ?? `The camera cannot be started: ${error.message}`);
  });
  stage.hidden = false;
  await preview.play();
  prompt("Put your face in the oval, then start.");
  start.textContent = "Start the check";
}

function turnOff() {
  preview.srcObject?.getTracks().forEach((track) => track.stop());
  preview.srcObject = null;
  stage.hidden = progress.hidden = true;
  prompt("");
  start.textContent = "Start a new check";
}

/** Record the camera's own stream. Only the preview is mirrored, so the video has true left and right. */
function record({ prompts, duration_s: duration }) {
  const mimeType = FORMATS.find((format) => MediaRecorder.isTypeSupported(format));
  const recorder = new MediaRecorder(preview.srcObject, { mimeType, videoBitsPerSecond: 3_000_000 });
  const chunks = [];
  let timer, finished;
  Object.assign(progress, { max: duration, value: 0, hidden: false });
  return new Promise((resolve, reject) => {
    recorder.ondataavailable = ({ data }) => chunks.push(data);
    recorder.onstart = () => {
      const startedAt = performance.now();
      timer = setInterval(() => {
        const time = (progress.value = (performance.now() - startedAt) / 1000);
        const current = prompts.find((each) => each.start_s <= time && time < each.end_s);
        prompt(current?.text ?? "Look at the camera", current?.action);
        finished = time >= duration;
        // In a hidden tab nobody sees the prompts, and a genuine person would fail.
        if (finished || document.hidden) recorder.stop();
      }, 40);
    };
    recorder.onstop = () => {
      clearInterval(timer);
      if (finished) resolve(new File(chunks, mimeType === "video/mp4" ? "camera.mp4" : "camera.webm"));
      else reject(new Error("The recording was interrupted. Keep this page in view and try again."));
    };
    recorder.start();
  });
}

async function challenge() {
  const body = new FormData();
  let issued;
  try {
    issued = await request("v1/challenges", { method: "POST" });
    body.append("live", await record(issued));
  } finally {
    turnOff();
  }
  say("Checking…");
  const result = await request(`v1/challenges/${issued.id}?explain=true`, { method: "POST", body });
  showResult(result, "The camera's recording");
}

start.addEventListener("click", async () => {
  start.disabled = true;
  say();
  byId("result").replaceChildren();
  await (preview.srcObject ? challenge() : turnOn()).catch(fail);
  start.disabled = false;
  start.focus({ preventScroll: true });
});
