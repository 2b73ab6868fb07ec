import { byId, element, say } from "./common.js";

/** On loopback, someone who is no longer signed in gets a 403 rather than a 401. */
export const isShutOut = (error) => [401, 403].includes(error.status);

/** Show what went wrong where it can be seen, with a way on: to sign in again, or to call `retry`. */
export function fail(error, retry) {
  const status = byId("status");
  say(isShutOut(error) ? new Error(`Your session may have ended. ${error.status === 403 ? error.message : ""}`) : error);
  const [text, onclick] = isShutOut(error) ? ["Sign in", () => location.reload()] : ["Try again", retry];
  if (onclick) status.append(" ", element("button", { type: "button", className: "plain", onclick: () => onclick() }, text));
  status.scrollIntoView({ block: "nearest" });
}
