// How a search stands: its name, its state and why, and the budgets spent.

import { h, redrawing } from "./dom.js";
import { capitalised, formatCount, formatDate, formatDuration, sourceName } from "./format.js";

export function isActive(search) {
  return search.state === "running" || search.state === "waiting";
}

export function stateBadge(state) {
  return h(`span.badge.${state}`, {}, capitalised(state));
}

export function meter(label, used, limit) {
  return h(
    "label.meter",
    {},
    h("span", {}, label),
    h("span", {}, h("strong", {}, formatCount(used)), ` of ${formatCount(limit)}`),
    h("progress", { value: used, max: limit }),
  );
}

export function createStatus(actions) {
  const [title, budgets, reason] = [h("div.title", {}), h("div.budgets", {}), h("div", { role: "status" })];
  const drawTitle = redrawing(title, (objective, state, source, created) => [
    h("h1", {}, capitalised(objective)),
    h("p", {}, stateBadge(state), `${sourceName(source)} · ${formatDate(created)}`),
  ]);
  const drawBudgets = redrawing(budgets, (calls, images, budget, remarks) => [
    meter("Calls", calls, budget.calls),
    meter("Images", images, budget.images),
    h("p", {}, remarks.join(" · ")),
  ]);
  const drawReason = redrawing(reason, (state, text) => text && h(`p.banner.${state}`, {}, text));
  return {
    element: h("header.status", {}, h("div.headline", {}, title, actions), budgets, reason),
    update(view) {
      drawTitle(view.objective, view.state, view.source, view.created);
      drawBudgets(view.calls, view.images, view.budget, remarksOn(view));
      drawReason(view.state, reasonFor(view));
    },
  };
}

function remarksOn(view) {
  const causes = (counts) =>
    Object.entries(counts).map(([cause, count]) => `${formatCount(count)} ${cause.replaceAll("_", " ")}`);
  const [failures, skipped] = [causes(view.failures), causes(view.skipped)];
  return [
    view.state === "running" && view.tag && `Trying “${view.tag}”`,
    view.cached_pages && `${formatCount(view.cached_pages, "cached page")} at no cost`,
    view.reused && `${formatCount(view.reused, "image")} from earlier searches`,
    view.ratings && formatCount(view.ratings, "rating"),
    failures.length && `Not scored: ${failures.join(", ")}`,
    skipped.length && `Left out: ${skipped.join(", ")}`,
  ].filter(Boolean);
}

/** Nothing where the badge and the meters say it all. */
function reasonFor(view) {
  if (!view.message || ["images", "enough", "cancelled"].includes(view.stop_reason)) return null;
  const left = ((view.waiting_until ?? 0) - Date.now()) / 1000;
  const wait = left > 0 ? ` It goes on by itself in about ${formatDuration(left)}.` : "";
  const scorer = view.awaits_scorer ? ` Run “tiara resume ${view.id}” on the machine that started it.` : "";
  return `${capitalised(view.message).replace(/\.$/, "")}.${wait}${scorer}`;
}
