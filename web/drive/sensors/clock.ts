/** One clock for every sensor, in Unix seconds. */

const STEP_MS = 500;
let originMs = 0;

export function nowS(): number {
  return Date.now() / 1000;
}

/** Events are stamped by a clock that is even, but may stand still while the phone sleeps. */
export function eventTimeS(event: Event): number {
  const presentOriginMs = Date.now() - performance.now();
  if (Math.abs(presentOriginMs - originMs) > STEP_MS) originMs = presentOriginMs;
  return (originMs + event.timeStamp) / 1000;
}

export function everySecond(stopped: AbortSignal, task: () => void): void {
  const timer = setInterval(task, 1000);
  stopped.addEventListener("abort", () => clearInterval(timer));
}
