/** Make an element. Children that are strings become text, never markup. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

export const byId = (id) => document.getElementById(id);

/** Call the API, again if it is overloaded. A refusal throws an error with its `status`, and a message fit to show. */
export async function request(path, options, retries = 3) {
  let response;
  try {
    response = await fetch(path, options);
  } catch {
    throw new Error("The service cannot be reached. Try again.");
  }
  if (response.status === 503 && retries) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * response.headers.get("Retry-After")));
    return request(path, options, retries - 1);
  }
  if (response.status === 204) return null;
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  const cause = body?.detail ?? `The service answered with status ${response.status}.`;
  throw Object.assign(new Error(cause), { status: response.status });
}

/** Say what is happening, or what went wrong. */
export function say(news = "") {
  byId("status").className = news instanceof Error ? "failure" : "";
  byId("status").textContent = news.message ?? news;
}
