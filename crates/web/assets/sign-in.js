// Exchanges a token for a cookie.

import { apiUrl, request } from "./api.js";
import { field, fill, h } from "./dom.js";
import { capitalised } from "./format.js";

export function signInScreen(advice, signedIn) {
  const token = h("input", { type: "password", required: true, autocomplete: "current-password", autofocus: true });
  const problem = h("p.banner.failed", { role: "alert" });
  async function onsubmit(event) {
    event.preventDefault();
    try {
      await request("POST", apiUrl("session"), { token: token.value });
      signedIn();
    } catch (error) {
      fill(problem, error.status === 401 ? "That token is not valid." : capitalised(error.message));
    }
  }
  return h(
    "form.card.sign-in",
    { onsubmit },
    h("h1", {}, "Sign in"),
    h("p.hint", {}, `${capitalised(advice)}.`),
    !isSecureContext &&
      h("p.banner.waiting", {}, "This connection is not encrypted: others on the network could read your token."),
    field("Token", token),
    problem,
    h("button.primary", {}, "Sign in"),
  );
}
