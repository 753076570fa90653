// Digits typed in quick succession: the numbers of options, unless they turn out to begin a sentence.

import { boxes, toggle } from "./options.js";
import * as textbox from "./textbox.js";

const RUN_MS = 1000;

let numbers = [];
let timer = null;

export const active = () => numbers.length > 0;

/** 1 and then 2 mean option 12 if there is one, and otherwise options 1 and 2. False if it names no option. */
export function add(digit) {
  const joined = numbers.at(-1) * 10 + Number(digit);
  const number = joined <= boxes().length ? joined : Number(digit);
  if (number < 1 || number > boxes().length) return false;
  if (number === joined) toggle(numbers.pop());
  numbers.push(number);
  toggle(number);
  clearTimeout(timer);
  timer = setTimeout(end, RUN_MS);
  return true;
}

/** For "3 replicas", "2nd" or "30s": takes back the ticks, and types the digits instead. */
export function turnIntoText() {
  numbers.forEach(toggle);
  textbox.type(numbers.join(""));
}

export function end() {
  numbers = [];
}
