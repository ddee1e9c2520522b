// Keeps a screen up to date. Each refresh reads the whole state, so nothing depends on an unbroken connection.

const PACE_MS = 500;
const POLL_MS = 3000;

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Calls `load` every few seconds until the screen is left, and sooner when the returned function is called.
 * `onLink` hears whether the server answered.
 */
export function poll(load, { signal, fail }, onLink = () => {}) {
  let wake;
  const nextWaking = () => new Promise((resolve) => (wake = resolve));
  async function run() {
    let woken = nextWaking();
    for (;;) {
      await Promise.race([woken, pause(POLL_MS)]);
      woken = nextWaking();
      if (signal.aborted) return;
      if (document.hidden) continue;
      try {
        await load();
        onLink(true);
      } catch (error) {
        if (!error.willPass) return fail(error);
        onLink(false);
      }
    }
  }
  run();
  document.addEventListener("visibilitychange", () => wake(), { signal });
  return () => wake();
}

/** Returns a switch for a stream of events, which calls `onNews` at a pace that the eye can follow. */
export function newsFrom(url, signal, onNews) {
  let stream, timer;
  function listen(wanted) {
    // A browser has only six connections to a server, so hidden tabs give theirs up.
    if (!wanted || document.hidden || signal.aborted) {
      stream?.close();
      stream = null;
    } else if (!stream) {
      stream = new EventSource(url);
      stream.onerror = () => listen(false);
      stream.onmessage = () => {
        timer ??= setTimeout(() => {
          timer = null;
          onNews();
        }, PACE_MS);
      };
    }
  }
  signal.addEventListener("abort", () => listen(false));
  document.addEventListener("visibilitychange", () => listen(false), { signal });
  return listen;
}
