// The first card: it turns the microphone on, tries the room, and then records a sentence at a time.

import { element, tell } from "./common.js";
import { change, counted, onState, play, playTake, post, setState, state } from "./link.js";
import { Microphone } from "./microphone.js";
import { outbox } from "./outbox.js";

const LONGEST_MS = 40_000;
const RETRY_MS = 2000;
const ROOM_PROMPT = "Say a sentence or two, such as what you had for breakfast.";

let microphone = null;
let step = "off"; // Then "room", and then "read".
let activity = null; // Or "opening", "recording" or "checking".
let [place, lastPlace] = [0, null]; // Among the prompts: the one shown, and the one last read.
let [roomTake, timeout, retry, sending] = [null, null, null, null];
let hasTabbed = false; // Since the last click.

const say = (message, isFault) => tell("status", message, isFault);
const takeAt = (number) => state.takes.find((take) => take.id === state.prompts[number]?.take);
const placeToRedo = () => (takeAt(place) || !takeAt(lastPlace) ? place : lastPlace);

function draw() {
  const [take, isReading] = [takeAt(place), step === "read"];
  element("reading").hidden = !state.prompts.length;
  element("welcome").hidden = step !== "off";
  element("consent").hidden = !state.is_new || step !== "off";
  element("booth").hidden = step === "off";
  element("booth").classList.toggle("live", activity === "recording");
  element("place").textContent = isReading
    ? `Sentence ${place + 1} of ${state.prompts.length}${take ? ", recorded" : ""}`
    : "First, a check of your room and microphone";
  element("prompt").textContent = isReading ? state.prompts[place].text : ROOM_PROMPT;
  element("prompt").lang = isReading ? state.language : "en";
  element("record").textContent = activity === "recording" ? "Stop" : "Record";
  element("skip").textContent = (isReading ? take : roomTake) ? "Next" : "Skip";
  element("keep").hidden = !(isReading && take?.doubt);
  const usable = {
    play: isReading ? takeAt(placeToRedo()) : roomTake,
    again: isReading && takeAt(placeToRedo()),
    back: isReading && place > 0,
    skip: !isReading || place + 1 < state.prompts.length,
    keep: true,
  };
  // A `disabled` button would drop the keyboard's focus.
  for (const [id, is] of Object.entries(usable)) element(id).ariaDisabled = String(!is || !!activity);
  element("device").disabled = !!activity;
}

function goTo(number, message) {
  [step, place] = ["read", number];
  sessionStorage.isRoomChecked = "yes";
  draw();
  const advice = takeAt(place)?.advice.join(" ");
  say(message ?? (advice || "Press Space, read the sentence, and press Space again."), !message && !!advice);
}

function goOn(message) {
  const open = state.prompts.flatMap((prompt, number) => (prompt.take ? [] : [number]));
  if (open.length) goTo(open.find((number) => number > place) ?? open[0], message);
  else goTo(place, "Every sentence is recorded. Train your voice below.");
}

async function turnOn(deviceId = localStorage.deviceId) {
  activity = "opening";
  draw();
  say("Waiting for the microphone…");
  microphone?.close();
  try {
    microphone = await Microphone.open(deviceId, lose);
    const isOther = (localStorage.deviceId ?? microphone.deviceId) !== microphone.deviceId;
    localStorage.deviceId = microphone.deviceId;
    await listDevices();
    activity = null;
    if (sessionStorage.isRoomChecked && !isOther) goTo(place);
    else {
      [step, roomTake] = ["room", null];
      draw();
      say("Press Space, speak as you will read, and press Space again.");
    }
    if (microphone.isProcessed) say("This browser insists on filtering the sound. Try another.", true);
    element("record").focus();
  } catch (error) {
    turnOff(error.message);
  }
}

function turnOff(message) {
  [microphone, step, activity] = [null, "off", null];
  draw();
  say(message, true);
  element("turn-on").focus();
}

async function lose() {
  if (activity === "recording") await stop();
  microphone?.close();
  turnOff("The microphone was disconnected. Plug it in, then try again.");
}

async function listDevices() {
  const devices = await navigator.mediaDevices.enumerateDevices();
  const inputs = devices.filter((device) => device.kind === "audioinput");
  element("device").replaceChildren(...inputs.map((input) => new Option(input.label, input.deviceId)));
  element("device").value = microphone?.deviceId;
}

function start() {
  if (!element("player").paused) microphone.forget();
  element("player").pause();
  microphone.start();
  activity = "recording";
  timeout = setTimeout(stop, LONGEST_MS);
  draw();
  element("booth").scrollIntoView({ block: "nearest" });
  say("Recording…");
}

function cancel() {
  clearTimeout(timeout);
  microphone.cancel();
  activity = null;
  draw();
  say("That take was dropped.");
}

async function stop() {
  clearTimeout(timeout);
  activity = "checking";
  draw();
  say("Checking…");
  try {
    await (step === "room" ? checkRoom() : saveTake());
  } finally {
    activity = null;
    draw();
  }
}

