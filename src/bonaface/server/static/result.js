import { byId, element, request, say } from "./common.js";
import { isShutOut } from "./failure.js";
import { viewer } from "./viewer.js";
import { when } from "./words.js";

const WATCH_EVERY_MS = 5000;

/** A result as the service drew it, with its pictures made to zoom. `brief` folds away what is in order. */
export function resultView({ html, pictures }, { brief } = {}) {
  const view = document.adoptNode(element("template", { innerHTML: html }).content.firstElementChild);
  for (const image of view.querySelectorAll("[data-picture]")) image.src = pictures[image.dataset.picture];
  for (const group of view.querySelectorAll(".pictures")) {
    const figures = [...group.children];
    if (group.closest(".faces")) group.after(viewer(figures));
    else for (const figure of figures) figure.append(viewer([figure]));
  }
  if (brief) view.querySelector("details:has(> summary .pass)")?.removeAttribute("open");
  return view;
}

/** Call `look` every few seconds while the page is in view, and when it comes back. Returns how to stop. */
export function watch(look) {
  const lookIfSeen = () => document.hidden || look();
  const timer = setInterval(lookIfSeen, WATCH_EVERY_MS);
  document.addEventListener("visibilitychange", lookIfSeen);
  return () => {
    clearInterval(timer);
    document.removeEventListener("visibilitychange", lookIfSeen);
  };
}

/** Show a new result under the names of what it is about, until it is replaced or its case is erased. */
export function showResult(result, names, onErased) {
  const view = resultView(result.explanation), { profile } = byId("result").dataset;
  const about = element("p", { className: "muted" }, `Checked ${when(Date.now())} · Profile: ${profile}`);
  byId("result").replaceChildren(element("h2", { className: "heading" }, names), about, view);
  say(`Outcome: ${result.outcome}. ${result.reasons.join(" ")}`);
  byId("status").className = "unseen"; // For a screen reader: everyone else can see it.
  if (!result.case) return;
  if (document.querySelector('nav [href="queue"]')) {
    const link = element("a", { href: `queue#${result.case}` }, "review queue");
    view.querySelector("header").append(element("p", {}, "It went to the ", link, ` as case ${result.case}.`));
  }
  const stop = watch(async () => {
    const answer = await request(`v1/queue/cases/${result.case}`).catch((error) => error);
    if (!view.isConnected || isShutOut(answer)) return stop();
    if (answer.status !== 404) return;
    byId("result").replaceChildren();
    onErased?.();
    say("That case has been erased.");
  });
}
