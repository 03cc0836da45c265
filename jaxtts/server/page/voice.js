// How much is recorded, and the voice: training it, hearing it and taking it away.

import { ask, element, tell } from "./common.js";
import { change, counted, onState, play, post, state } from "./link.js";

const SOUNDS_SHOWN = 8;
let [training, timer] = [null, null];

const say = (message, isFault) => tell("voice-status", message, isFault);

function drawAmount() {
  const { minutes, goal, missing } = state;
  element("amount").value = minutes / goal;
  element("minutes-recorded").textContent =
    `${minutes.toFixed(1)} minutes recorded. ` + (minutes < goal ? `Aim for ${goal}.` : "That is enough to train on.");
  const sounds = missing.slice(0, SOUNDS_SHOWN).map(({ sound, word }) => `${sound} in “${word}”`);
  const rest = missing.length > SOUNDS_SHOWN ? ", and more" : "";
  element("missing").hidden = !state.prompts.length || !state.takes.length;
  element("missing").textContent = missing.length
    ? `${counted(missing.length, "sound")} still missing or rare: ${sounds.join(", ")}${rest}.`
    : "Every sound is covered.";
  element("train").disabled = !state.takes.length;
}

function timeLeft(seconds) {
  if (seconds < 5) return "Finishing…";
  const minutes = Math.round(seconds / 60);
  return `About ${seconds < 55 ? `${5 * Math.round(seconds / 5)} seconds` : counted(minutes, "minute")} left.`;
}

function drawTraining(wasRunning) {
  const { is_running, can_stop, is_stopped, seconds, seconds_left, failure, has_voice, folder } = training;
  const hadFocus = element("voice").contains(document.activeElement) || document.activeElement === document.body;
  element("train-form").hidden = is_running;
  element("train").textContent = has_voice ? "Train again" : "Train my voice";
  element("train").classList.toggle("primary", !has_voice);
  element("under-way").hidden = !is_running;
  element("stop").hidden = !can_stop;
  element("trained").value = seconds ? 1 - seconds_left / seconds : 0;
  element("say-form").hidden = !has_voice || is_running;
  element("download").download = `${state.name}-voice.zip`;
  element("folder").textContent = folder;
  if (is_running) say(is_stopped ? "Saving the work so far…" : `Training. ${timeLeft(seconds_left)}`);
  else if (failure) say(failure, true);
  else if (wasRunning) say(is_stopped || !has_voice ? "Stopped. Training again goes on from here." : "Your voice is ready.");
  if (wasRunning !== is_running && hadFocus) {
    element(is_running ? "voice-title" : has_voice ? "say-text" : "train").focus();
  }
}

async function watch(wasRunning = training.is_running) {
  clearTimeout(timer);
  try {
    training = await (await ask("api/training")).json();
    drawTraining(wasRunning ?? training.is_running);
    if (!training.is_running) return;
  } catch (error) {
    say(error.message, true);
  }
  timer = setTimeout(() => watch(training?.is_running ?? null), 1000);
}

function onSubmit(id, work) {
  element(id).addEventListener("submit", (event) => {
    event.preventDefault();
    work().catch((error) => say(error.message, true));
  });
}

export function startVoice() {
  onState(drawAmount);
  drawAmount();
  watch(null);
  onSubmit("train-form", () => change("train", { minutes: element("minutes").valueAsNumber }).then(() => watch()));
  onSubmit("under-way", () => change("stop").then(() => watch()));
  onSubmit("say-form", async () => {
    say("Speaking…");
    await play(await (await post("say", { text: element("say-text").value })).blob());
    say("");
  });
}
