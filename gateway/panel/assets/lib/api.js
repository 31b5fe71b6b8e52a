// Calls to the gateway. Paths are relative, so the panel also works under a proxy's prefix.

const READ_DEADLINE = 20_000;
// A dry run lasts as long as its script, ten minutes by default.
const WRITE_DEADLINE = 11 * 60_000;

export class ApiError extends Error {
  // `status` is 0 when the gateway gave no answer.
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return call(`api/${path}?${new URLSearchParams(given)}`, {}, READ_DEADLINE);
}

export function post(path, body) {
  return send(`api/${path}`, body);
}

export function send(url, body = {}) {
  const headers = { "content-type": "application/json" };
  return call(url, { method: "POST", headers, body: JSON.stringify(body) }, WRITE_DEADLINE);
}

async function call(url, options, deadline) {
  let response, text;
  try {
    response = await fetch(url, { ...options, signal: AbortSignal.timeout(deadline) });
    text = await response.text();
  } catch {
    throw new ApiError("The gateway did not answer. `wakegate cron status` says if it runs.", 0);
  }
  const isJson = response.headers.get("content-type")?.includes("json");
  const answer = isJson ? JSON.parse(text) : {};
  if (response.ok) return answer;
  throw new ApiError(answer.error ?? `The server answered ${response.status}.`, response.status);
}

// Wraps a request so that a slow answer never replaces a newer one: an overtaken call gives
// the newest call's answer.
export function newestOnly(request) {
  let newest;
  return async (...given) => {
    let awaited;
    newest = request(...given);
    while (awaited !== newest) await Promise.allSettled([(awaited = newest)]);
    return awaited;
  };
}
