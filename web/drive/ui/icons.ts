import { svg } from "../../shared/dom";

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";

/** Strokes on a grid of 24. */
const PATHS = {
  bump: "M2 17h4c2 0 2.5-8 6-8s4 8 6 8h4",
  camera: "M3 8h4l2-3h6l2 3h4v11H3zM12 9.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7z",
  close: "M6 6l12 12M18 6L6 18",
  crack: "M13 2l-4 6 5 4-4 4 2 6M14 12l5-2M9 8L5 9",
  done: `${RING}M8 12.5l3 3 5-6`,
  info: `${RING}M12 7.5v5.5M12 16.4v.1`,
  next: "M9 5l7 7-7 7",
  pothole:
    "M1.5 14h10l1.5 6 2.5 1.5 1.5-2 2 .5 1.5-6h2M6.5 2.5a4.7 4.7 0 1 0 0 9.4 4.7 4.7 0 0 0 0-9.4zM6.5 7.2v.1",
  record: `${RING}M12 9.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5z`,
  remove: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  save: "M12 4v11M7 11l5 5 5-5M5 20h14",
  settings:
    "M4 7h9M19 7h1M4 17h1M11 17h9M16 4a3 3 0 1 0 0 6 3 3 0 0 0 0-6zM8 14a3 3 0 1 0 0 6 3 3 0 0 0 0-6z",
  shield: "M12 3l8 3v6c0 4.5-3.5 7.5-8 9-4.5-1.5-8-4.5-8-9V6zM9 12l2.2 2.2L15 10",
  unsure: `${RING}M9.5 9.5a2.5 2.5 0 1 1 3.5 2.3c-.7.4-1 .9-1 1.7M12 16.7v.1`,
  waiting: `${RING}M12 7v5l3 2`,
};

export type IconName = keyof typeof PATHS;

export function icon(name: IconName): SVGElement {
  const attributes = { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: PATHS[name] }));
}

/** A road to the horizon, which fills whatever it is put in. */
export function landscape(): SVGElement {
  const frame = { viewBox: "0 0 400 160", preserveAspectRatio: "none", "aria-hidden": "true" };
  const shapes = {
    far: "M0 26C50 2 100 4 150 30S280 14 320 8s60 4 80 12V160H0z",
    near: "M0 52C70 30 130 40 200 42s130-14 200 6V160H0z",
    tarmac: "M195 42h10L340 160H60z",
    paint:
      "M199.6 46h.8l.2 6h-1.2zM199.2 60h1.6l.4 11h-2.4zM198.4 83h3.2l.7 19h-4.6z" +
      "M197.2 119h5.6l1.1 31h-7.8z",
  };
  const paths = Object.entries(shapes).map(([name, d]) => svg("path", { class: name, d }));
  return svg("svg", { class: "landscape", ...frame }, ...paths);
}
