// Listens all the time, so that a take can reach back before its key and on past it, to a pause.

import { wavFile } from "./common.js";

const PROCESSING = ["echoCancellation", "noiseSuppression", "autoGainControl"];
const [PAUSE_BEFORE, PAUSE_AFTER, MOST_MARGIN] = [0.3, 0.4, 1.5]; // Seconds.
const LOUD_SHARE = 0.04; // Of the take's highest level: 28 dB below it.

const FAULTS = {
  NotAllowedError:
    "The browser may not use the microphone. Allow it with the icon beside the address, and in your system's privacy settings. Then try again.",
  NotFoundError: "No microphone was found. Plug one in, then try again.",
  NotReadableError: "The microphone is in use. Close the other program that has it, then try again.",
};

export class Microphone {
  #blocks = []; // Each has samples, their level, and the second at which they end.
  #now = 0;
  #start = null;
  #peak = 0;

  // `onLost` is called if it is unplugged.
  static async open(deviceId, onLost) {
    const audio = Object.fromEntries(PROCESSING.map((name) => [name, false]));
    if (deviceId) audio.deviceId = { exact: deviceId };
    const microphone = new Microphone();
    try {
      await microphone.#listen(await navigator.mediaDevices.getUserMedia({ audio }), onLost);
      return microphone;
    } catch (error) {
      microphone.close();
      if (deviceId && error.name === "OverconstrainedError") return Microphone.open(null, onLost);
      throw new Error(FAULTS[error.name] ?? `The microphone cannot be opened. ${error.message}`);
    }
  }

  async #listen(stream, onLost) {
    [this.track] = stream.getAudioTracks();
    this.track.addEventListener("ended", onLost);
    const settings = this.track.getSettings();
    this.deviceId = settings.deviceId;
    this.isProcessed = PROCESSING.some((name) => settings[name]);
    this.channels = Math.min(settings.channelCount ?? 1, 2);
    // At its own rate, it is not resampled. Firefox does not tell that, and WebKit may say 0.
    this.context = new AudioContext({ sampleRate: settings.sampleRate || undefined });
    await this.context.audioWorklet.addModule("capture.js");
    const options = { numberOfOutputs: 0, channelCount: this.channels, channelCountMode: "explicit" };
    const capture = new AudioWorkletNode(this.context, "capture", options);
    capture.port.onmessage = (event) => this.#hear(event.data);
    this.context.createMediaStreamSource(stream).connect(capture);
  }

  #hear(samples) {
    this.#now += samples.length / this.channels / this.context.sampleRate;
    this.#peak = samples.reduce((peak, sample) => Math.max(peak, Math.abs(sample)), this.#peak);
    const level = Math.sqrt(samples.reduce((sum, sample) => sum + sample ** 2, 0) / samples.length);
    this.#blocks.push({ samples, level, end: this.#now });
    while (this.#blocks[0].end < (this.#start ?? this.#now) - MOST_MARGIN) this.#blocks.shift();
  }

  close() {
    this.track?.stop();
    this.context?.close();
  }

  // The highest sample since the last call, in dB below full scale.
  peak() {
    const decibels = 20 * Math.log10(this.#peak + 1e-9);
    this.#peak = 0;
    return decibels;
  }

  // What was heard so far, such as a take that was played, is kept out of the next one.
  forget() {
    if (this.#start === null) this.#blocks = [];
  }

  start() {
    this.#start = this.#now;
  }

  cancel() {
    this.#start = null;
    this.forget();
  }

  // The take so far, from the last pause before its start.
  wav() {
    let first = this.#start;
    for (const block of this.#loudBlocks().reverse()) {
      if (block.end < first && block.end > first - PAUSE_BEFORE) first = block.end;
    }
    const blocks = this.#blocks.filter((block) => block.end > first - PAUSE_BEFORE);
    return wavFile(blocks.map((block) => block.samples), this.context.sampleRate, this.channels);
  }

  // Waits for a pause, since people press the key during their last word.
  async finish() {
    const [stop, deadline] = [this.#now, performance.now() + 1000 * MOST_MARGIN];
    const lastSound = () => Math.max(stop, this.#loudBlocks().at(-1)?.end ?? 0);
    while (this.#now < lastSound() + PAUSE_AFTER && performance.now() < deadline) {
      await new Promise((resolve) => setTimeout(resolve, 40));
    }
    const wav = this.wav();
    this.cancel();
    return wav;
  }

  #loudBlocks() {
    const levels = Float32Array.from(this.#blocks, (block) => block.level).sort();
    const [room, loud] = [0.2, 0.98].map((share) => levels[Math.floor(share * levels.length)]);
    const least = Math.max(LOUD_SHARE * loud, Math.min(4 * room, loud / 4));
    return this.#blocks.filter((block) => block.level > least);
  }
}
