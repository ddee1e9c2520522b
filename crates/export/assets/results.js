// A search's status, grid and figures, as the page and the report both show them.
//
// The `host` gives `picture(id)`, a URL, and `select({ tag, skip })`, which leads to another `update`. On the page it
// also gives `largePicture(id)`, `rate(id, liked)` and the elements `actions`, `questions` and `steering`.

import { emptyState, h, icon, redrawing } from "./dom.js";
import { createFigures } from "./figures.js";
import { createGrid } from "./grid.js";
import { createStatus, isActive } from "./status.js";

export function placeholderTiles() {
  const tiles = Array.from({ length: 10 }, () => h("div.frame", {}));
  return h("div.grid.loading", { role: "status", "aria-label": "Loading" }, tiles);
}

export function createResults(host) {
  const [status, grid, figures] = [createStatus(host.actions), createGrid(host), createFigures(host)];
  const [heading, vacancy, notices] = [h("div.heading", {}), h("div", {}), h("footer.notices", {})];
  const matches = h("div", {});
  const pager = h("nav.pager", { "aria-label": "Pages of results" });

  const drawHeading = redrawing(heading, (tag) => {
    const clear = () => host.select({ tag: null, skip: 0 });
    return [
      h("h2", {}, tag ? "Best images tagged" : "Best images"),
      tag &&
        h(
          "button.chip",
          { type: "button", title: "Show all", "aria-pressed": "true", onclick: clear },
          tag,
          icon("close"),
        ),
    ];
  });
  const drawVacancy = redrawing(vacancy, (count, state, tag, skip) => {
    if (count) return null;
    if (tag) return emptyState("No images with this tag", "None of the results so far carries it.");
    if (state === "running") return placeholderTiles();
    if (isActive({ state })) return emptyState("No images yet", "They will appear here when the wait is over.");
    return emptyState(skip ? "No more images" : "No images", "Try other tags, or a larger budget.");
  });
  const drawPager = redrawing(pager, ({ tag, skip }, size, count) => {
    const turn = (label, to, enabled) =>
      h("button", { disabled: !enabled, onclick: () => host.select({ tag, skip: to }) }, label);
    const range = count > 0 && h("span", {}, `${skip + 1} to ${skip + Math.min(size, count)}`);
    return (
      (skip > 0 || count > size) && [
        turn("Previous", Math.max(0, skip - size), skip > 0),
        range,
        turn("Next", skip + size, count > size),
      ]
    );
  });
  const drawMatches = redrawing(matches, (line) => line && h("p.matches", {}, line));
  const drawNotices = redrawing(notices, (lines) => lines.map((line) => h("p", {}, line)));

  const gallery = h("section", {}, heading, matches, grid.element, vacancy, pager);
  const columns = h(
    "div.columns",
    {},
    h("div", {}, host.questions, gallery),
    h("aside", {}, host.steering, figures.elements),
  );
  let selected;
  return {
    element: h("article", {}, status.element, columns, notices),
    /** `view.results` start at `selection.skip`, and may run past one page. */
    update(view, selection) {
      const count = Math.min(view.results.length, view.page_size + 1);
      status.update(view);
      drawHeading(selection.tag);
      drawMatches(selection.skip || selection.tag ? null : view.match_notice);
      grid.update(view.results.slice(0, view.page_size), selection.skip + 1, view.ratable && Boolean(host.rate));
      drawVacancy(count, view.state, selection.tag, selection.skip);
      drawPager(selection, view.page_size, count);
      figures.update(view, selection);
      drawNotices(view.notices);
      if (selected && selected !== selection) heading.scrollIntoView({ block: "nearest" });
      selected = selection;
    },
  };
}
