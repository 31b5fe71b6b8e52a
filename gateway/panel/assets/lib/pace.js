// Keeps a busy gateway's events from becoming a flood of requests.

const GAPS = [1000, 2000];
// Each gap grows by up to this share, so that open panels do not all ask in the same instant.
const SPREAD = 0.25;

// Returns a function that asks for `work`. The first call runs it at once. Calls that come
// meanwhile become one more run, after a gap that widens for as long as they keep coming.
export function paced(work) {
  let isBusy = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isBusy) return;
    isBusy = true;
    try {
      for (let round = 0; isWanted && !document.hidden; round++) {
        isWanted = false;
        await work();
        const gap = (GAPS[round] ?? GAPS.at(-1)) * (1 + SPREAD * Math.random());
        await new Promise((resolve) => setTimeout(resolve, gap));
      }
    } finally {
      isBusy = false;
    }
  };
}
