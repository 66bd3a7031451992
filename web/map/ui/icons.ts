import { svg } from "../../shared/dom";

// Strokes on a grid of 20.
const PATHS = {
  map: "M7.5 3.5 2.5 5.5v11l5-2 5 2 5-2v-11l-5 2zM7.5 3.5v11M12.5 5.5v11",
  phone:
    "M7 2.5h6a1.5 1.5 0 0 1 1.5 1.5v12a1.5 1.5 0 0 1-1.5 1.5H7A1.5 1.5 0 0 1 5.5 16V4A1.5 1.5 0 0 1 7 2.5zM9 14.5h2",
  upload: "M10 13V3.5M6 7.5l4-4 4 4M3.5 13v3.5h13V13",
  download: "M10 3.5V13M6 9l4 4 4-4M3.5 13v3.5h13V13",
  leave: "M8 3.5H4v13h4M13 6.5l3.5 3.5-3.5 3.5M16.5 10H8",
  close: "m5 5 10 10M15 5 5 15",
  link: "m8.5 11.5 3-3M9 6l1.2-1.2a3.5 3.5 0 0 1 5 5L14 11M11 14l-1.2 1.2a3.5 3.5 0 0 1-5-5L6 9",
  filter: "M3 5.5h14M5.5 10h9M8 14.5h4",
  fit: "M3.5 7.5v-4h4M12.5 3.5h4v4M16.5 12.5v4h-4M7.5 16.5h-4v-4",
  plus: "M10 4v12M4 10h12",
  minus: "M4 10h12",
  search: "M14 9A5 5 0 1 1 4 9a5 5 0 0 1 10 0zM12.7 12.7l4 4",
  done: "m4.5 10.5 3.5 3.5 7.5-8",
  warning: "M10 3 2.5 16.5h15zM10 8.5v3.5M10 14.3v.1",
};

export type IconName = keyof typeof PATHS;

export function icon(name: IconName): SVGElement {
  const attributes = { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: PATHS[name] }));
}
