// The form that starts a search.

import { apiUrl, pageUrl, request } from "./api.js";
import { describeCost } from "./cost.js";
import { field, fill, h } from "./dom.js";
import { createDropZone, fitted } from "./examples.js";
import { capitalised } from "./format.js";

const GOALS = { prompt: "In words", like: "Like my pictures", classes: "A class", rate: "I’ll rate them" };
const LICENSES = {
  "": "Automatic",
  commercial: "Commercial use and changes allowed",
  "cc0,pdm": "Public domain",
  any: "Any open licence",
};
const ORIENTATIONS = { "": "Any", landscape: "Landscape", portrait: "Portrait", square: "Square" };

function choice(name, labels) {
  return h(
    "select",
    { name },
    Object.entries(labels).map(([value, label]) => h("option", { value }, label)),
  );
}

export function budgetInput(name, value, min, max) {
  return h("input", {
    name,
    type: "number",
    inputmode: "numeric",
    required: true,
    value: Math.min(value, max),
    min,
    max,
  });
}

export function startForm({ sources, classes, models, defaults }, limits) {
  const zones = { like: createDropZone("More like these"), unlike: createDropZone("Less like these (optional)") };
  const refining = { like: createDropZone("Pictures to resemble"), unlike: createDropZone("Pictures to avoid") };
  const panels = {
    prompt: [
      field(
        "Describe the picture",
        h("input", { name: "words", required: true, maxlength: 500, placeholder: "a dog on a surfboard" }),
        "A subject, a scene, a mood or a style, in English. The first use may download a model of 815 MB.",
      ),
      h("details", {}, h("summary", {}, "Add examples"), refining.like.element, refining.unlike.element),
    ],
    classes: [
      field(
        "Class",
        h("input", { name: "kind", list: "classes", required: true, placeholder: "sports car", autocomplete: "off" }),
        "One of ImageNet’s 1,000 classes. For anything else, use words, pictures or ratings.",
      ),
      h(
        "datalist",
        { id: "classes" },
        classes.map((value) => h("option", { value })),
      ),
    ],
    like: [zones.like.element, zones.unlike.element],
    rate: h("p.hint", {}, "Tiara shows you a few pictures at a time, and learns what you want from about 30 answers."),
  };
  const fieldsets = Object.entries(panels).map(([name, panel]) => h("fieldset.panel", { "data-goal": name }, panel));
  const goal = ([value, label]) =>
    h("label", {}, h("input", { type: "radio", name: "goal", value, checked: value === "prompt" }), label);
  // A source with no quota is a collection, which is there because someone wants it searched.
  const chosen = sources.find((source) => !source.problem && !source.quota.length)?.name ?? defaults.source;
  const offer = ({ name, problem }) =>
    h("option", { value: name, selected: name === chosen }, problem ? `${name} (not set up)` : name);
  const [cost, problem] = [h("p.cost", { role: "status" }), h("p.banner.failed", { role: "alert" })];
  const submit = h("button.primary", {}, "Start search");

  const form = h(
    "form.card",
    { oninput: refresh, onsubmit },
    h("h1", {}, "What are you looking for?"),
    h("div.segments", { role: "radiogroup", "aria-label": "Objective" }, Object.entries(GOALS).map(goal)),
    fieldsets,
    h(
      "div.fields",
      {},
      field("Source", h("select", { name: "source" }, sources.map(offer))),
      field("API calls", budgetInput("calls", 1, 1, limits.calls)),
      field("Images to score", budgetInput("images", 1, 1, limits.images)),
    ),
    h(
      "details",
      {},
      h("summary", {}, "More options"),
      h(
        "div.fields",
        {},
        field("Tags to start from", h("input", { name: "tags", placeholder: "harbour, boat" })),
        field("Licence", choice("license", LICENSES), "On sites, automatic allows commercial use and changes."),
        field("Orientation", choice("orientation", ORIENTATIONS)),
        field("Least size", h("input", { name: "least", type: "number", min: 1 }), "Pixels on the shorter side."),
        field(
          "Model",
          h(
            "select",
            { name: "model" },
            h("option", { value: "" }, "Automatic"),
            models.map((name) => h("option", {}, name)),
          ),
        ),
      ),
    ),
    cost,
    problem,
    submit,
  );
  const { elements } = form;
  const budget = () => ({ calls: elements.calls.valueAsNumber, images: elements.images.valueAsNumber });
  // Sending the same form twice, after a dropped connection, starts one search.
  let key;
  // A budget follows the source's quotas until the user types one.
  const typed = new Set();

  function refresh(event) {
    typed.add(event?.target.name);
    key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    for (const fieldset of fieldsets)
      fieldset.hidden = fieldset.disabled = fieldset.dataset.goal !== elements.goal.value;
    const source = sources.find(({ name }) => name === elements.source.value);
    for (const name of ["calls", "images"])
      if (!typed.has(name)) elements[name].value = Math.min(source.budget[name], limits[name]);
    fill(cost, source.problem ? null : describeCost(source, budget(), elements.goal.value));
    fill(problem, source.problem && capitalised(source.problem));
    submit.disabled = Boolean(source.problem);
  }

  async function filledIn() {
    const name = elements.goal.value;
    const search = {
      source: elements.source.value,
      goal: {
        prompt: { prompt: elements.words.value.trim() },
        classes: { classes: [elements.kind.value.trim()] },
        like: { like: { sigma: null } },
        rate: "rate",
      }[name],
      budget: budget(),
      model: elements.model.value || null,
      tags: elements.tags.value
        .split(",")
        .map((tag) => tag.trim())
        .filter(Boolean),
      licenses: elements.license.value.split(",").filter(Boolean),
      orientation: elements.orientation.value || null,
      min_size: elements.least.valueAsNumber || null,
      key,
    };
    const body = new FormData();
    body.append("search", JSON.stringify(search));
    const examples = { prompt: refining, like: zones }[name];
    if (!examples) return body;
    if (name === "like" && !zones.like.files.length) throw new Error("add at least one picture that you want more of");
    const share = limits.upload_bytes / (examples.like.files.length + examples.unlike.files.length);
    for (const [role, { files }] of Object.entries(examples)) {
      for (const file of files) body.append(role, await fitted(file, share), file.name);
    }
    return body;
  }

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    fill(submit, "Preparing the model…");
    fill(problem);
    try {
      const search = await request("POST", apiUrl("searches"), await filledIn());
      location.hash = pageUrl({ search: search.id });
    } catch (error) {
      fill(problem, capitalised(error.message));
      fill(submit, "Start search");
      submit.disabled = false;
    }
  }

  refresh();
  return form;
}
