/** Sounds, and never vibration: the phone would feel that as a pothole. */

import { notify } from "../notices";
import type { Hazard } from "../road/warnings";
import { nowS } from "../sensors/clock";
import { useSound } from "../storage/settings";
import { hazardName } from "./words";

const TUNES_HZ = { ready: [523, 784], noted: [659], warning: [988, 784, 988] };
const NOTE_S = 0.16;
const QUIET_S = 4; // a row of holes gets one warning
const RESUME_MS = 1000;

let audio: AudioContext | null = null;
let announcedS = 0;

/** A browser plays nothing before a tap, and may take the sound away again during a call. */
export function wakeSound(stopped: AbortSignal): void {
  if (!useSound.value) return;
  audio ??= new AudioContext();
  const context = audio;
  const check = () => {
    if (!stopped.aborted) notify("sound", context.state === "running" ? null : "tapNeeded");
  };
  const resume = () => {
    context.resume().catch(check);
    window.speechSynthesis?.speak(new SpeechSynthesisUtterance("")); // Safari's first needs a tap
  };
  resume();
  setTimeout(check, RESUME_MS);
  context.addEventListener("statechange", check, { signal: stopped });
  addEventListener("click", () => context.state === "running" || resume(), { signal: stopped });
  stopped.addEventListener("abort", () => context.suspend());
}

export function play(tune: keyof typeof TUNES_HZ): void {
  if (!useSound.value || !audio) return;
  for (const [beat, frequency] of TUNES_HZ[tune].entries()) {
    const startS = audio.currentTime + beat * NOTE_S;
    const [tone, volume] = [new OscillatorNode(audio, { frequency }), new GainNode(audio)];
    volume.gain.setValueAtTime(0, startS);
    volume.gain.linearRampToValueAtTime(tune === "warning" ? 0.8 : 0.3, startS + 0.01);
    volume.gain.exponentialRampToValueAtTime(0.001, startS + 2 * NOTE_S);
    tone.connect(volume).connect(audio.destination);
    tone.start(startS);
    tone.stop(startS + 2 * NOTE_S);
  }
}

export function announce(hazard: Hazard): void {
  if (!useSound.value || Math.abs(nowS() - announcedS) < QUIET_S) return;
  announcedS = nowS();
  play("warning");
  // Any other voice would send the words to its maker's server.
  const voice = window.speechSynthesis
    ?.getVoices()
    .find(({ localService, lang }) => localService && lang.startsWith("en"));
  if (!voice) return;
  const words = Object.assign(new SpeechSynthesisUtterance(`${hazardName(hazard)} ahead`), {
    voice,
  });
  setTimeout(() => speechSynthesis.speak(words), TUNES_HZ.warning.length * NOTE_S * 1000);
}
