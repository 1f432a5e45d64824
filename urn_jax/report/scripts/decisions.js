/** What the editor has decided. The browser keeps it, or the app does for its own reports. */
import { counted, download, say } from "urn/dom";
import { UNALTERED } from "urn/frames";
import { request, served } from "urn/server";

const FORMAT = 1;
const PREFIX = "urn-decision-";
const UNSAVED = "Your decisions cannot be kept here. Use “Save decisions” before you leave.";

/** @type {Map<string, Decision>} */
const decisions = new Map();
/** Requests are sent in turn, so that the last change is the one that stays. */
let sending = Promise.resolve();

/**
 * Whatever was stored or sent, as a sound decision.
 * @param {any} value
 * @returns {Decision}
 */
function sound(value) {
  const text = (/** @type {unknown} */ x) => (typeof x === "string" ? x : "");
  /** @type {(kept: any) => boolean} */
  const isView = (kept) =>
    Number.isInteger(kept?.subject) &&
    Object.entries(UNALTERED).every(([key, usual]) => typeof kept.view?.[key] === typeof usual);
  return {
    state: ["confirmed", "dismissed"].includes(value?.state) ? value.state : "",
    note: text(value?.note),
    remark: text(value?.remark),
    views: Array.isArray(value?.views) ? value.views.filter(isView) : [],
  };
}

const isBlank = (/** @type {Decision} */ d) => !(d.state || d.note || d.remark || d.views.length);

/** @param {string[]} ids Of this report's findings. */
export async function restore(ids) {
  for (const id of ids) decisions.set(id, sound(null));
  try {
    const stored = served ? await request("GET", "decisions") : {};
    for (const id of ids) {
      const value = served ? stored[id] : JSON.parse(localStorage.getItem(PREFIX + id) ?? "null");
      decisions.set(id, sound(value));
    }
  } catch {
    say(UNSAVED, true);
  }
}

/** @param {string} id */
export function decisionOn(id) {
  return decisions.get(id) ?? sound(null);
}

/**
 * @param {string} id
 * @param {Partial<Decision>} change
 */
export function decide(id, change) {
  const decision = { ...decisionOn(id), ...change };
  decisions.set(id, decision);
  dispatchEvent(new Event("decided"));
  sending = sending
    .then(() => {
      if (served) return request("PUT", `decisions/${id}`, decision);
      if (isBlank(decision)) return localStorage.removeItem(PREFIX + id);
      return localStorage.setItem(PREFIX + id, JSON.stringify(decision));
    })
    .catch(() => say(UNSAVED, true));
}

/** Resolves when every change so far has been stored. */
export function stored() {
  return sending;
}

export function saveToFile() {
  const made = Object.fromEntries([...decisions].filter(([, decision]) => !isBlank(decision)));
  const text = JSON.stringify({ format: FORMAT, decisions: made }, null, 1);
  download("decisions.json", "application/json", text);
}

/**
 * A colleague's confirmations and dismissals replace ours. Both sides' words and views are kept.
 * @param {File} file
 */
export async function loadFromFile(file) {
  const content = await new Response(file).json().catch(() => null);
  if (content?.format > FORMAT) return say(`${file.name} was saved by a newer urn.`);
  if (!content?.format || !content.decisions) return say(`${file.name} holds no decisions.`);
  const both = (/** @type {string} */ a, /** @type {string} */ b) =>
    a.includes(b) ? a : b.includes(a) ? b : `${a}\n${b}`;
  const entries = Object.entries(content.decisions);
  const known = entries.filter(([id]) => decisions.has(id));
  let overruled = 0;
  for (const [id, value] of known) {
    const [ours, theirs] = [decisionOn(id), sound(value)];
    if (ours.state && theirs.state && ours.state !== theirs.state) overruled++;
    const views = new Map([...ours.views, ...theirs.views].map((v) => [JSON.stringify(v), v]));
    decide(id, {
      state: theirs.state || ours.state,
      note: both(ours.note, theirs.note),
      remark: both(ours.remark, theirs.remark),
      views: [...views.values()],
    });
  }
  const unknown = entries.length - known.length;
  say(
    `Loaded ${counted(known.length, "decision")}.` +
      (overruled ? ` ${overruled} replaced yours.` : "") +
      (unknown ? ` Left out ${unknown} on findings that are not in this report.` : ""),
  );
}

// The same report can be open in another tab.
addEventListener("storage", ({ key, newValue }) => {
  const id = key?.slice(PREFIX.length) ?? "";
  if (!decisions.has(id)) return;
  decisions.set(id, sound(JSON.parse(newValue ?? "null")));
  dispatchEvent(new Event("decided"));
});
