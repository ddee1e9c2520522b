// One search, live.

import { createActions } from "./actions.js";
import { apiUrl, currentPlace, get, pageUrl, request } from "./api.js";
import { h, toast } from "./dom.js";
import { capitalised } from "./format.js";
import { newsFrom, poll } from "./live.js";
import { createResults } from "./results.js";
import { isActive } from "./status.js";
import { createQuestions, createSteering } from "./steering.js";

export async function searchScreen(id, account, context) {
  const path = `searches/${encodeURIComponent(id)}`;
  const offline = h("p.banner.offline", { role: "alert", hidden: true }, "The connection is lost. Trying again…");
  let selection = selectionInAddress();
  let refresh, view;

  /** Resolves to whether the search took the command. */
  async function command(body, done) {
    try {
      await request("POST", apiUrl(`${path}/commands`), body);
      if (done) toast(done);
      return true;
    } catch (error) {
      toast(capitalised(error.message));
      return false;
    } finally {
      refresh();
    }
  }

  const host = {
    picture: (item) => apiUrl(`${path}/picture`, { item }),
    largePicture: (item) => apiUrl(`${path}/picture`, { item, large: true }),
    select: (chosen) => (location.hash = pageUrl({ search: id, ...chosen })),
    rate(item, liked) {
      const isAtRest = !isActive(view) && view.state !== "finished";
      return command(
        { rate: { item, liked } },
        isAtRest && "Noted. The scores will follow when you resume the search.",
      );
    },
  };
  const parts = {
    actions: createActions(path, account.limits, command),
    questions: createQuestions(host),
    steering: createSteering(command),
  };
  for (const [name, part] of Object.entries(parts)) host[name] = part.element;
  const results = createResults(host);
  const listen = newsFrom(apiUrl(`${path}/events`), context.signal, () => refresh());

  async function load() {
    const asked = selection;
    view = await get(path, asked);
    if (context.signal.aborted) return;
    document.title = `${capitalised(view.objective)} · Tiara`;
    results.update(view, asked);
    for (const part of Object.values(parts)) part.update(view, asked);
    listen(isActive(view));
  }

  await load();
  refresh = poll(load, context, (isLinked) => (offline.hidden = isLinked));
  const onMove = () => {
    selection = selectionInAddress();
    refresh();
  };
  addEventListener("hashchange", onMove, { signal: context.signal });
  return [offline, results.element];
}

function selectionInAddress() {
  const { tag, skip } = currentPlace();
  return { tag: tag ?? null, skip: Math.max(0, parseInt(skip) || 0) };
}
