// Builds elements. Strings only ever become text nodes and attributes, never markup.

const ICONS = {
  up: "M7 11v9H4v-9zM7 11l4-7c2 0 3 1 2.5 3L13 10h5.5c1 0 1.7 1 1.5 2l-1.5 6.5c-.2 1-1 1.5-2 1.5H7",
  down: "M17 13V4h3v9zM17 13l-4 7c-2 0-3-1-2.5-3l.5-3H5.5c-1 0-1.7-1-1.5-2l1.5-6.5C5.7 4.5 6.5 4 7.5 4H17",
  copy: "M9 9h11v11H9zM15 9V4H4v11h5",
  close: "M6 6l12 12M18 6L6 18",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  picture: "M4 5h16v14H4zM4 16l5-5 4 4 3-2 4 3M15.5 9h.01",
};

/** `name` is a tag with classes, such as "p.hint". Attributes that start with "on" are listeners. */
export function h(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  return furnish(document.createElement(tag), classes, attributes, children);
}

export function svg(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, attributes, children);
}

function furnish(element, classes, attributes, children) {
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replaces the content, leaving out what is null or false. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
}

export function iconButton(name, label, onclick) {
  return h("button.quiet", { type: "button", title: label, "aria-label": label, onclick }, icon(name));
}

export function field(label, control, hint) {
  return h("label.field", {}, h("span", {}, label), control, hint && h("small", {}, hint));
}

export function emptyState(title, text, action) {
  return h("div.empty", {}, icon("picture"), h("h3", {}, title), h("p", {}, text), action);
}

/** A link to a stranger's address, or plain text if that is not on the web. */
export function outLink(address, text) {
  const isWeb = /^https?:\/\//i.test(address ?? "");
  return isWeb ? h("a", { href: address, target: "_blank", rel: "noopener noreferrer" }, text) : text;
}

/** Returns a function that redraws `element` when its data have changed, and keeps the focus on the same control. */
export function redrawing(element, draw) {
  let drawn;
  return (...data) => {
    const key = JSON.stringify(data);
    if (key === drawn) return;
    drawn = key;
    const focused = element.contains(document.activeElement) && document.activeElement;
    fill(element, draw(...data));
    if (!focused) return;
    const controls = [...element.querySelectorAll("a, button")];
    (controls.find((control) => control.textContent === focused.textContent) ?? controls[0])?.focus({
      preventScroll: true,
    });
  };
}

export function showDialog(name, label, ...content) {
  const dialog = h(`dialog.${name}`, { "aria-label": label, onclose: () => dialog.remove() });
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  fill(
    dialog,
    h(
      "div.sheet",
      {},
      iconButton("close", "Close", () => dialog.close()),
      content,
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function toast(text) {
  document.querySelector(".toast")?.remove();
  const note = h("p.toast", { role: "status" }, text);
  (document.querySelector("dialog[open]") ?? document.body).append(note);
  setTimeout(() => note.remove(), 5000);
}
