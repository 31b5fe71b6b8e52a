// Trades the token for the session cookie.

import { send } from "./lib/api.js";
import { gatewayUrl } from "./lib/urls.js";

const problem = document.getElementById("problem");

document.getElementById("signin").onsubmit = async (event) => {
  event.preventDefault();
  try {
    await send("signin", { token: event.target.token.value.trim() });
    // The address may hold a link's expired code. Its fragment names the view that was wanted.
    history.replaceState(null, "", gatewayUrl(`./${location.hash}`));
    location.reload();
  } catch (error) {
    problem.textContent = error.message;
    problem.hidden = false;
  }
};
