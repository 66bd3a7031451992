/** From Start to Stop: connects the sensors to the warnings, and to one trip after another. */

import { effect, signal } from "@preact/signals-core";
import { loadDetector, runModel } from "../models/run";
import { clearDrivingNotices, notify } from "../notices";
import { distanceM } from "../road/geo";
import { beginsNewTrip } from "../road/privacy";
import { type Fix, MAX_GAP_S, STANDING_MPS } from "../road/track";
import { Lookout, type Warning } from "../road/warnings";
import { Camera } from "../sensors/camera";
import { everySecond, nowS } from "../sensors/clock";
import { watchExtras } from "../sensors/extras";
import { watchMotion } from "../sensors/motion";
import { watchPosition } from "../sensors/position";
import { keepAwake, watchVisibility } from "../sensors/screen";
import { hazards, refreshHazards } from "../server/hazards";
import * as settings from "../storage/settings";
import { announce, wakeSound } from "../ui/sound";
import { Collector, type Label } from "./collector";
import { Hold } from "./hold";
import { Trip } from "./trip";

const DOUBLE_TAP_S = 2;
const FRESH_FIX_S = 3; // a moving vehicle has left an older one too far behind

export type ByHand = "reported" | "private" | "noFix";

export class Drive {
  /** Null while there is no good one. */
  readonly fix = signal<Fix | null>(null);
  readonly warnings = signal<Warning[]>([]);
  readonly isPrivate = signal(true);
  readonly distanceM = signal(0);
  readonly found = signal(0);
  /** Those of `found` that were in a private place. */
  readonly withheld = signal(0);
  readonly camera: Camera | null;
  readonly collecting = settings.collecting.value;

  #bytesAtStart = settings.bytesUsed.value;
  #stopping = new AbortController();
  #lookout = new Lookout();
  #trip!: Trip;
  #collector: Collector | null = null;
  #looking = false;
  #tappedS = 0;
  /** When the last fix came. Its own stamp may be by another clock. */
  #fixCameS = 0;

  /** Call it within the tap: only then will a phone ask for its sensors, or play a sound. */
  constructor(resumed?: Hold) {
    const stopped = this.#stopping.signal;
    clearDrivingNotices(); // a model may have answered after the last Stop
    this.#keepTotals(resumed ? settings.totals.value : null);
    const wantsCamera =
      settings.useCamera.value || (this.collecting && settings.collectVideo.value);
    const extras = this.collecting ? watchExtras(stopped) : () => [];
    this.#beginTrip(resumed ?? new Hold());
    watchMotion(stopped, (sample, event) => {
      this.#trip.addSample(sample);
      this.#collector?.addSample(sample, extras(event));
    });
    wakeSound(stopped);
    keepAwake(stopped);
    watchVisibility(stopped, () => this.#pause());
    watchPosition(stopped, (fix) => (fix ? this.#addFix(fix) : this.#loseFix()));
    everySecond(stopped, () => {
      if (this.#isFixStale()) this.warnings.value = [];
    });
    this.camera = wantsCamera ? new Camera(stopped) : null;
    runModel("load", "motion").catch(() => stopped.aborted || notify("model", "modelFailed"));
    void refreshHazards("now");
  }

  get bytesUsed(): number {
    return settings.bytesUsed.value - this.#bytesAtStart;
  }

  reportByHand(): ByHand {
    const fix = this.fix.value;
    this.label("pothole");
    if (!fix || (isMoving(fix) && this.#isFixStale())) return "noFix";
    if (Math.abs(nowS() - this.#tappedS) > DOUBLE_TAP_S) {
      this.#tappedS = nowS();
      this.#trip.reportByHand(fix);
    }
    return this.#trip.isPrivate(fix) ? "private" : "reported";
  }

  label(label: Label): void {
    this.#collector?.addLabel(label);
  }

  async stop(): Promise<void> {
    const ending = this.#endTrip();
    this.#stopping.abort();
    clearDrivingNotices();
    await ending;
  }

  /** Starts from those of before a reload, and saves them for the next until Stop. */
  #keepTotals(before: settings.Totals | null): void {
    if (before) {
      this.distanceM.value = before.distanceM;
      this.found.value = before.found;
      this.withheld.value = before.withheld;
      this.#bytesAtStart = before.bytesAtStart;
    }
    const stopSaving = effect(() => {
      settings.totals.value = {
        distanceM: this.distanceM.value,
        found: this.found.value,
        withheld: this.withheld.value,
        bytesAtStart: this.#bytesAtStart,
      };
    });
    this.#stopping.signal.addEventListener("abort", () => {
      stopSaving();
      settings.totals.value = null;
    });
  }

  #beginTrip(hold: Hold): void {
    this.#trip = new Trip(hold, (isPrivate) => {
      this.found.value++;
      if (isPrivate) this.withheld.value++;
    });
    const film = () => (settings.collectVideo.value ? (this.camera?.stream ?? null) : null);
    this.#collector = this.collecting ? new Collector(this.#trip, film) : null;
  }

  async #endTrip(): Promise<void> {
    const { hold } = this.#trip;
    await this.#pause();
    const destroyed = await hold.close();
    this.withheld.value += destroyed;
  }

  async #pause(): Promise<void> {
    this.#loseFix();
    await Promise.all([this.#collector?.pause(), this.#trip.pause()]);
  }

  #isFixStale(): boolean {
    return nowS() - this.#fixCameS > FRESH_FIX_S;
  }

  #loseFix(): void {
    this.fix.value = null;
    this.warnings.value = [];
  }

  #addFix(fix: Fix): void {
    const { course } = this.#trip.hold;
    if (course && beginsNewTrip(course, fix)) {
      void this.#endTrip();
      this.#beginTrip(new Hold());
    } else if (course && fix.timeS - course.last.timeS <= MAX_GAP_S && isMoving(fix)) {
      this.distanceM.value += distanceM(course.last, fix);
    }
    const warnings = this.#lookout.see(fix, hazards.value);
    const fresh = warnings.find((warning) => warning.fresh);
    if (fresh) announce(fresh.hazard);
    this.#trip.addFix(fix, this.#lookout.told);
    this.#collector?.addFix(fix);
    this.#fixCameS = nowS();
    this.fix.value = fix;
    this.warnings.value = warnings;
    this.isPrivate.value = this.#trip.isPrivate(fix);
    if (settings.useCamera.value && isMoving(fix) && !this.#looking) void this.#look(fix);
    void refreshHazards("whenStale");
  }

  /** One frame for each fix: it needs no guess at where it was taken, and the phone stays cool. */
  async #look(fix: Fix): Promise<void> {
    const trip = this.#trip;
    this.#looking = true;
    const frame = await this.camera?.frame();
    // The trip waits for each look, so it must not be given one that waits for a download.
    const ready = frame && (await loadDetector());
    if (frame && trip === this.#trip && !this.#stopping.signal.aborted) {
      if (ready) await trip.look(fix, frame);
      else notify("detector", "detectorFailed");
    }
    frame?.close();
    this.#looking = false;
  }
}

function isMoving(fix: Fix): boolean {
  return (fix.speedMps ?? 0) > STANDING_MPS;
}
