/** A site as the API gives it. */

export type DamageType =
  "pothole" | "longitudinal_crack" | "transverse_crack" | "alligator_crack" | "crack" | "bump";
export type Status = "candidate" | "confirmed" | "repaired" | "dismissed";
export type Work = "scheduled" | "awaiting_verification";

export interface SiteProperties {
  id: number;
  status: Status;
  probability: number;
  type_1: DamageType | null;
  confidence_1: number | null;
  count_1: number;
  type_2: DamageType | null;
  confidence_2: number | null;
  count_2: number;
  type_3: DamageType | null;
  confidence_3: number | null;
  count_3: number;
  reports: number;
  passes: number;
  hits: number;
  devices: number;
  severity: number | null;
  depth_cm: number | null;
  depth_error_cm: number | null;
  heading_deg: number | null;
  first_seen: string;
  last_seen: string;
  address: string | null;
  work: Work | null;
}

export interface Site {
  type: "Feature";
  id: number;
  geometry: { type: "Point"; coordinates: [lon: number, lat: number] };
  properties: SiteProperties;
}

export interface FeaturePage<Feature> {
  features: Feature[];
  links: { rel: string; href: string }[];
}

export const TYPE_NAMES: Record<DamageType, string> = {
  pothole: "Pothole",
  longitudinal_crack: "Longitudinal crack",
  transverse_crack: "Transverse crack",
  alligator_crack: "Alligator crack",
  crack: "Crack",
  bump: "Bump",
};