async function checkRoom() {
  roomTake = await microphone.finish();
  const { advice } = await (await post("room", {}, roomTake)).json();
  if (advice.length) say(`${advice.join(" ")} Try again, or choose Next to go on as it is.`, true);
  else goTo(place, "Your room sounds good. Press Space, read the sentence, and press Space again.");
}

async function saveTake() {
  const upload = `${Date.now()}-${crypto.randomUUID()}`;
  const take = { upload, corpus: state.corpus, text: state.prompts[place].text };
  const draft = outbox.put({ ...take, wav: microphone.wav() }, true);
  const wav = await microphone.finish();
  await draft;
  await outbox.put({ ...take, wav });
  const answer = await send();
  lastPlace = place;
  if (!answer) say("Not saved yet. You can wait, or choose Skip and read on.", true);
  else if (answer.advice.length) say(answer.advice.join(" "), true);
  else goOn("Good. That one is saved.");
}

// Sends what is waiting, and gives the last answer. If that fails, it tries again soon.
function send() {
  const sendAll = async () => {
    let answer = null;
    for (const take of outbox.waiting()) {
      const response = await post("take", { upload: take.upload, text: take.text }, take.wav).catch((e) => e);
      if (response instanceof Error) {
        const waiting = `${counted(outbox.waiting().length, "take")} will be saved as soon as possible`;
        tell("alert", `${response.message} ${waiting}, so keep this tab open.`, true);
        clearTimeout(retry);
        retry = setTimeout(() => send().then(sayIfSaved), RETRY_MS);
        return null;
      }
      answer = await response.json();
      await outbox.remove(take);
      setState(answer.state);
    }
    tell("alert", "");
    return answer;
  };
  return (sending = Promise.allSettled([sending]).then(sendAll));
}

function sayIfSaved(answer) {
  if (answer && !activity) say(answer.advice.join(" ") || "Your takes are saved now.", answer.advice.length > 0);
}

export async function readAgain(number) {
  if (activity) return;
  [place, hasTabbed] = [number, false];
  if (step === "off") return turnOn();
  goTo(number, "Press Space to read it again. The new take will replace the old.");
  element("record").focus();
}

const ACTIONS = {
  record() {
    if (activity === "recording") return stop();
    if (!activity) return step === "off" ? turnOn() : start();
  },
  play: () => (step === "room" ? play(roomTake) : playTake(takeAt(placeToRedo()).id)),
  again: () => readAgain(placeToRedo()),
  keep: () => change("approve", { id: takeAt(place).id }).then(() => goOn("Kept.")),
  back: () => goTo(place - 1),
  skip: () => goTo(step === "room" ? place : place + 1),
};
const KEYS = { " ": "record", p: "play", a: "again", k: "keep", ArrowLeft: "back", ArrowRight: "skip" };

async function act(id) {
  const isUsable = element(id).ariaDisabled !== "true" && !element(id).hidden;
  try {
    if (id === "record" || (isUsable && step !== "off")) await ACTIONS[id]();
  } catch (error) {
    say(error.message, true);
  }
}

// Keys are left to a field, and to any other card's control that was reached by keyboard.
function actionFor(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || element("reading").hidden) return null;
  if (event.target.closest(hasTabbed ? "select, #voice, #review" : "input, textarea")) return null;
  return KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
}

export function startReading() {
  const recorded = state.prompts.map((prompt) => Boolean(prompt.take));
  const next = recorded.indexOf(false, recorded.lastIndexOf(true) + 1);
  place = Math.max(next < 0 ? recorded.indexOf(false) : next, 0);
  onState(draw);
  draw();
  element("turn-on").focus({ preventScroll: true });
  element("turn-on").addEventListener("click", () => act("record"));
  for (const id in ACTIONS) element(id).addEventListener("click", () => act(id));
  element("device").addEventListener("change", (event) => turnOn(event.target.value));
  element("player").addEventListener("pause", () => microphone?.forget());
  navigator.mediaDevices.addEventListener("devicechange", listDevices);
  addEventListener("pointerdown", () => (hasTabbed = false));
  addEventListener("keydown", (event) => {
    hasTabbed ||= event.key === "Tab";
    if (event.key === "Escape" && activity === "recording") cancel();
    const id = actionFor(event);
    if (id) event.preventDefault();
    if (id && !event.repeat) act(id);
  });
  addEventListener("keyup", (event) => actionFor(event) && event.preventDefault());
  addEventListener("beforeunload", (event) => {
    if (activity === "recording" || activity === "checking" || outbox.waiting().length) event.preventDefault();
  });
  setInterval(() => {
    const meter = element("level");
    meter.value = Math.max(microphone?.peak() ?? meter.min, meter.value - 3);
  }, 60);
}

export async function sendLeftovers() {
  await outbox.open(state.corpus);
  await send();
}
