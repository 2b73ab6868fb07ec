import { byId, element, say } from "/common.js";
import { keepTrying, send } from "/sending.js";

// The blank after an answer marks the change, and outlasts the slowest double click.
const BLANK_MS = 1000;

// A tab remembers across reloads whose it is (`participant`), and what they have read (`feedback`, `notice`).
const tab = sessionStorage;
let study, state, shownAt, ahead;

const own = (path) => (tab.participant === undefined ? path : `${path}?participant=${tab.participant}`);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const paragraphs = (texts) => texts.map((text) => element("p", {}, text));
const pressed = (id) => new Promise((resolve) => (byId(id).onclick = resolve));
const noun = () => (study.sides.length > 1 ? "pair" : "face");

/** Wrap an event's handler, so that a failure is shown. A session that was ended elsewhere ends here too. */
const handled = (work) => async (event) => {
  event?.preventDefault();
  try {
    await work(event);
  } catch (error) {
    if (error.status === 403 && state?.participant) location.reload();
    else say(error);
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

/** Show one step from its top. One that is already open keeps its focus. */
function open(step) {
  if (!byId(step).hidden) return;
  for (const each of document.querySelectorAll(".step")) each.hidden = each.id !== step;
  byId(step).focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** Start loading a trial's pictures. They come as null if that fails. */
function load(position) {
  const pictures = study.sides.map(async (side) => {
    const alt = study.sides.length > 1 ? `The face on the ${side}` : "The face";
    const picture = element("img", { src: own(`/api/trials/${position}/${side}`), alt, draggable: false });
    await picture.decode();
    return picture;
  });
  return { position, pictures: Promise.all(pictures).catch(() => null) };
}

/** Open the scale to answers, or lock it. Its buttons are never `disabled`, which would drop the focus. */
function setScale({ since = null, chosen = null } = {}) {
  shownAt = since;
  [...byId("scale").children].forEach((button, index) => {
    button.ariaDisabled = since === null;
    button.classList.toggle("chosen", index + 1 === chosen);
  });
}

async function showPictures(position, blank) {
  open("trial");
  byId("count").textContent = `${noun()} ${position} of ${study.trials}`.replace(/^./, (first) => first.toUpperCase());
  const pictures = await keepTrying("Loading…", "The pictures have not loaded.", async () => {
    const loaded = await (ahead?.position === position ? ahead : load(position)).pictures;
    ahead = null;
    if (loaded) return loaded;
    // A picture does not say why it failed: the session may have ended or gone on in another tab.
    if ((await send("GET", own("/api/session"))).position !== state.position) location.reload();
    throw new Error();
  });
  await blank;
  await new Promise(requestAnimationFrame);
  byId("pair").replaceChildren(...pictures);
}

async function showFeedback({ position, response, verdict, truth }) {
  if (!byId("pair").children.length) await showPictures(position);
  setScale({ chosen: response });
  const [box, focused] = [byId("feedback"), document.activeElement];
  box.dataset.verdict = verdict;
  box.firstChild.replaceChildren(element("strong", {}, `${verdict}. `), truth);
  byId("next").focus();
  await pressed("next");
  box.dataset.verdict = "";
  focused.focus();
}

async function showNotice(texts, blank) {
  await blank;
  byId("news").replaceChildren(...paragraphs(texts));
  open("notice");
  await pressed("read");
}

/** Go to where the server says this participant is, by way of anything that they have yet to read. */
async function show(next) {
  const previous = state;
  state = next;
  if (state.participant) tab.participant = state.participant;
  const here = `${state.participant} ${state.position}`;
  byId("session").hidden = !state.participant;
  byId("stop").hidden = !["trial", "questionnaire"].includes(state.step);
  byId("code").textContent = state.participant ?? "";
  if (state.feedback && tab.feedback !== here) {
    if (state.feedback.position !== previous?.position) byId("pair").replaceChildren();
    await showFeedback(state.feedback);
    tab.feedback = here;
  }
  setScale();
  byId("pair").replaceChildren();
  let blank = previous && (previous.step === "trial" || state.step === "trial") && pause(BLANK_MS);
  if (state.notice?.length && tab.notice !== here) {
    await showNotice(state.notice, blank);
    tab.notice = here;
    blank = pause(BLANK_MS);
  }
  if (state.step !== "trial") {
    await blank;
    return open(state.step);
  }
  await showPictures(state.position, blank);
  setScale({ since: performance.now() });
  ahead = state.position < study.trials ? load(state.position + 1) : null;
}

/** The first press is the answer and stops the clock. It is sent unchanged until it is saved. */
async function respond(response) {
  if (shownAt === null) return;
  const answer = { position: state.position, response, response_time_ms: Math.round(performance.now() - shownAt) };
  setScale({ chosen: response });
  say();
  const next = await keepTrying("Saving…", `Your answer, ${response}, is not saved yet.`, () =>
    send("POST", own("/api/answers"), answer),
  );
  if (next.kept) say(new Error(`That ${noun()} had already been answered with ${next.kept}, and that answer counts.`));
  await show(next);
}

/** End this tab's session, and no other. */
async function leave() {
  if (state.participant) await send("DELETE", own("/api/session"));
}

function startAfresh() {
  tab.participant = "";
  location.reload();
}

async function start() {
  study = await send("GET", own("/api/session"));
  const { wording } = study;
  document.title = byId("title").textContent = wording.title + (study.practice ? " (practice)" : "");
  for (const id of ["agreement", "instructions", "thanks"]) byId(id).textContent = wording[id];
  byId("terms").replaceChildren(...paragraphs(wording.consent));
  byId("briefing").textContent =
    `There are ${study.trials} ${noun()}s, and no time limit. Answer with the buttons or the keys 1 to 5.`;
  byId("feedback").hidden = !study.gives_feedback;
  ask(byId("identification"), [wording.self_identification]);
  ask(byId("questionnaire"), wording.questionnaire);
  const point = (label, index) =>
    element("button", { onclick: handled(() => respond(index + 1)) }, element("b", {}, `${index + 1}`), label);
  byId("scale").replaceChildren(...wording.scale.map(point));
  setScale();
  if (study.step === "consent") tab.participant = "";
  else if (study.step !== "end" && tab.participant === undefined) {
    // A new tab cannot know whether the same person has come back.
    byId("earlier").textContent = study.participant;
    open("return");
    await pressed("resume");
  }
  await show(study);
}

/** Submit a form once, however often its button is pressed. */
function onSubmit(id, path, bodyOf) {
  const form = byId(id);
  form.onsubmit = handled(async () => {
    if (form.ariaBusy) return;
    form.ariaBusy = true;
    say("Saving…");
    const body = bodyOf([...new FormData(form).values()]);
    const next = await send("POST", own(path), body).finally(() => (form.ariaBusy = null));
    say();
    await show(next);
  });
}

byId("consent").onsubmit = handled(() => open("identification"));
onSubmit("identification", "/api/session", ([group]) => ({ consent: true, group }));
onSubmit("questionnaire", "/api/questionnaire", (answers) => ({ answers }));
byId("other").onclick = startAfresh;
for (const button of document.querySelectorAll(".again")) button.onclick = handled(() => leave().then(startAfresh));
byId("stop").onclick = handled(
  () => confirm("Stop taking part? You cannot come back to this session.") && leave().then(() => location.reload()),
);
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && event.target.tagName === "BUTTON") event.preventDefault();
  // The key's place also counts, since a French keyboard needs Shift for its digits.
  const digit = /^[1-5]$/.exec(event.key) ?? /(?<=^Digit)[1-5]$/.exec(event.code);
  if (digit && !(event.repeat || event.ctrlKey || event.altKey || event.metaKey)) {
    byId("scale").children[digit[0] - 1]?.click();
  }
});
handled(start)();
