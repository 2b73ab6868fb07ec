import { byId, element, say } from "./common.js";
import { viewer } from "./viewer.js";

const OUTCOMES = {
  pass: ["Pass", "No sign of an attack was found."],
  review: ["Review", "An officer should look at this. It is not a rejection."],
  retake: ["Retake", "This could not be judged as it is."],
};
const FINDINGS = { morph: "Morphing", differential: "Morphing, against the live capture", liveness: "Liveness" };
const DECISIONS = {
  bona_fide: ["No sign of attack", "pass"],
  attack: ["Attack suspected", "review"],
  undetermined: ["Undetermined", "retake"],
};
const FACES = { face: "Face", live_face: "Live face", demorphed_face: "Face with the live person removed" };
const UPLOADS = { whole_photo: "Whole photo", whole_live: "Whole capture", first_frame: "The video's first frame" };
const LEGEND = "The heat map is yellow where the detector saw something near its threshold, and red well beyond it.";

const figure = (value) => (value == null ? "–" : value.toFixed(3));
const badge = (text, outcome) => element("span", { className: `badge ${outcome}` }, text);
const muted = (text) => text && element("p", { className: "muted" }, text);
const cell = (...content) => element("td", {}, ...content);
const row = (name, ...cells) => element("tr", {}, element("th", { scope: "row" }, name), cells);

function findingRow(name, { score, threshold, decision, model, reason }) {
  const made = row(name, cell(badge(...DECISIONS[decision]), muted(reason)), cell(figure(score)), cell(figure(threshold)));
  return Object.assign(made, { title: model });
}

function matchRow({ similarity, threshold, same_person: same, model }) {
  const answer = same == null ? DECISIONS.undetermined : same ? ["Same person", "pass"] : ["Different people", "review"];
  const made = row("Face match", cell(badge(...answer)), cell(figure(similarity)), cell(figure(threshold)));
  return Object.assign(made, { title: model });
}

function findings(result) {
  const rows = [
    ...Object.keys(FINDINGS).filter((name) => result[name]).map((name) => findingRow(FINDINGS[name], result[name])),
    ...Object.entries(result.cues ?? {}).map(([name, cue]) => findingRow(`Cue: ${name.replaceAll("_", " ")}`, cue)),
    result.match && matchRow(result.match),
  ];
  const head = element("tr", {}, ["Check", "Finding", "Score", "Threshold"].map((text) => element("th", {}, text)));
  const scale = `A score at or above its threshold suggests an attack${result.match ? "; for the match, the same person" : ""}.`;
  const table = element("table", { className: "findings" }, element("thead", {}, head), element("tbody", {}, rows));
  return element("section", { className: "card" }, element("h3", {}, "Findings"), table, [scale, ...(result.notes ?? [])].map(muted));
}

function quality({ acceptable, problems }, measures, open) {
  const lines = Object.entries(measures).map(([name, [label, value]]) =>
    element("div", { className: name in problems ? "failed" : "" },
      element("dt", {}, label, name in problems && " (outside the limit)"),
      element("dd", {}, value)));
  const summary = element("summary", {}, "Quality ", acceptable ? badge("Acceptable", "pass") : badge("Not acceptable", "retake"));
  return lines.length && element("details", { className: "card", open: open || !acceptable }, summary, element("dl", {}, lines));
}

function viewers(captions, pictures) {
  const shown = Object.keys(captions).filter((each) => pictures[each]);
  const figures = shown.map((each) => viewer(captions[each], pictures[each], each === "face" && pictures.heat_map));
  return figures.length && element("div", { className: "pictures" }, figures);
}

/** The outcome, pictures, findings and quality of any result. `brief` folds away what is in order. */
export function resultView(result, { pictures, measures }, { brief } = {}) {
  const [name, meaning] = OUTCOMES[result.outcome];
  const reasons = element("ul", {}, result.reasons.map((reason) => element("li", {}, reason)));
  const queued = result.case && element("p", {}, "The case waits in the ", element("a", { href: `queue#${result.case}` }, "review queue"), ".");
  const faces = viewers(FACES, pictures);
  const uploads = element("details", { className: "card uploads", open: !faces }, element("summary", {}, "As it was sent"), viewers(UPLOADS, pictures));
  return element("article", { className: "result" },
    element("header", { className: `outcome ${result.outcome}` }, element("h2", {}, name), element("p", {}, meaning), reasons, queued),
    faces && element("section", { className: "card faces" }, faces, pictures.heat_map && muted(LEGEND)),
    element("div", {}, findings(result), result.quality && quality(result.quality, measures, !brief)),
    uploads);
}

/** Tell a screen reader the outcome, which everyone else can see. */
export function announce(result) {
  say(`Outcome: ${OUTCOMES[result.outcome][0]}. ${result.reasons.join(" ")}`);
  byId("status").className = "unseen";
}
