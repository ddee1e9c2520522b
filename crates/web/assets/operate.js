// A tenant's usage, and the admin's view of quotas and tenants.

import { get } from "./api.js";
import { emptyState, h, redrawing } from "./dom.js";
import { formatCount, formatDuration } from "./format.js";
import { poll } from "./live.js";
import { meter } from "./status.js";

export function usageScreen({ role, account }) {
  const { usage, limits } = account;
  const figure = (label, value) => h("div.card", {}, h("dt", {}, label), h("dd", {}, formatCount(value)));
  return h(
    "div.operate",
    {},
    h("h1", {}, "Usage"),
    h(
      "dl.tallies",
      {},
      figure("API calls", usage.calls),
      figure("Images scored", usage.images),
      figure("Cache hits", usage.cache_hits),
      figure("Active searches", account.active_searches),
    ),
    role === "tenant" && [
      h("h2", {}, "Your limits"),
      table(
        ["Limit", "Value"],
        [
          ["Searches at once", limits.searches],
          ["Calls in one search", limits.calls],
          ["Images in one search", limits.images],
          ["Weight in shared quotas", account.weight],
          ["Sites with your own key", account.own_keys.join(", ") || "none"],
        ],
      ),
    ],
  );
}

export async function fleetScreen(context) {
  const screen = h("div.operate", {});
  const draw = redrawing(screen, ({ quotas, accounts }) => [
    h("h1", {}, "Quotas and tenants"),
    h("div.quotas", {}, quotas.map(quotaCard)),
    h("h2", {}, "Tenants"),
    accounts.length
      ? table(
          ["Tenant", "Weight", "Active searches", "Calls", "Cache hits", "Images", "Queue"],
          accounts.map((account) => tenantRow(account, quotas)),
        )
      : emptyState("No tenants yet", "“tiara tenant add NAME” makes one, and prints its token."),
  ]);
  const load = async () => draw(await get("fleet"));
  await load();
  poll(load, context);
  return screen;
}

function quotaCard({ source, windows, queue, paused_seconds }) {
  return h(
    "section.card",
    {},
    h("h2", {}, source),
    windows.map(({ used, limit, period_seconds }) =>
      meter(`Last ${formatDuration(period_seconds).replace(/^1 /, "")}`, used, limit),
    ),
    h("p.hint", {}, queue.length ? `${formatCount(queue.length, "tenant")} waiting` : "Nobody is waiting"),
    paused_seconds > 0 &&
      h("p.banner.waiting", {}, `The site asked for a pause, which has ${formatDuration(paused_seconds)} to go.`),
  );
}

function tenantRow({ name, weight, active_searches, usage }, quotas) {
  const queued = quotas.filter(({ queue }) => queue.includes(name));
  const places = queued.map(({ source, queue }) => `#${queue.indexOf(name) + 1} for ${source}`);
  return [name, weight, active_searches, usage.calls, usage.cache_hits, usage.images, places.join(", ") || "–"];
}

function table(headings, rows) {
  const cell = (value) => h("td", {}, typeof value === "number" ? formatCount(value) : value);
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      headings.map((heading) => h("th", { scope: "col" }, heading)),
    ),
  );
  return h(
    "div.scroller",
    { tabindex: 0 },
    h(
      "table",
      {},
      head,
      h(
        "tbody",
        {},
        rows.map((row) => h("tr", {}, row.map(cell))),
      ),
    ),
  );
}
