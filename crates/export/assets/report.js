// Starts report.html from the data and pictures in the file.

import { fill } from "./dom.js";
import { formatCount } from "./format.js";
import { createResults } from "./results.js";

const main = document.querySelector("main");
const { view, exported } = JSON.parse(main.dataset.report);
const pictures = new Map([...main.querySelectorAll("img")].map((image) => [image.dataset.item, image.src]));
if (exported > view.results.length) {
  view.notices.push(`This report shows the best ${view.results.length} of ${formatCount(exported, "result")}.`);
}

function select(selection) {
  const carries = (hit) => hit.tags.some((tag) => tag.toLowerCase() === selection.tag.toLowerCase());
  const hits = selection.tag ? view.results.filter(carries) : view.results;
  results.update({ ...view, results: hits.slice(selection.skip) }, selection);
}

const results = createResults({ picture: (id) => pictures.get(id), select });
fill(main, results.element);
select({ tag: null, skip: 0 });
