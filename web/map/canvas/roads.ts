/** How a stretch of road is drawn and described, in each layer. */

import { ago, counted, label, percent } from "../words";

export interface Look {
  grade?: "good" | "fair" | "poor" | null;
  surface?: string | null;
  condition?: "good" | "moderate" | "bad" | null;
}

export interface Segment extends Look {
  iri_m_per_km?: number | null;
  width_m?: number | null;
  speed_factor?: number | null;
  passes: number;
  last_seen: string;
}

export interface Stroke {
  colour: string;
  width: number;
  kerb?: string;
}

// Blues and purples, which the sites do not use. A worse road is also a wider line.
export const ROUGHNESS = {
  good: { colour: "#a8c9e8", width: 2.5 },
  fair: { colour: "#7f86d6", width: 4 },
  poor: { colour: "#5d2490", width: 6 },
};
export const SURFACE_COLOURS: Record<string, string> = {
  asphalt: "#4a5666",
  paving_stones: "#b45fb0",
  concrete: "#58b5c9",
  unpaved: "#a5763f",
};
export const CONDITION_WIDTHS = { good: 2.5, moderate: 4.5, bad: 7 };
export const PLAIN_ROAD = { colour: "#ffffff", width: 4, kerb: "#d3d9e0" };
const UNKNOWN = { colour: "#b4bcc6", width: 2.5 };

export function roughnessStroke({ grade }: Look): Stroke {
  return grade ? ROUGHNESS[grade] : UNKNOWN;
}

export function pavementStroke({ surface, condition }: Look): Stroke {
  return {
    colour: SURFACE_COLOURS[surface ?? ""] ?? UNKNOWN.colour,
    width: CONDITION_WIDTHS[condition ?? "good"],
  };
}

/** A line for each thing that is known of it. */
export function describe(segment: Segment): string {
  const { grade, iri_m_per_km, surface, condition, width_m, speed_factor } = segment;
  return [
    grade && `${label(grade)}: IRI about ${iri_m_per_km?.toFixed(1)} m/km`,
    surface && label(surface),
    condition && `${label(condition)} condition`,
    width_m && `${width_m.toFixed(1)} m wide`,
    speed_factor != null && `Suits ${percent(speed_factor)} of full speed`,
    `${counted(segment.passes, "pass", "passes")}, the last ${ago(segment.last_seen)}`,
  ]
    .filter(Boolean)
    .join("\n");
}
