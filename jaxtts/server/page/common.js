// What the page for speaking and the studio share.

export const element = (id) => document.getElementById(id);

export function tell(id, message, isFault = false) {
  element(id).textContent = message;
  element(id).classList.toggle("alarm", isFault);
}

// A refusal becomes an Error with the server's own words.
export async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response;
}

// The parts are all Int16Array or all Float32Array, with their channels interleaved.
export function wavFile(parts, sampleRate, channels = 1) {
  const size = parts.reduce((sum, part) => sum + part.byteLength, 0);
  const [code, bytes] = parts[0] instanceof Float32Array ? [3, 4] : [1, 2];
  const whole = (...numbers) => new Uint32Array(numbers);
  const half = (...numbers) => new Uint16Array(numbers);
  const frame = bytes * channels;
  const format = [whole(16), half(code, channels), whole(sampleRate, frame * sampleRate), half(frame, 8 * bytes)];
  const header = ["RIFF", whole(36 + size), "WAVEfmt ", ...format, "data", whole(size)];
  return new Blob([...header, ...parts], { type: "audio/wav" });
}
