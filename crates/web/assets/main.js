// Signs in, and shows the screen that the address names.

import { apiUrl, currentPlace, get, pageUrl, request } from "./api.js";
import { emptyState, fill, h, toast } from "./dom.js";
import { capitalised } from "./format.js";
import { homeScreen } from "./home.js";
import { fleetScreen, usageScreen } from "./operate.js";
import { placeholderTiles } from "./results.js";
import { searchScreen } from "./search.js";
import { signInScreen } from "./sign-in.js";

const main = document.querySelector("main");
/** The screen on show: its `name`, and the controller whose signal tells it that it was left. */
let shown;

async function route() {
  const { key, ...place } = currentPlace();
  const name = key ?? place.search ?? place.page ?? "";
  if (shown?.name === name) return;
  shown?.controller.abort();
  const isFirst = !shown;
  const controller = new AbortController();
  shown = { name, controller };
  document.title = "Tiara";
  for (const leftover of document.querySelectorAll("dialog, .toast")) leftover.remove();
  fill(main, placeholderTiles());
  // `fail` is for what goes wrong once a screen is up.
  const context = {
    signal: controller.signal,
    fail: (error) => controller.signal.aborted || fill(main, troubleScreen(error)),
  };
  try {
    if (key) {
      history.replaceState(null, "", pageUrl(place));
      shown.name = place.search ?? "";
      await request("POST", apiUrl("session"), { token: key });
    }
    const visitor = await get("session");
    drawNavigation(visitor, place);
    const screen = await screenFor(visitor, place, context);
    if (controller.signal.aborted) return;
    fill(main, screen);
    scrollTo(0, 0);
    if (!isFirst) main.focus({ preventScroll: true });
  } catch (error) {
    context.fail(error);
  }
}

function restart() {
  shown.name = null;
  route();
}

function screenFor(visitor, place, context) {
  if (visitor.role === "admin") return fleetScreen(context);
  if (place.search) return searchScreen(place.search, visitor.account, context);
  return place.page === "usage" ? usageScreen(visitor) : homeScreen(visitor.account, context);
}

function troubleScreen(error) {
  if (error.status === 401) {
    fill(document.querySelector(".masthead nav"));
    return signInScreen(error.message, restart);
  }
  if (error.status === 404) {
    return emptyState(
      "No such search",
      "It was deleted, or it is someone else’s.",
      h("a.button", { href: "#" }, "Your searches"),
    );
  }
  return emptyState(
    "Something went wrong",
    `${capitalised(error.message)}.`,
    h("button", { onclick: restart }, "Try again"),
  );
}

function drawNavigation({ role, account }, place) {
  const link = (label, page) =>
    h("a", { href: pageUrl({ page }), "aria-current": !place.search && place.page === page && "page" }, label);
  const signOut = () => request("DELETE", apiUrl("session")).then(restart, (error) => toast(error.message));
  fill(
    document.querySelector(".masthead nav"),
    account && [link("Searches"), link("Usage", "usage")],
    role !== "owner" && [h("span.who", {}, account?.name ?? "admin"), h("button", { onclick: signOut }, "Sign out")],
  );
}

addEventListener("hashchange", route);
route();
