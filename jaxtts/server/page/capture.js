// Runs on the browser's audio thread, and passes on the microphone's samples as they are.

registerProcessor(
  "capture",
  class extends AudioWorkletProcessor {
    process([channels]) {
      if (channels.length) {
        const samples = new Float32Array(channels.length * channels[0].length);
        channels.forEach((channel, number) => {
          channel.forEach((sample, frame) => (samples[frame * channels.length + number] = sample));
        });
        this.port.postMessage(samples, [samples.buffer]);
      }
      return true;
    }
  },
);
