// What a person tells a search: tags to add or block, and answers to its questions.

import { pictureOf, showDetails } from "./details.js";
import { fill, h, icon, redrawing } from "./dom.js";
import { formatCount } from "./format.js";

export function createSteering(command) {
  const input = h("input", { required: true, maxlength: 200, placeholder: "A tag", "aria-label": "Tag" });
  const blocked = h("div.chips", {});
  let isSpent, chosen;

  const add = (tag) =>
    command({ add_tag: tag }, isSpent ? `Added “${tag}”. Extend the search to try it.` : `Added “${tag}”`);
  const drawBlocked = redrawing(blocked, (tags) =>
    tags.map((tag) =>
      h(
        "button.chip",
        { type: "button", "aria-label": `Unblock ${tag}`, onclick: () => add(tag) },
        h("s", {}, tag),
        icon("close"),
      ),
    ),
  );
  async function onsubmit(event) {
    event.preventDefault();
    const tag = input.value.trim();
    const taken = event.submitter.value === "block" ? command({ block_tag: tag }, `Blocked “${tag}”`) : add(tag);
    if (await taken) input.value = "";
  }
  return {
    element: h(
      "form.steering",
      { onsubmit },
      h("h2", {}, "Steer"),
      h("div.row", {}, input, h("button", { value: "add" }, "Add"), h("button", { value: "block" }, "Block")),
      blocked,
    ),
    update(view, selection) {
      isSpent = view.images >= view.budget.images;
      drawBlocked(view.blocked_tags);
      if (selection.tag !== chosen) input.value = (chosen = selection.tag) ?? "";
    },
  };
}

/** Questions come in rounds, so that none is replaced under the pointer. */
export function createQuestions(host) {
  const [cards, tally] = [h("ul.cards", {}), h("p.hint", {})];
  const element = h("section.questions", { hidden: true }, h("h2", {}, "Is this what you want?"), tally, cards);
  const answered = new Set();
  let round = [];
  let sending = 0;

  function card(hit) {
    const answer = (liked, name, label) => {
      const button = h("button", { type: "button", "aria-pressed": "false" }, icon(name), label);
      button.addEventListener("click", async () => {
        for (const other of button.parentElement.children) other.setAttribute("aria-pressed", other === button);
        answered.add(hit.id);
        cards.querySelector("li:not(:has([aria-pressed=true])) .row button")?.focus({ preventScroll: true });
        sending += 1;
        const taken = await host.rate(hit.id, liked);
        sending -= 1;
        if (taken) return;
        answered.delete(hit.id);
        button.setAttribute("aria-pressed", false);
      });
      return button;
    };
    return h(
      "li",
      { "data-item": hit.id },
      h("button.frame", { type: "button", onclick: () => showDetails(host, hit) }, pictureOf(host, hit)),
      h("div.row", {}, answer(true, "up", "Yes"), answer(false, "down", "No")),
    );
  }

  return {
    element,
    update(view) {
      const isOver = !sending && round.every((hit) => answered.has(hit.id));
      // Pictures that the latest answers let in may teach more, so the next round waits for them.
      if (isOver && view.state !== "running") {
        const hadFocus = cards.contains(document.activeElement);
        round = view.questions.filter((hit) => !answered.has(hit.id));
        fill(cards, round.map(card));
        if (hadFocus) cards.querySelector(".row button")?.focus({ preventScroll: true });
      }
      const isThinking = isOver && view.state === "running";
      cards.ariaBusy = isThinking;
      element.hidden = !view.by_ratings || !(round.length || isThinking);
      const soFar = `You have given ${formatCount(view.ratings, "answer")}, and about 30 are enough.`;
      // Until something is wanted, all scores are 0.
      const advice = view.best ? "These would teach Tiara most." : "Ranking begins with your first yes, here or below.";
      fill(tally, isThinking ? "Looking for the pictures to ask about next…" : `${advice} ${soFar}`);
    },
  };
}
