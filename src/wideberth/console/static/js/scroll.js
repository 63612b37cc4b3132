// How far down each entry of the history was scrolled. The browser's own memory of it fails for lists that load late.

const NOTE_AFTER_MS = 150;
let isRestoring = false;

export function keepScrollNoted() {
  let timer;
  history.scrollRestoration = "manual";
  const note = () => history.replaceState({ ...history.state, scrollY }, "");
  addEventListener("scroll", () => {
    clearTimeout(timer);
    if (!isRestoring) timer = setTimeout(note, NOTE_AFTER_MS);
  });
  addEventListener("click", () => isRestoring || note(), { capture: true }); // a link may be about to leave
  addEventListener("popstate", () => clearTimeout(timer));
}

/** Goes there as soon as the page is long enough, unless its reader has begun to use it. */
export function restoreScroll(main, signal) {
  const [wanted, done] = [history.state?.scrollY ?? 0, new AbortController()];
  const observer = new ResizeObserver(() => {
    scrollTo(0, wanted);
    if (Math.abs(scrollY - wanted) < 1) stop();
  });

  function stop() {
    isRestoring = false;
    observer.disconnect();
    done.abort();
  }

  isRestoring = true;
  scrollTo(0, wanted);
  observer.observe(main);
  signal.addEventListener("abort", stop, { signal: done.signal });
  for (const type of ["wheel", "pointerdown", "keydown"]) addEventListener(type, stop, { signal: done.signal });
}
