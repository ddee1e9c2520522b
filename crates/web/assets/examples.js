// Example pictures: dropped or chosen, previewed, and made small enough to upload.

import { fill, h, icon, iconButton } from "./dom.js";
import { formatCount } from "./format.js";

const PREVIEWS = 11;
const PREVIEW_EDGE = 128;
/** The shorter edge of an upload that had to be reduced. The built-in models look at 224 pixels. */
const UPLOAD_EDGE = 320;

export function createDropZone(label) {
  const files = [];
  const previews = h("ul.previews", {});
  const input = h("input", {
    type: "file",
    multiple: true,
    accept: "image/*",
    "aria-label": label,
    onchange: () => add(input.files),
  });
  const target = h(
    "label.drop",
    {},
    icon("picture"),
    h("strong", {}, label),
    h("small", {}, "Drop pictures here, or choose files"),
    input,
  );
  target.addEventListener("dragover", (event) => event.preventDefault());
  target.addEventListener("drop", (event) => {
    event.preventDefault();
    add(event.dataTransfer.files);
  });
  const tiles = new WeakMap();

  function add(more) {
    files.push(...more);
    input.value = "";
    changed();
  }

  function preview(file) {
    const picture = h("span", { title: file.name }, file.name);
    // What the browser cannot read keeps its name, and the server says what is wrong with it.
    reduced(file, PREVIEW_EDGE).then(
      (canvas) => fill(picture, canvas),
      () => {},
    );
    const remove = () => {
      files.splice(files.indexOf(file), 1);
      changed();
    };
    return tiles.set(file, h("li", {}, picture, iconButton("close", `Remove ${file.name}`, remove))).get(file);
  }

  function changed() {
    const others =
      files.length > PREVIEWS && h("li", {}, h("span", {}, `${formatCount(files.length - PREVIEWS)} more`));
    fill(
      previews,
      files.slice(0, PREVIEWS).map((file) => tiles.get(file) ?? preview(file)),
      others,
    );
    previews.dispatchEvent(new Event("input", { bubbles: true }));
  }

  return { element: h("div", {}, target, previews), files };
}

/** The file itself if it takes at most `bytes`, or else a smaller copy. */
export async function fitted(file, bytes) {
  if (file.size <= bytes) return file;
  const canvas = await reduced(file, UPLOAD_EDGE).catch(() => {
    throw new Error(`“${file.name}” is too large to send, and this browser cannot reduce it: leave it out`);
  });
  return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.9));
}

async function reduced(file, shorterEdge) {
  const bitmap = await createImageBitmap(file);
  const scale = Math.min(1, shorterEdge / Math.min(bitmap.width, bitmap.height));
  const [width, height] = [bitmap.width, bitmap.height].map((edge) => Math.round(edge * scale));
  const canvas = h("canvas", { width, height });
  const context = Object.assign(canvas.getContext("2d"), { fillStyle: "white", imageSmoothingQuality: "high" });
  context.fillRect(0, 0, width, height);
  context.drawImage(bitmap, 0, 0, width, height);
  bitmap.close();
  return canvas;
}
