// The studio's link to its server: the latest state, and the one player that all parts use.

import { ask, element } from "./common.js";

export let state = null;
const listeners = [];

export const onState = (listener) => listeners.push(listener);

export function setState(fresh) {
  state = fresh;
  listeners.forEach((listener) => listener());
}

// With a `wav`, the fields go in the address.
export function post(name, fields = {}, wav = null) {
  const query = wav ? `?${new URLSearchParams(fields)}` : "";
  const request = { method: "POST", headers: { "X-Corpus": state.corpus } };
  return ask(`api/${name}${query}`, { ...request, body: wav ?? JSON.stringify(fields) });
}

export async function change(name, fields) {
  setState(await (await post(name, fields)).json());
}

export async function play(wav) {
  const player = element("player");
  URL.revokeObjectURL(player.src);
  player.src = URL.createObjectURL(wav);
  await player.play().catch((error) => {
    if (error.name !== "AbortError") throw error; // That only means that another took its place.
  });
}

export const playTake = async (id) => play(await (await post("hear", { id })).blob());

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
