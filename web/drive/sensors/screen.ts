import { notify } from "../notices";
import { nowS } from "./clock";

const WORTH_TELLING_S = 3;
const TELL_FOR_MS = 15_000;

/** The lock lapses whenever the page is hidden, so it is asked for again on each return. */
export function keepAwake(stopped: AbortSignal): void {
  let lock: WakeLockSentinel | null = null;
  const ask = async () => {
    if (document.hidden || lock?.released === false) return;
    lock = await (navigator.wakeLock?.request("screen").catch(() => null) ?? null);
    if (stopped.aborted) return lock?.release();
    notify("screen", lock ? null : "mayDim");
    lock?.addEventListener("release", () => document.hidden || notify("screen", "mayDim"), {
      signal: stopped,
    });
  };
  void ask();
  document.addEventListener("visibilitychange", ask, { signal: stopped });
  addEventListener("click", ask, { signal: stopped });
  stopped.addEventListener("abort", () => lock?.release());
}

export function watchVisibility(stopped: AbortSignal, onHidden: () => void): void {
  let hiddenS = nowS();
  const changed = () => {
    if (document.hidden) {
      hiddenS = nowS();
      onHidden();
    } else if (nowS() - hiddenS > WORTH_TELLING_S) {
      notify("visibility", "wasHidden");
      setTimeout(() => notify("visibility", null), TELL_FOR_MS);
    }
  };
  document.addEventListener("visibilitychange", changed, { signal: stopped });
}
