import { byId, element, say } from "./common.js";
import { viewer } from "./viewer.js";

/** A result as the service drew it, with its pictures made to zoom. `brief` folds away what is in order. */
export function resultView(result, { html, pictures }, { brief } = {}) {
  const view = element("template", { innerHTML: html }).content.firstElementChild;
  for (const figure of view.querySelectorAll("figure")) {
    const [picture, heatMap] = [...figure.querySelectorAll("img")].map((each) => pictures[each.dataset.picture]);
    figure.replaceWith(viewer(figure.querySelector("figcaption").textContent, picture, heatMap));
  }
  if (brief) view.querySelector("details:has(.pass)")?.removeAttribute("open");
  if (result.case && document.querySelector('nav [href="queue"]')) {
    const link = element("a", { href: `queue#${result.case}` }, "review queue");
    view.querySelector("header").append(element("p", {}, "The case waits in the ", link, "."));
  }
  return view;
}

/** Tell a screen reader the outcome, which everyone else can see. */
export function announce(result) {
  say(`Outcome: ${result.outcome}. ${result.reasons.join(" ")}`);
  byId("status").className = "unseen";
}
