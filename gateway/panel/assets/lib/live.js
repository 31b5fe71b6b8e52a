// The event stream, and what it says of the gateway's health.
//
// It is read with fetch because EventSource hides the keep-alive comments, and their absence is
// the only sign of a gateway that is frozen but still connected.

import { gatewayUrl } from "./urls.js";

const SILENCE_LIMIT = 12_000;
const RETRY_DELAYS = [250, 500, 1000, 2000, 4000];

// `onState` hears "healthy", "unhealthy", "lost" or "signed-out". `onChange` hears each event,
// and an empty one on every connection, because anything may have happened before it.
export function follow(onState, onChange) {
  let connection, retry;
  let failures = 0;

  async function connect() {
    clearTimeout(retry);
    connection?.abort();
    // A hidden tab holds no connection: a browser has only six for all its tabs.
    const mine = (connection = document.hidden ? null : new AbortController());
    if (!mine) return;
    const status = await listen(mine, onState, (event) => {
      failures = 0;
      onChange(event);
    });
    if (connection !== mine) return;
    onState(status === 401 ? "signed-out" : "lost");
    if (status !== 401)
      retry = setTimeout(connect, RETRY_DELAYS[failures++] ?? RETRY_DELAYS.at(-1));
  }

  document.addEventListener("visibilitychange", connect);
  addEventListener("online", connect);
  connect();
}

// Ends with the stream, and gives the HTTP status if there was one.
async function listen(connection, onState, onChange) {
  const { signal } = connection;
  let watchdog;
  const heard = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => connection.abort(), SILENCE_LIMIT);
  };
  try {
    heard();
    const response = await fetch(gatewayUrl("api/sessions/events"), { signal, cache: "no-store" });
    if (!response.ok) return response.status;
    const status = await (await fetch(gatewayUrl("healthz"), { signal })).json();
    onState(status.healthy ? "healthy" : "unhealthy");
    onChange({});
    for await (const line of lines(response.body)) {
      heard();
      if (line.startsWith("data:")) onChange(JSON.parse(line.slice(5)));
      else if (/^: (un)?healthy$/.test(line)) onState(line.slice(2));
    }
  } catch {
    // Refused, cut off or silent: to the reader these are all the same.
  } finally {
    clearTimeout(watchdog);
  }
}

async function* lines(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done;) {
    const parts = (rest + chunk.value).split(/\r?\n/);
    rest = parts.pop();
    yield* parts;
  }
}
