// Every address that the panel uses. All are relative to where it is served, so it also works
// under a proxy's path prefix.

const BASE = new URL("../../", import.meta.url);

export const gatewayUrl = (path) => new URL(path, BASE).href;

export const jobUrl = (id) => `#/jobs/${encodeURIComponent(id)}`;
export const runUrl = (jobId, runId) => `${jobUrl(jobId)}/runs/${runId}`;

export const currentPath = () => location.hash.split("?")[0] || "#/";

// Puts a view's search and page in the address, with no new step for Back to go through.
export function showInAddress(path, query) {
  // A search's timer can run between a change of address and the change of view.
  if (currentPath() !== path) return;
  const given = Object.entries(query).filter(([, value]) => value && value !== 1);
  const address = given.length ? `${path}?${new URLSearchParams(given)}` : path;
  history.replaceState(history.state, "", address);
}
