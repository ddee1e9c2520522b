// What a search will cost, before it starts.

import { formatCount, formatDuration, formatRate } from "./format.js";

/** Rough times on a laptop's CPU with each goal's default model. A GPU, or a warm cache, takes less. */
const SECONDS_AN_IMAGE = { prompt: 0.06, classes: 0.02, like: 0.06, rate: 0.06 };
const SECONDS_TO_START = 5;

export function describeCost({ name, quota, image_quota, quota_advice }, { calls, images }, goal) {
  if (!(calls >= 1 && images >= 1)) return "Set both budgets to see the cost.";
  const waits = [timeUnder(quota, calls), timeUnder(image_quota, images)];
  const scoring = SECONDS_AN_IMAGE[goal] * images;
  const seconds = SECONDS_TO_START + Math.max(scoring, ...waits);
  const rounded = seconds < 60 ? Math.ceil(seconds / 5) * 5 : seconds;
  const time = `about ${formatDuration(rounded)}${goal === "rate" ? " besides your rating" : ""}`;
  if (!quota.length) return `At most ${formatCount(calls, "call")}, which no quota limits, and ${time}.`;

  const longest = quota.reduce((a, b) => (a.seconds > b.seconds ? a : b));
  const allowance = formatRate(longest.requests, longest.seconds);
  const cause = Math.max(...waits) > Math.max(scoring, 60) ? ", most of it waiting for quota" : "";
  const cost = `At most ${formatCount(calls, "call")} of the ${allowance} that ${name} allows, and ${time}${cause}.`;
  return quota_advice ? `${cost} ${quota_advice}` : cost;
}

/** The seconds until the last of `count` requests may go, if nobody else uses the rolling windows. */
function timeUnder(windows, count) {
  return Math.max(0, ...windows.map(({ requests, seconds }) => Math.floor((count - 1) / requests) * seconds));
}
