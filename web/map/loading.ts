/** Asking again and again, without an old answer ever replacing a newer one. */

/** Wraps `load` so that each call cancels the one before it. */
export function latestOnly<Arguments extends unknown[]>(
  load: (signal: AbortSignal, ...rest: Arguments) => Promise<void>,
  failed: (error: unknown) => void,
): (...rest: Arguments) => Promise<void> {
  let running = new AbortController();
  return async (...rest) => {
    running.abort();
    running = new AbortController();
    const { signal } = running;
    await load(signal, ...rest).catch((error) => signal.aborted || failed(error));
  };
}

/** Tells whether a value differs from the last, so that a refresh with no news redraws nothing. */
export function changeDetector(): (value: unknown) => boolean {
  let last: string | undefined;
  return (value) => {
    const before = last;
    last = JSON.stringify(value);
    return last !== before;
  };
}

/** Runs `refresh` for as long as the page is open, but only while someone can see `element`. */
export async function keepFresh(
  element: HTMLElement,
  everyS: () => number,
  refresh: () => unknown,
) {
  for (;;) {
    await pause(everyS() * 1000);
    if (element.isConnected && !element.hidden && !document.hidden) await refresh();
  }
}

export function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
