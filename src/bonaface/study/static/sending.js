// Talking to the study over a connection that may be slow, hang or drop.
import { request, say } from "/common.js";

const [SLOW_MS, TIMEOUT_MS, RETRY_MS] = [700, 10000, 1500];

export function send(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  return request(path, { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(TIMEOUT_MS) });
}

/** Repeat `attempt` until it works or is refused. Say `waiting` while it is slow, and `failed` once it has failed. */
export async function keepTrying(waiting, failed, attempt) {
  let spoken = false;
  const speak = (news) => {
    spoken = true;
    say(news);
  };
  const slow = setTimeout(speak, SLOW_MS, waiting);
  try {
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        if (error.status >= 400 && error.status < 500 && error.status !== 408) throw error;
        clearTimeout(slow);
        const advice = error.status === 507 ? "Please tell the person who invited you." : "Check your connection.";
        speak(new Error(`${failed} ${advice} This page keeps trying.`));
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  } finally {
    clearTimeout(slow);
    if (spoken) say();
  }
}
