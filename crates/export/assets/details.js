// One picture: as an image, its buttons, and the dialog with all that is known of it.

import { h, icon, iconButton, outLink, showDialog, toast } from "./dom.js";
import { formatLicense, formatScore } from "./format.js";

export function pictureOf(host, hit) {
  const alt = hit.title ?? hit.tags?.join(", ") ?? hit.credit;
  const missing = () => h("span.missing", {}, icon("picture"), "Picture unavailable");
  const src = host.picture(hit.id);
  if (!src) return missing();
  const image = h("img", { alt, loading: "lazy", decoding: "async", src });
  image.addEventListener("error", () => image.replaceWith(missing()));
  return image;
}

export function copyButton(hit) {
  return iconButton("copy", "Copy the credit line", async () => {
    try {
      await navigator.clipboard.writeText(hit.credit);
      toast("Credit line copied");
    } catch {
      toast("This browser keeps its clipboard shut: open the picture and select its credit line");
    }
  });
}

/** `button` draws one of the two from its icon, label and action. */
export function ratingButtons(host, hit, button = iconButton) {
  return [true, false].map((liked) => {
    const rate = () => host.rate(hit.id, liked);
    const element = liked ? button("up", "More like this", rate) : button("down", "Less like this", rate);
    element.setAttribute("aria-pressed", hit.liked === liked);
    return element;
  });
}

/** A checkpoint has only a score and a credit, so the rest may be absent. */
export function showDetails(host, hit, ratable) {
  const closing = (action) => () => {
    dialog.close();
    action();
  };
  const fact = (name, value) => value && [h("dt", {}, name), h("dd", {}, value)];
  const chip = (tag) =>
    h("button.chip", { type: "button", onclick: closing(() => host.select({ tag, skip: 0 })) }, tag);
  const labelled = (name, label, action) =>
    h("button", { type: "button", onclick: closing(action) }, icon(name), label);
  const picture = pictureOf(host, hit);
  const dialog = showDialog(
    "details",
    "Picture",
    h("div.stage", {}, picture),
    h(
      "div.facts",
      {},
      h("h2", {}, hit.title ?? hit.id),
      h(
        "dl",
        {},
        fact("Score", formatScore(hit.score)),
        fact("Creator", hit.creator),
        fact("Size", hit.width && `${hit.width} × ${hit.height}`),
        fact("Licence", hit.tags && formatLicense(hit)),
        fact("Page", outLink(hit.page_url, hit.page_url)),
      ),
      hit.tags && h("div.chips", {}, hit.tags.map(chip)),
      h("div.credit", {}, h("p", {}, hit.credit), copyButton(hit)),
      ratable && h("div.row", {}, ratingButtons(host, hit, labelled)),
    ),
  );
  // The large size may have to wait for its host's quota, so the small one stands in.
  if (host.largePicture) {
    const large = h("img", {
      alt: picture.alt,
      src: host.largePicture(hit.id),
      onload: () => picture.replaceWith(large),
    });
  }
}
