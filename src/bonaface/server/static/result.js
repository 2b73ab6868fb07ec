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
const CAPTIONS = {
  face: "Face",
  live_face: "Live face",
  demorphed_face: "Face with the live person removed",
  whole_photo: "Whole photo",
  whole_live: "Whole capture",
};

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

function quality({ acceptable, problems }, measures) {
  const lines = Object.entries(measures).map(([name, [label, value]]) =>
    element("div", { className: name in problems ? "failed" : "" },
      element("dt", {}, label, name in problems && " (outside the limit)"),
      element("dd", {}, value)));
  const summary = element("summary", {}, "Quality ", acceptable ? badge("Acceptable", "pass") : badge("Not acceptable", "retake"));
  return lines.length && element("details", { className: "card", open: true }, summary, element("dl", {}, lines));
}

/** The outcome, pictures, findings and quality of any result. */
export function resultView(result, { pictures, measures }) {
  const [name, meaning] = OUTCOMES[result.outcome];
  const reasons = element("ul", {}, result.reasons.map((reason) => element("li", {}, reason)));
  const queued = result.case && element("p", {}, `Case ${result.case} waits in the `, element("a", { href: "queue" }, "review queue"), ".");
  const viewers = Object.keys(CAPTIONS)
    .filter((each) => pictures[each])
    .map((each) => viewer(CAPTIONS[each], pictures[each], each === "face" && pictures.heat_map));
  return element("article", { className: "result" },
    element("header", { className: `outcome ${result.outcome}` }, element("h2", {}, name), element("p", {}, meaning), reasons, queued),
    viewers.length && element("section", { className: "card pictures" }, viewers),
    element("div", {}, findings(result), result.quality && quality(result.quality, measures)));
}

/** Tell a screen reader the outcome, which everyone else can see. */
export function announce(result) {
  say(`Outcome: ${OUTCOMES[result.outcome][0]}. ${result.reasons.join(" ")}`);
  byId("status").className = "unseen";
}
