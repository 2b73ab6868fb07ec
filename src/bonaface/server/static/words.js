/** How the pages put times, cases and decisions into words. */
const KINDS = { morph: "a morph", presentation: "a print, screen or mask", impostor: "another person" };

export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const fileNames = ({ uploads }) => [uploads.photo, uploads.live, uploads.previous].filter(Boolean).join(" and ");

export const title = (item) => item.reference || fileNames(item) || `Case ${item.id}`;

export const verdict = ({ label, kind }) => (label === "attack" ? `Attack${kind ? `: ${KINDS[kind]}` : ""}` : "Genuine");

export const decider = (decision) => decision.officer || decision.account || "an unnamed officer";

/** Who has a case open, apart from the reader. */
export function company({ viewers }) {
  const others = viewers.filter((name) => name !== document.getElementById("desk").dataset.account);
  return others.length ? `Open at the desk of ${others.join(", ")}` : "";
}

export function age(time) {
  const minutes = Math.max(Math.floor((Date.now() - new Date(time)) / 60_000), 0), hours = Math.floor(minutes / 60);
  return hours >= 48 ? counted(Math.floor(hours / 24), "day") : hours ? counted(hours, "hour") : counted(minutes, "minute");
}
