import type { SiteProperties } from "../../shared/sites";
import { tag } from "../ui/parts";

export function statusTag({ status, work }: SiteProperties): HTMLElement {
  if (work === "scheduled") return tag("Scheduled", "info");
  if (status === "repaired")
    return work ? tag("Repaired, unverified", "info") : tag("Repaired", "good");
  if (status === "confirmed") return tag("Confirmed", "warn");
  return tag(status === "candidate" ? "Candidate" : "Dismissed");
}
