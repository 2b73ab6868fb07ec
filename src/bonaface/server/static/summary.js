/** What a supervisor sees of the whole queue. */
import { byId, element, request } from "./common.js";
import { age, counted } from "./words.js";

export async function loadSummary() {
  if (!byId("summary")) return;
  try {
    const { open, oldest_open: oldest, findings } = await request("v1/queue/summary");
    byId("backlog").textContent = `${counted(open, "case")} waiting${oldest ? `, the oldest for ${age(oldest)}` : ""}`;
    byId("tallies").replaceChildren(...Object.entries(findings).map(row));
  } catch (error) {
    byId("backlog").textContent = error.message;
    byId("tallies").replaceChildren();
  }
}

function row([finding, { open, decided, overturned }]) {
  const label = [...byId("filters").elements.finding].find((option) => option.value === finding)?.text ?? finding;
  const share = decided ? `${Math.round((100 * overturned) / decided)}%` : "–";
  const cells = [open, decided, overturned, share].map((value) => element("td", { className: "number" }, value.toLocaleString("en")));
  return element("tr", {}, element("th", { scope: "row" }, label), cells);
}

byId("summary")?.addEventListener("toggle", loadSummary);
