import { byId, element, request, say } from "/common.js";

const STEPS = ["consent", "identification", "trial", "questionnaire", "end"];
// A blank between pairs marks the change, and keeps a double click from answering the next one.
const BLANK_MS = 300;

let study, state, shownAt, ahead;

const own = (path) => `${path}?participant=${state.participant ?? ""}`;

const send = (path, body) =>
  request(own(path), { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

/** Wrap an event's handler, so that a failure is shown and can be tried again. */
const handled = (work) => async (event) => {
  event?.preventDefault();
  say();
  try {
    await work(event);
  } catch (error) {
    say(error);
  }
};

function ask(form, questions) {
  const choice = (name, value, label) =>
    element("label", { className: "choice" }, element("input", { type: "radio", name, value, required: true }), ` ${label}`);
  const fields = questions.map(({ text, options }, name) =>
    element(
      "fieldset",
      {},
      element("legend", {}, text),
      options.length
        ? [...options.map((option) => choice(name, option, option)), choice(name, "", "Prefer not to say")]
        : element("textarea", { name, rows: 2, maxLength: form.id === "questionnaire" ? 2000 : 200, ariaLabel: text }),
    ),
  );
  form.querySelector(".questions").replaceChildren(...fields);
}

const answersIn = (form) => [...new FormData(form).values()];

function open(step) {
  for (const id of STEPS) byId(id).hidden = id !== step;
  byId(step).querySelector("input, textarea")?.focus();
}

function loadPair(position) {
  const pictures = Promise.all(
    ["left", "right"].map(async (side) => {
      const src = own(`/api/trials/${position}/${side}`);
      const picture = element("img", { src, alt: `The face on the ${side}`, draggable: false });
      await picture.decode();
      return picture;
    }),
  ).catch(() => null);
  return { position, pictures };
}

function allowAnswer(since) {
  shownAt = since;
  for (const button of byId("scale").children) button.disabled = !since;
}

async function show(next) {
  state = next;
  allowAnswer(null);
  byId("pair").replaceChildren();
  byId("feedback").hidden = true;
  byId("session").hidden = !state.participant;
  byId("stop").hidden = state.step === "end";
  byId("code").textContent = state.participant ?? "";
  open(state.step);
  if (state.step !== "trial") return;

  byId("count").textContent = `Pair ${state.position} of ${study.trials}`;
  const blank = new Promise((resolve) => setTimeout(resolve, BLANK_MS));
  const loaded = ahead?.position === state.position && (await ahead.pictures);
  const pictures = loaded || (await loadPair(state.position).pictures);
  if (!pictures) throw new Error("The pictures did not load. Reload the page: your answers are saved.");
  await blank;
  await new Promise(requestAnimationFrame);
  byId("pair").replaceChildren(...pictures);
  allowAnswer(performance.now());
  ahead = state.position < study.trials ? loadPair(state.position + 1) : null;
}

async function respond(response) {
  const since = shownAt;
  const answer = { position: state.position, response, response_time_ms: Math.round(performance.now() - since) };
  allowAnswer(null);
  const next = await send("/api/answers", answer).catch((error) => {
    allowAnswer(since);
    throw error;
  });
  if (!next.feedback) return show(next);
  const box = byId("feedback");
  box.hidden = false;
  box.dataset.verdict = next.feedback.verdict;
  box.firstChild.replaceChildren(element("strong", {}, `${next.feedback.verdict}. `), next.feedback.truth);
  byId("next").onclick = handled(() => show(next));
  byId("next").focus();
}

async function leave() {
  await request("/api/session", { method: "DELETE" });
  location.reload();
}

async function start() {
  study = await request("/api/session");
  const { wording } = study;
  document.title = byId("title").textContent = wording.title + (study.practice ? " (practice)" : "");
  for (const id of ["agreement", "instructions", "thanks"]) byId(id).textContent = wording[id];
  byId("terms").replaceChildren(...wording.consent.map((text) => element("p", {}, text)));
  byId("briefing").textContent =
    `There are ${study.trials} pairs, and no time limit. Answer with the mouse or the keys 1 to 5.`;
  ask(byId("identification"), [wording.self_identification]);
  ask(byId("questionnaire"), wording.questionnaire);
  const point = (label, index) =>
    element("button", { onclick: handled(() => respond(index + 1)) }, element("b", {}, `${index + 1}`), label);
  byId("scale").replaceChildren(...wording.scale.map(point));
  await show(study);
}

/** Submit a form once, however often its button is pressed. */
function onSubmit(id, path, bodyOf) {
  const button = byId(id).querySelector("button");
  byId(id).onsubmit = handled(async () => {
    button.disabled = true;
    await show(await send(path, bodyOf(answersIn(byId(id)))).finally(() => (button.disabled = false)));
  });
}

byId("consent").onsubmit = handled(() => open("identification"));
onSubmit("identification", "/api/session", ([group]) => ({ consent: true, group }));
onSubmit("questionnaire", "/api/questionnaire", (answers) => ({ answers }));
byId("again").onclick = handled(leave);
byId("stop").onclick = handled(() => confirm("Stop taking part? You cannot come back to this session.") && leave());
addEventListener("keydown", (event) => {
  // The key's place also counts, since a French keyboard needs Shift for its digits.
  const digit = /^[1-5]$/.exec(event.key) ?? /(?<=^Digit)[1-5]$/.exec(event.code);
  if (digit && !(event.repeat || event.ctrlKey || event.altKey || event.metaKey)) {
    byId("scale").children[digit[0] - 1]?.click();
  }
});
handled(start)();
