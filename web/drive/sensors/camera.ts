import { notify } from "../notices";

const REAR = { facingMode: "environment", width: { ideal: 1280 }, height: { ideal: 720 } };

export class Camera {
  /** Must be in the page: Safari gives no frames from a video that is not shown. */
  readonly preview = Object.assign(document.createElement("video"), {
    muted: true,
    playsInline: true,
    autoplay: true,
  });
  stream: MediaStream | null = null;

  constructor(private readonly stopped: AbortSignal) {
    void this.#open();
    // A phone takes its camera back from a hidden page.
    const reopen = () => document.hidden || this.stream?.active !== false || this.#open();
    document.addEventListener("visibilitychange", reopen, { signal: stopped });
    stopped.addEventListener("abort", () => this.#close());
  }

  /** Null where the picture would be an old one, or blank. */
  async frame(): Promise<ImageBitmap | null> {
    const track = this.stream?.getVideoTracks()[0];
    if (track?.readyState !== "live" || track.muted) return null;
    if (this.preview.paused) await this.preview.play().catch(() => {});
    return this.preview.paused ? null : createImageBitmap(this.preview).catch(() => null);
  }

  async #open(): Promise<void> {
    try {
      this.stream = await navigator.mediaDevices.getUserMedia({ video: REAR });
    } catch (error) {
      const refused = (error as Error).name === "NotAllowedError";
      if (!this.stopped.aborted) notify("camera", refused ? "cameraRefused" : "cameraMissing");
      return;
    }
    if (this.stopped.aborted) return this.#close();
    notify("camera", null);
    this.preview.srcObject = this.stream;
    const lost = () => notify("camera", "cameraMissing");
    this.stream.getVideoTracks()[0]?.addEventListener("ended", lost, { signal: this.stopped });
  }

  #close(): void {
    for (const track of this.stream?.getTracks() ?? []) track.stop();
  }
}
