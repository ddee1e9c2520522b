// The three figures that explain a search.

import { learningCurve } from "./curve.js";
import { pictureOf, showDetails } from "./details.js";
import { h, redrawing } from "./dom.js";
import { formatCount, formatScore } from "./format.js";

export function createFigures(host) {
  const [cloud, curves, moments] = [h("div", {}), h("div", {}), h("div", {})];
  const drawCloud = redrawing(cloud, (...data) => wordCloud(host, ...data));
  const drawCurves = redrawing(curves, (curve, calls, images) =>
    curve.length ? [learningCurve(curve, "calls", calls), learningCurve(curve, "images", images)] : notYet(),
  );
  const drawMoments = redrawing(moments, (milestones) => checkpoints(host, milestones));
  const figure = (title, caption, body) =>
    h("figure", {}, h("figcaption", {}, h("h2", {}, title), h("p", {}, caption)), body);
  return {
    elements: [
      figure("Tags", "Larger tags promise better scores. Choose one to see its images.", cloud),
      figure("Learning curve", "The best score so far. Budgets are on a log scale.", curves),
      figure("Checkpoints", "The best image as the search went on.", moments),
    ],
    update(view, selection) {
      drawCloud(view.best_tags, view.minimize, selection.tag);
      drawCurves(view.curve, view.calls, view.images);
      drawMoments(view.milestones);
    },
  };
}

function notYet() {
  return h("p.pending", {}, "Nothing to draw yet");
}

function wordCloud(host, estimates, minimize, chosen) {
  if (!estimates.length) return notYet();
  const merits = estimates.map(({ estimate }) => (minimize ? -estimate : estimate));
  const [low, high] = [Math.min(...merits), Math.max(...merits)];
  const words = [];
  estimates.forEach(({ tag, estimate, images }, rank) => {
    const word = h(
      "button",
      {
        type: "button",
        title: `Estimate ${formatScore(estimate)}, on ${formatCount(images, "scored image")}`,
        "aria-pressed": String(tag === chosen),
        "--weight": high > low ? ((merits[rank] - low) / (high - low)) ** 1.5 : 0.3,
        onclick: () => host.select({ tag: tag === chosen ? null : tag, skip: 0 }),
      },
      tag,
    );
    // The best come first, so this leaves them in the middle.
    if (rank % 2) words.push(word);
    else words.unshift(word);
  });
  return h("div.cloud", {}, words);
}

function checkpoints(host, milestones) {
  if (!milestones.length) return notYet();
  const moment = (point) =>
    h(
      "li",
      {},
      h("button.frame", { type: "button", onclick: () => showDetails(host, point) }, pictureOf(host, point)),
      h("strong", {}, formatScore(point.score)),
      h("small", {}, point.images ? `image ${formatCount(point.images)}` : "seen before"),
    );
  return h("ol.checkpoints", {}, milestones.map(moment));
}
