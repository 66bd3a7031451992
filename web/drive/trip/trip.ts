/** Turns one trip's readings into reports, a track and roughness, and puts them in its hold. */

import { runModel } from "../models/run";
import type { Sight } from "../models/worker";
import { joltsIn, Stretches } from "../motion/findings";
import { type Chunk, MotionStream, type Sample, timeAt } from "../motion/stream";
import { notify } from "../notices";
import { distanceM, type Place } from "../road/geo";
import { extended, touches } from "../road/privacy";
import type { Fix } from "../road/track";
import type { Hazard } from "../road/warnings";
import { sendEvidence } from "../storage/settings";
import { takingTurns } from "../turns";
import type { Hold } from "./hold";
import {
  fixItem,
  type Item,
  joltItems,
  pictureItem,
  reportItem,
  type Sensor,
  signalItems,
  stretchItems,
} from "./items";

const SAVE_EVERY_S = 5;
const RELEASE_EVERY_S = 30;
const RECENT_FIXES = 120; // more than a chunk spans
const LOOK_LASTS_S = 2.5; // a frame shows about this much of the road to come
const BY_HAND_CONFIDENCE = 0.9;
const CLASSES = ["longitudinal_crack", "transverse_crack", "alligator_crack", "pothole"] as const;
const DETECTION_COLUMNS = 6;
// Every frame of a cracked street has a find, and every picture is the driver's data.
const PICTURE_EVERY_M = { pothole: 30, crack: 200 };

export class Trip {
  #fixes: Fix[] = [];
  /** Fixes wait for the models, because a track says which detectors were watching it. */
  #unjudged: { fix: Fix; warned: Hazard[] }[] = [];
  #looksS: number[] = [];
  #pictured: Partial<Record<keyof typeof PICTURE_EVERY_M, Place>> = {};
  #savedS = 0;
  #releasedS = 0;
  #inTurn = takingTurns();
  #stretches = new Stretches();
  #stream = new MotionStream(
    () => this.#fixes,
    (chunk) => this.#inTurn(() => this.#feel(chunk)),
  );

  constructor(
    readonly hold: Hold,
    private readonly onReport: (isPrivate: boolean) => void,
  ) {}

  isPrivate(place: Place): boolean {
    return touches([place], this.hold.hidden);
  }

  addSample(sample: Sample): void {
    this.#stream.add(sample);
  }

  addFix(fix: Fix, warned: Hazard[]): void {
    this.hold.course = extended(this.hold.course, fix);
    this.#fixes = [...this.#fixes.slice(-RECENT_FIXES), fix];
    this.#unjudged.push({ fix, warned });
    this.#stream.tick(fix.timeS);
    const unwatchedS = Math.min(this.#stream.pendingFromS, fix.timeS - LOOK_LASTS_S);
    void this.#inTurn(() => this.#judgeFixes(unwatchedS, Number.POSITIVE_INFINITY));
    if (fix.timeS - this.#releasedS >= RELEASE_EVERY_S) {
      this.#releasedS = this.#savedS = fix.timeS;
      void this.hold.release();
    } else if (fix.timeS - this.#savedS >= SAVE_EVERY_S) {
      this.#savedS = fix.timeS;
      void this.hold.save();
    }
  }

  /** Runs the detector on a frame that was taken at `fix`. */
  look(fix: Fix, frame: ImageBitmap): Promise<void> {
    const seeing = runModel("see", frame, [frame]).then(
      (sight) => {
        notify("detector", sight.dark ? "tooDark" : null);
        if (!sight.dark) this.#addSight(fix, sight);
      },
      () => notify("detector", "detectorFailed"),
    );
    return this.#inTurn(() => seeing);
  }

  reportByHand(fix: Fix): void {
    this.#add([reportItem(fix, "person", "pothole", BY_HAND_CONFIDENCE)]);
    void this.hold.save();
  }

  /** Analyses what has come so far, because no more is coming for now. */
  async pause(): Promise<void> {
    this.#stream.endRun();
    const untilS = this.#fixes.at(-1)?.timeS ?? 0;
    await this.#inTurn(() => this.#judgeFixes(untilS, Number.POSITIVE_INFINITY));
    await this.hold.release();
  }

  async #feel(chunk: Chunk): Promise<void> {
    const { grid, rateHz } = chunk;
    const outputs = await runModel("feel", { grid, rateHz }).catch(() => null);
    notify("model", outputs ? null : "modelFailed");
    if (!outputs) return;
    const reports = joltsIn(chunk, outputs).flatMap(joltItems);
    const signal = reports.length && sendEvidence.value ? await signalItems(chunk) : [];
    const stretches = this.#stretches.add(chunk, outputs).flatMap(stretchItems);
    this.#judgeFixes(timeAt(chunk, chunk.coreEnd), timeAt(chunk, chunk.coreFirst));
    this.#add([...reports, ...stretches, ...signal]);
    await this.hold.save();
  }

  #addSight(fix: Fix, { detections, picture }: Sight): void {
    this.#looksS = [...this.#looksS.slice(-RECENT_FIXES), fix.timeS];
    const best = new Map<(typeof CLASSES)[number], number>();
    for (let row = 0; row < detections.length; row += DETECTION_COLUMNS) {
      const type = CLASSES[Number(detections[row + 5])];
      if (type && !best.has(type)) best.set(type, Number(detections[row + 4]));
    }
    this.#add([...best].map(([type, confidence]) => reportItem(fix, "vision", type, confidence)));
    const subject = best.has("pothole") ? "pothole" : "crack";
    const before = this.#pictured[subject];
    if (!picture || !sendEvidence.value || this.isPrivate(fix)) return;
    if (before && distanceM(before, fix) < PICTURE_EVERY_M[subject]) return;
    this.#pictured[subject] = fix;
    this.#add([pictureItem(fix, picture)]);
  }

  #judgeFixes(untilS: number, feltFromS: number): void {
    const count = this.#unjudged.findLastIndex(({ fix }) => fix.timeS <= untilS) + 1;
    for (const { fix, warned } of this.#unjudged.splice(0, count)) {
      const sensors: Sensor[] = fix.timeS >= feltFromS ? ["motion"] : [];
      const seen = this.#looksS.some((timeS) => Math.abs(fix.timeS - timeS) <= LOOK_LASTS_S);
      this.hold.add(fixItem(fix, seen ? [...sensors, "vision"] : sensors, warned));
    }
  }

  #add(items: Item[]): void {
    this.hold.add(...items);
    for (const { kind, places } of items) {
      if (kind === "report") this.onReport(touches(places, this.hold.hidden));
    }
  }
}
