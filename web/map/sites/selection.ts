/** The sites that are ticked. They stay so when the map moves away from them. */

import type { Site } from "../../shared/sites";
import { api } from "../session";
import type { Listing } from "./lists";

const IDS_IN_AN_ADDRESS = 400;

export class Selection {
  #sites = new Map<number, Site>();

  get sites(): Site[] {
    return [...this.#sites.values()];
  }

  has(id: number): boolean {
    return this.#sites.has(id);
  }

  set(site: Site, isTicked: boolean): void {
    if (isTicked) this.#sites.set(site.id, site);
    else this.#sites.delete(site.id);
  }

  clear(): void {
    this.#sites.clear();
  }

  /** An action must never reach a site that no view would list now, such as one just dismissed. */
  async update({ entries, filters }: Listing, signal: AbortSignal): Promise<void> {
    const current = new Map(entries.map(({ site }) => [site.id, site]));
    const unlisted = [...this.#sites.keys()].filter((id) => !current.has(id));
    for (let at = 0; at < unlisted.length; at += IDS_IN_AN_ADDRESS) {
      const ids = unlisted.slice(at, at + IDS_IN_AN_ADDRESS).join();
      const url = `/v1/sites?${new URLSearchParams({ ...filters, ids })}`;
      const { features } = await api<{ features: Site[] }>(url, { signal });
      for (const site of features) current.set(site.id, site);
    }
    for (const id of unlisted) if (!current.has(id)) this.#sites.delete(id);
    for (const [id, site] of current) if (this.has(id)) this.#sites.set(id, site);
  }
}
