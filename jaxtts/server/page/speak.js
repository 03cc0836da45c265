// Asks for raw samples, and queues each part for playing as it arrives.

import { ask, element, tell, wavFile } from "./common.js";

const SAMPLE_RATE = 24000;
const MOST_CHARACTERS = 4096;
const LEAD_SECONDS = 0.05;

const [form, text, speaker, speed, download] = ["form", "text", "speaker", "speed", "download"].map(element);
let current = null; // The AbortController of the speech that is under way.

function showSettings() {
  const count = [...text.value].length;
  element("count").textContent = `${count} of ${MOST_CHARACTERS} characters`;
  element("count").classList.toggle("alarm", count > MOST_CHARACTERS);
  text.setCustomValidity(count > MOST_CHARACTERS ? "This is too long. Speak it in parts." : "");
  element("speed-shown").textContent = `${Number(speed.value).toFixed(1)}×`;
}

// Yields 16-bit samples. The network may cut one of them in two.
async function* samplesOf(response) {
  const reader = response.body.getReader();
  let odd = [];
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const bytes = new Uint8Array(odd.length + part.value.length);
    bytes.set(odd);
    bytes.set(part.value, odd.length);
    odd = bytes.slice(bytes.length - (bytes.length % 2));
    if (bytes.length > 1) yield new Int16Array(bytes.buffer, 0, bytes.length >> 1);
  }
}

// Returns the time at which these samples will end.
function queue(context, samples, earliest) {
  const source = context.createBufferSource();
  source.buffer = context.createBuffer(1, samples.length, SAMPLE_RATE);
  source.buffer.getChannelData(0).set(Float32Array.from(samples, (sample) => sample / 32768));
  source.connect(context.destination);
  const start = earliest > context.currentTime ? earliest : context.currentTime + LEAD_SECONDS;
  source.start(start);
  return start + samples.length / SAMPLE_RATE;
}

async function play(context, signal) {
  const request = { input: text.value, voice: speaker.value, speed: Number(speed.value) };
  const response = await ask("v1/audio/speech", {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${element("key").value}` },
    body: JSON.stringify({ ...request, response_format: "pcm" }),
    signal,
  });
  tell("status", "Speaking…");
  const parts = [];
  let end = 0;
  for await (const samples of samplesOf(response)) {
    parts.push(samples);
    end = queue(context, samples, end);
  }
  URL.revokeObjectURL(download.href);
  download.href = URL.createObjectURL(wavFile(parts, SAMPLE_RATE));
  download.hidden = false;
  while (context.currentTime < end) {
    element("progress").value = context.currentTime / end;
    await new Promise((resolve) => setTimeout(resolve, 50));
    signal.throwIfAborted();
  }
}

async function speak() {
  current?.abort();
  const own = (current = new AbortController());
  const context = new AudioContext({ sampleRate: SAMPLE_RATE });
  own.signal.addEventListener("abort", () => context.close());
  element("stop").disabled = false;
  download.hidden = true;
  tell("status", "Asking…");
  const fault = await play(context, own.signal).catch((error) => error);
  if (current !== own) return; // Another text has taken its place.
  if (own.signal.aborted) tell("status", "Stopped.");
  else tell("status", fault?.message ?? "Done.", Boolean(fault));
  own.abort();
  if (document.activeElement === element("stop")) element("speak").focus();
  element("stop").disabled = true;
  element("progress").value = 0;
}

async function listSpeakers() {
  const listing = await (await ask("v1/audio/voices")).json();
  speaker.replaceChildren(...listing.voices.map((voice) => new Option(voice.name, voice.id)));
  element("key-field").hidden = !listing.needs_key;
}

form.addEventListener("input", showSettings);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  speak();
});
element("stop").addEventListener("click", () => current?.abort());
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") current?.abort();
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
showSettings();
listSpeakers().catch((error) => tell("status", error.message, true));
