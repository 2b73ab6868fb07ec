import { byId, request, say } from "./common.js";
import { announce, resultView } from "./result.js";

const form = byId("uploads");
let running;

async function check() {
  // An answer must never stand beside other files than the ones that it is about.
  running?.abort();
  const { signal } = (running = new AbortController());
  byId("result").replaceChildren();
  const body = new FormData();
  for (const input of form.querySelectorAll("input")) {
    input.nextElementSibling.hidden = !input.files.length;
    if (input.files.length) body.append(input.name, input.files[0]);
  }
  if (!body.has("photo")) return say(body.has("live") ? "Add the document photo." : "");
  say("Checking…");
  try {
    const result = await request("v1/check?explain=true", { method: "POST", body, signal });
    byId("result").replaceChildren(resultView(result, result.explanation));
    announce(result);
  } catch (error) {
    if (!signal.aborted) say(error);
  }
}

form.addEventListener("change", check);
for (const zone of form.querySelectorAll(".drop")) {
  const input = zone.querySelector("input");
  zone.addEventListener("dragover", () => zone.classList.add("over"));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", ({ dataTransfer: { files } }) => {
    zone.classList.remove("over");
    if (files.length !== 1) return say(new Error("Drop one file at a time."));
    input.files = files;
    check();
  });
  zone.querySelector("button").addEventListener("click", () => {
    input.value = "";
    input.focus();
    check();
  });
}
// A file that misses its zone would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
form.reset();
