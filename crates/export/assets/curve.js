// The learning curve: the best score so far against what was spent.

import { svg } from "./dom.js";
import { formatCount, formatScore } from "./format.js";

const PLOT = { width: 320, height: 124, left: 44, right: 312, top: 10, bottom: 100 };

/** `axis` is "calls" or "images". */
export function learningCurve(curve, axis, spent) {
  const scores = curve.map((point) => point.score);
  const [low, high] = [Math.min(...scores), Math.max(...scores)];
  const end = Math.max(1, spent, curve.at(-1)[axis]);
  // Most gains come early, so the scale is logarithmic.
  const x = (value) => PLOT.left + ((PLOT.right - PLOT.left) * Math.log1p(value)) / Math.log1p(end);
  const y = (score) =>
    PLOT.bottom - 6 - (PLOT.bottom - 6 - PLOT.top) * (high > low ? (score - low) / (high - low) : 0.5);

  const start = x(curve[0][axis]);
  const steps = curve.map((point) => `H${x(point[axis])}V${y(point.score)}`).join("");
  const line = `M${start} ${y(scores[0])}${steps}H${PLOT.right}`;
  const level = (score) => [
    svg("path.rule", { d: `M${PLOT.left} ${y(score)}H${PLOT.right}` }),
    svg("text", { x: PLOT.left - 6, y: y(score) + 4, "text-anchor": "end" }, formatScore(score)),
  ];
  const label = (value, anchor, text) => svg("text", { x: x(value), y: PLOT.height - 6, "text-anchor": anchor }, text);
  const dot = (point) =>
    svg(
      "circle",
      { cx: x(point[axis]), cy: y(point.score), r: 2.5 },
      svg("title", {}, `${formatScore(point.score)} after ${formatCount(point[axis])} ${axis}`),
    );
  const summary = `The best score went from ${formatScore(scores[0])} to ${formatScore(scores.at(-1))} in ${end} ${axis}`;
  return svg(
    "svg.curve",
    { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": summary },
    [...new Set([low, (low + high) / 2, high])].map(level),
    svg("path.area", { d: `${line}V${PLOT.bottom}H${start}Z` }),
    svg("path.line", { d: line }),
    curve.map(dot),
    [0, 1, 10, 100, 1000, 10000]
      .filter((tick) => x(tick) < PLOT.right - 76)
      .map((tick) => label(tick, "middle", formatCount(tick))),
    label(end, "end", formatCount(end, axis.slice(0, -1))),
  );
}
