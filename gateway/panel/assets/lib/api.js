// Calls to the gateway.

import { gatewayUrl } from "./urls.js";

const READ_DEADLINE = 20_000;
// A dry run lasts as long as its script, ten minutes by default.
const WRITE_DEADLINE = 11 * 60_000;
const WORDING = { option_names: "labels" };

export class ApiError extends Error {
  // `status` is 0 when the gateway gave no answer. `field` is the input at fault, if any is.
  // `problem` is the message without that field's name, and `options` are those that it names.
  constructor(message, status, field, { problem = message, options = [] } = {}) {
    super(message);
    Object.assign(this, { status, field, problem, options });
  }
}

// The gateway enforces this. The page only leaves out what it would refuse.
export const isReadOnly = document.body.dataset.role === "reader";

export function get(path, query = {}) {
  if (isReadOnly) path = path.replace(/^\w+/, "shared");
  const given = Object.entries({ ...query, ...WORDING }).filter(
    ([, value]) => value != null && value !== "",
  );
  return call(`api/${path}?${new URLSearchParams(given)}`, {}, READ_DEADLINE);
}

export function post(path, body, signal) {
  return send(`api/${path}`, { ...body, ...WORDING }, signal);
}

export function send(path, body = {}, signal) {
  const headers = { "content-type": "application/json" };
  return call(
    path,
    { method: "POST", headers, body: JSON.stringify(body), signal },
    WRITE_DEADLINE,
  );
}

async function call(path, options, deadline) {
  const signal = AbortSignal.any([AbortSignal.timeout(deadline), options.signal ?? []].flat());
  let response, text;
  try {
    response = await fetch(gatewayUrl(path), { ...options, signal });
    text = await response.text();
  } catch {
    throw new ApiError("The gateway did not answer. `wakegate cron status` says if it runs.", 0);
  }
  const isJson = response.headers.get("content-type")?.includes("json");
  const answer = isJson ? JSON.parse(text) : {};
  if (response.ok) return answer;
  const { error = `The server answered ${response.status}.`, field } = answer;
  throw new ApiError(error, response.status, field, answer);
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
