import type { Sample } from "../motion/stream";
import { notify } from "../notices";
import { RADIANS } from "../road/geo";
import { eventTimeS, everySecond } from "./clock";

const SILENT_TICKS = 4;

interface MayAsk {
  requestPermission?: () => Promise<PermissionState>;
}

export function watchMotion(
  stopped: AbortSignal,
  onSample: (sample: Sample, event: DeviceMotionEvent) => void,
): void {
  let trouble: "motionRefused" | "tapNeeded" | null = null;
  let silentTicks = 0;

  const ask = async () => {
    try {
      const answer = await (window.DeviceMotionEvent as MayAsk | undefined)?.requestPermission?.();
      trouble = answer === "denied" ? "motionRefused" : null;
    } catch {
      trouble = "tapNeeded"; // Safari asks only within a tap, and a reload has had none
      addEventListener("click", ask, { once: true, signal: stopped });
    }
    if (trouble && !stopped.aborted) notify("motion", trouble);
  };
  void ask();

  const read = (event: DeviceMotionEvent) => {
    const { x, y, z } = event.accelerationIncludingGravity ?? {};
    if (x == null || y == null || z == null) return; // how a browser says that it has no sensor
    const { alpha, beta, gamma } = event.rotationRate ?? {};
    const rotation = [alpha, beta, gamma].map((degreesPerS) => (degreesPerS ?? 0) * RADIANS);
    silentTicks = 0;
    notify("motion", null);
    onSample({ timeS: eventTimeS(event), values: [x, y, z, ...rotation] }, event);
  };
  addEventListener("devicemotion", read, { signal: stopped });

  everySecond(stopped, () => {
    if (!document.hidden && ++silentTicks >= SILENT_TICKS) {
      notify("motion", trouble ?? "motionMissing");
    }
  });
}
