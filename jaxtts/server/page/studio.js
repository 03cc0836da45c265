// Starts the studio. Each card has a script of its own.

import { ask, element, tell } from "./common.js";
import { setState, state } from "./link.js";
import { sendLeftovers, startReading } from "./reading.js";
import { startReview } from "./review.js";
import { startVoice } from "./voice.js";

try {
  setState(await (await ask("api/state")).json());
  await sendLeftovers();
  element("name").textContent = state.name;
  element("cards").hidden = false;
  startReading();
  startReview();
  startVoice();
  // A corpus that came from recordings is here to be reviewed.
  if (state.takes.length && !state.prompts.some((prompt) => prompt.take)) {
    element("consent").after(element("review"));
    element("review-title").focus();
  }
} catch (error) {
  tell("alert", `${error.message} Then reload this page.`, true);
}
