// The buttons that stop, extend, download and delete a search.

import { apiUrl, request } from "./api.js";
import { field, h, icon, redrawing, showDialog, toast } from "./dom.js";
import { budgetInput } from "./start.js";
import { isActive } from "./status.js";

const DOWNLOADED = 30;
const MOST_DOWNLOADED = 20000;

export function createActions(path, limits, command) {
  const element = h("div.row.actions", {});
  const button = (label, onclick) => h("button", { type: "button", onclick }, label);

  function extend(budget) {
    const total = (name) => budgetInput(name, 2 * budget[name], budget[name], limits[name]);
    const [calls, images] = [total("calls"), total("images")];
    const content = [
      h("p.hint", {}, `These are new totals. Now they are ${budget.calls} calls and ${budget.images} images.`),
      h("div.fields", {}, field("API calls", calls), field("Images to score", images)),
    ];
    ask("Extend the search", content, "Extend", () =>
      command({ extend: { calls: calls.valueAsNumber, images: images.valueAsNumber } }),
    );
  }

  function download() {
    const top = budgetInput("top", DOWNLOADED, 1, MOST_DOWNLOADED);
    const content = field("How many of the best", top, "With their credits, a table of them, and a report.");
    const save = () =>
      h("a", { href: apiUrl(`${path}/results.zip`, { top: top.valueAsNumber }), download: true }).click();
    ask("Download the images", content, "Download zip", save);
  }

  function remove() {
    const deleted = () =>
      request("DELETE", apiUrl(path)).then(
        () => (location.hash = ""),
        (error) => toast(error.message),
      );
    ask("Delete the search?", h("p.hint", {}, "Its results and ratings go with it."), "Delete", deleted);
  }

  const draw = redrawing(element, (state, budget, hasResults) => [
    isActive({ state }) ? button("Cancel", () => command("cancel")) : button("Delete", remove),
    !isActive({ state }) && state !== "finished" && button("Resume", () => command({ extend: {} })),
    button("Extend", () => extend(budget)),
    hasResults && h("button.primary", { type: "button", onclick: download }, icon("download"), "Download"),
  ]);
  return { element, update: (view) => draw(view.state, view.budget, view.best !== null) };
}

function ask(title, content, verb, confirmed) {
  const onsubmit = (event) => {
    event.preventDefault();
    dialog.close();
    confirmed();
  };
  const dialog = showDialog(
    "prompt",
    title,
    h("form", { onsubmit }, h("h2", {}, title), content, h("button.primary", {}, verb)),
  );
}
