// The first screen: the form for a new search, and the searches so far.

import { get, pageUrl } from "./api.js";
import { emptyState, h, redrawing, toast } from "./dom.js";
import { capitalised, formatCount, formatDate, sourceName } from "./format.js";
import { poll } from "./live.js";
import { startForm } from "./start.js";
import { stateBadge } from "./status.js";

export async function homeScreen(account, context) {
  const list = h("div", {});
  let from = null;
  const turnTo = (place) => {
    from = place;
    load().catch((error) => toast(error.message));
  };
  const draw = redrawing(list, ({ searches, next }, from) => [
    searches.length
      ? h("ul.searches", {}, searches.map(searchRow))
      : emptyState("No searches yet", "Those that you start here or on the command line will be listed here."),
    h(
      "nav.pager",
      { "aria-label": "Pages of searches" },
      from !== null && h("button", { onclick: () => turnTo(null) }, "Newest"),
      next !== null && h("button", { onclick: () => turnTo(next) }, "Older"),
    ),
  ]);
  const load = async () => draw(await get("searches", { from }), from);
  const [choices] = await Promise.all([get("choices"), load()]);
  poll(load, context);
  return h("div.home", {}, startForm(choices, account.limits), h("section", {}, h("h2", {}, "Your searches"), list));
}

function searchRow(search) {
  const spent = `${formatCount(search.calls, "call")}, ${formatCount(search.images, "image")}`;
  return h(
    "li",
    {},
    h(
      "a",
      { href: pageUrl({ search: search.id }) },
      h("strong", {}, capitalised(search.objective)),
      stateBadge(search.state),
      h("small", {}, `${sourceName(search.source)} · ${spent} · ${formatDate(search.created)}`),
    ),
  );
}
