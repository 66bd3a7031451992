/** The sensors that no model reads, for collection mode. A browser may offer none of them. */

import { type Cell, rounded } from "../motion/csv";

export const EXTRA_COLUMNS = [
  ...["x", "y", "z"].map((axis) => `linear_${axis}`),
  ...["alpha", "beta", "gamma"].map((angle) => `orientation_${angle}`),
  ...["x", "y", "z"].map((axis) => `magnetic_${axis}`),
  "light_lux",
];

type Reading = number | null | undefined;
interface GenericSensor extends Record<"x" | "y" | "z" | "illuminance", Reading> {
  start(): void;
  stop(): void;
}

/** Gives a function that lists the latest readings, in the order of EXTRA_COLUMNS. */
export function watchExtras(stopped: AbortSignal): (event: DeviceMotionEvent) => Cell[] {
  let tilt: DeviceOrientationEvent | undefined;
  const turned = (event: DeviceOrientationEvent) => {
    tilt = event;
  };
  addEventListener("deviceorientation", turned, { signal: stopped });
  const [field, light] = [started("Magnetometer", stopped), started("AmbientLightSensor", stopped)];
  return ({ acceleration: linear }) =>
    [
      ...[linear?.x, linear?.y, linear?.z],
      ...[tilt?.alpha, tilt?.beta, tilt?.gamma],
      ...[field?.x, field?.y, field?.z],
      light?.illuminance,
    ].map((reading) => (reading == null ? null : rounded(reading, 2)));
}

function started(name: string, stopped: AbortSignal): GenericSensor | undefined {
  const Sensor: (new (options: object) => GenericSensor) | undefined = Reflect.get(window, name);
  const sensor = Sensor && new Sensor({ frequency: 10 });
  sensor?.start();
  stopped.addEventListener("abort", () => sensor?.stop());
  return sensor;
}
