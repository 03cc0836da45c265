// The takes so far, with the doubtful ones first: to hear, correct, delete or bring back.

import { element, tell } from "./common.js";
import { change, counted, onState, playTake, state } from "./link.js";
import { readAgain } from "./reading.js";

const PAGE = 10;
let shown = PAGE;
let undo = null; // The id of the take that was last deleted.

const say = (message, isFault) => tell("review-status", message, isFault);
const attempt = (work) => work.catch((error) => say(error.message, true));

function makeRow(take) {
  const row = element("take-row").content.firstElementChild.cloneNode(true);
  const [text, id] = [row.querySelector("textarea"), take.id];
  Object.assign(text, { lang: state.language, ariaLabel: `Text of ${id}` });
  row.dataset.id = row.ariaLabel = id;
  const on = (name, work) => row.querySelector(name).addEventListener("click", () => attempt(work()));
  on(".play", () => playTake(id));
  const place = state.prompts.findIndex((prompt) => prompt.take === id);
  row.querySelector(".redo").hidden = place < 0;
  on(".redo", () => readAgain(place));
  on(".approve", () => change("approve", { id }).then(() => say("Kept as it is.")));
  on(".delete", async () => {
    await change("delete", { id });
    undo = id;
    draw();
    say(`Deleted “${text.value}”`);
    element("undo").focus();
  });
  text.addEventListener("keydown", (event) => {
    if (event.key === "Escape") text.value = text.defaultValue;
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    row.querySelector(".play").focus(); // Leaving the field saves it.
  });
  text.addEventListener("change", () => {
    attempt(change("correct", { id, text: text.value }).then(() => say("The text is corrected.")));
  });
  return row;
}

function fillRow(row, take) {
  const text = row.querySelector("textarea");
  if (text.defaultValue !== take.text) text.value = text.defaultValue = take.text;
  row.querySelector(".advice").textContent = take.advice.join(" ");
  row.querySelector(".length").textContent = `${take.seconds.toFixed(1)} s`;
  if (!take.doubt && row.querySelector(".approve").matches(":focus")) row.querySelector(".play").focus();
  row.querySelector(".approve").hidden = !take.doubt;
}

// While someone works in the list, its rows keep their places, and so their focus.
function drawTakes() {
  const list = element("takes");
  const rows = new Map([...list.children].map((row) => [row.dataset.id, row]));
  const isInUse = element("review").contains(document.activeElement);
  const staying = isInUse ? state.takes.filter((take) => rows.has(take.id)) : [];
  const takes = [...new Set([...staying, ...state.takes])].slice(0, shown);
  for (const [id, row] of rows) if (!takes.some((take) => take.id === id)) row.remove();
  for (const take of takes) {
    const row = rows.get(take.id) ?? makeRow(take);
    if (!(isInUse && row.isConnected)) list.append(row);
    fillRow(row, take);
  }
}

function binRow(take) {
  const row = element("bin-row").content.firstElementChild.cloneNode(true);
  row.querySelector("span").textContent = take.text;
  row.querySelector(".play").addEventListener("click", () => attempt(playTake(take.id)));
  row.querySelector(".restore").addEventListener("click", () => restore(take.id));
  return row;
}

async function restore(id) {
  element("review-title").focus();
  await attempt(change("restore", { id }).then(() => say("The take is back.")));
}

function draw() {
  const doubtful = state.takes.filter((take) => take.doubt).length;
  element("review").hidden = !state.takes.length && !state.bin.length;
  element("review-title").textContent = counted(state.takes.length, "take") + (doubtful ? `, ${doubtful} to check` : "");
  drawTakes();
  element("more").hidden = state.takes.length <= shown;
  element("undo").hidden = !state.bin.some((take) => take.id === undo);
  element("bin").hidden = !state.bin.length;
  element("bin-title").textContent = `Deleted and replaced takes (${state.bin.length})`;
  element("binned").replaceChildren(...state.bin.map(binRow));
}

export function startReview() {
  onState(draw);
  draw();
  element("undo").addEventListener("click", () => restore(undo));
  element("more").addEventListener("click", () => {
    const first = shown;
    shown += 5 * PAGE;
    draw();
    element("takes").children[first].querySelector("textarea").focus();
  });
  element("erase").addEventListener("click", () => {
    if (!confirm(`Erase ${counted(state.bin.length, "take")} from the disk? This cannot be undone.`)) return;
    element("review-title").focus();
    attempt(change("erase").then(() => say("They are erased.")));
  });
}
