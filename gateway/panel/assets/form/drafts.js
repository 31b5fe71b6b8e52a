// What is typed but not saved, so that a look at another view loses nothing.
//
// It may hold a secret, so it is never stored. The browser asks before a reload instead.

export const drafts = new Map();

addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());
