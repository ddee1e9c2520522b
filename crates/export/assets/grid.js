// The grid of results. Tiles are kept and moved, so that a live update reloads no picture and loses no focus.

import { copyButton, pictureOf, ratingButtons, showDetails } from "./details.js";
import { h, outLink, redrawing } from "./dom.js";
import { formatLicense, formatScore } from "./format.js";

export function createGrid(host) {
  const element = h("ol.grid", { "aria-label": "Results", onkeydown: moveFocus });
  let tiles = new Map();
  return {
    element,
    update(hits, firstRank, ratable) {
      const focused = document.activeElement;
      const focusedAt = [...element.children].findIndex((tile) => tile.contains(focused));
      const before = tiles;
      tiles = new Map(hits.map((hit) => [hit.id, before.get(hit.id) ?? createTile(host, hit, ratable)]));
      for (const [id, tile] of before) if (!tiles.has(id)) tile.element.remove();
      hits.forEach((hit, place) => {
        const tile = tiles.get(hit.id);
        tile.update(hit, firstRank + place);
        if (element.children[place] !== tile.element) element.insertBefore(tile.element, element.children[place]);
      });
      if (focusedAt < 0 || document.activeElement === focused) return;
      const heir = focused.isConnected ? focused : element.children[focusedAt]?.querySelector(".frame");
      heir?.focus({ preventScroll: true });
    },
  };
}

function createTile(host, first, ratable) {
  let hit = first;
  const heading = h("span.standing", {});
  const drawHeading = redrawing(heading, (rank, score) => [
    h("small", {}, `#${rank}`),
    h("strong", {}, formatScore(score)),
  ]);
  const origin = hit.creator ?? (hit.page_url && "Page");
  const ratings = ratable ? ratingButtons(host, hit) : [];
  const element = h(
    "li.tile",
    { "data-item": hit.id },
    h("button.frame", { type: "button", onclick: () => showDetails(host, hit, ratable) }, pictureOf(host, hit)),
    h("div.row", {}, heading, ratings, copyButton(hit)),
    h("p.tags", { title: hit.tags.join(", ") }, hit.tags.join(", ")),
    h("p.origin", { title: formatLicense(hit) }, formatLicense(hit), origin && [" · ", outLink(hit.page_url, origin)]),
  );
  return {
    element,
    update(latest, rank) {
      hit = latest;
      drawHeading(rank, hit.score);
      ratings[0]?.setAttribute("aria-pressed", hit.liked === true);
    },
  };
}

function moveFocus(event) {
  const grid = event.currentTarget;
  const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  if (!step || event.altKey || event.metaKey) return;
  event.preventDefault();
  const place = [...grid.children].indexOf(event.target.closest(".tile"));
  grid.children[place + step]?.querySelector(".frame").focus();
}
