// Numbers and times in words.

const UNITS = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
];

export function formatCount(count, noun) {
  const number = count.toLocaleString("en");
  return noun ? `${number} ${noun}${count === 1 ? "" : "s"}` : number;
}

export function formatScore(score) {
  const size = Math.abs(score);
  if (size !== 0 && (size < 0.001 || size >= 1e7)) return score.toExponential(2);
  return score.toFixed(size < 1 ? 3 : size < 1000 ? 2 : 0);
}

export function formatDuration(seconds) {
  const [unit, length] = UNITS.find(([, length]) => seconds >= 1.5 * length || seconds === length) ?? UNITS.at(-1);
  return formatCount(Math.max(1, Math.round(seconds / length)), unit);
}

/** As in "200 a day" or "30 in 5 minutes". */
export function formatRate(requests, seconds) {
  const period = formatDuration(seconds)
    .replace(/^1 hour/, "an hour")
    .replace(/^1 /, "a ");
  return `${formatCount(requests)} ${period.startsWith("a") ? period : `in ${period}`}`;
}

export function formatDate(milliseconds) {
  return new Date(milliseconds).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
}

export function formatLicense(hit) {
  return capitalised(hit.license_in_words ?? "licence not stated");
}

export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** A collection from the command line is named by its whole path. */
export function sourceName(source) {
  return source.split(/[\\/]/).findLast(Boolean) ?? source;
}
