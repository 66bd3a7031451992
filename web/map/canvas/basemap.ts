import type { Map as MapLibre, StyleSpecification } from "maplibre-gl";
import { call } from "../../shared/api";

/**
 * Slides a style's layers under ours. The map starts without one, so that the sites never wait
 * for another host, and are still there when it is down.
 */
export async function addBasemap(map: MapLibre, url: string, under: string): Promise<void> {
  const style = await call<StyleSpecification>(url, { timeoutMs: 10_000 });
  if (style.glyphs) map.setGlyphs(style.glyphs);
  if (typeof style.sprite === "string") map.setSprite(style.sprite);
  else for (const sprite of style.sprite ?? []) map.addSprite(sprite.id, sprite.url);
  for (const [id, source] of Object.entries(style.sources)) map.addSource(id, source);
  for (const layer of style.layers) map.addLayer(layer, under);
}
