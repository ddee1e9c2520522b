// Requests to the server, and addresses within the page.

class Refusal extends Error {
  /** `status` is 0 if the server could not be reached. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  get willPass() {
    return [0, 429, 502, 503, 504].includes(this.status);
  }
}

export function apiUrl(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return `api/${path}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export async function request(method, url, body) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const options = isJson ? { body: JSON.stringify(body), headers: { "content-type": "application/json" } } : { body };
  let response, text;
  try {
    response = await fetch(url, { method, ...options });
    text = await response.text();
  } catch {
    throw new Refusal(0, "Tiara cannot be reached");
  }
  if (response.ok) return JSON.parse(text);
  // Ours are plain text, and a proxy's are web pages.
  const isOurs = response.headers.get("content-type")?.startsWith("text/plain");
  throw new Refusal(response.status, isOurs ? text : `the server answered with status ${response.status}`);
}

export const get = (path, query) => request("GET", apiUrl(path, query));

/** What the page shows is all in its fragment, so a reload returns to it. */
export function pageUrl(place) {
  return `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;
}

export function currentPlace() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}
