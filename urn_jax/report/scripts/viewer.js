/** The dialog in which any picture, or pair, is examined. */
import { all, make, on, one } from "urn/dom";
import { framesOf, UNALTERED } from "urn/frames";
import { Pane } from "urn/pane";
import { autoStops, enhancement } from "urn/tones";

const BLINK_MILLISECONDS = 700;
const ZOOM_STEP = 1.6;
const PAN_STEP = 60;

/**
 * @typedef {object} Visit
 * @property {Subject} subject
 * @property {string} title
 * @property {(depiction: Depiction) => string} name
 * @property {(view: View) => void} [keep] Adds the view to the query.
 * @property {(step: number) => void} [move] Opens a neighbouring panel.
 */

const dialog = /** @type {HTMLDialogElement} */ (one("#viewer"));
const form = /** @type {HTMLFormElement} */ (one("form", dialog));
const field = (/** @type {string} */ name) => /** @type {HTMLInputElement} */ (form[name]);
const button = (/** @type {string} */ action) => one(`[data-action=${action}]`, dialog);
const panes = all(".pane", dialog).map(
  (element) =>
    new Pane(element, synchronize, (text) => {
      one(".readout", dialog).textContent = text;
    }),
);

/** @type {Visit} */
let visit;
/** @type {(view: View) => Frame[]} */
let framesFor;
/** @type {Frame[]} */
let frames = [];
let showing = 0;
let blinking = 0;

/** @returns {View} */
function view() {
  return {
    mode: visit.subject.second ? field("mode").value : "side",
    stops: field("stops").valueAsNumber,
    shift: field("shift").valueAsNumber,
    invert: field("invert").checked,
    falseColour: field("falseColour").checked,
    gradient: field("gradient").checked,
    outline: field("outline").checked,
    layer: field("layer").value,
  };
}

/** @param {Pane} moved */
function synchronize(moved) {
  if (visit && view().mode !== "side") panes.find((pane) => pane !== moved)?.follow(moved);
}

function flip() {
  showing = 1 - showing;
  panes[0].show(frames[showing], view());
}

function draw() {
  const now = view();
  const blinks = now.mode === "blink";
  frames = framesFor(now);
  showing = 0;
  const { width, height } = frames[0].pixels;
  const room = one(".panes", dialog);
  room.classList.toggle("stacked", width / height > room.offsetWidth / room.offsetHeight);
  panes[1].show(blinks ? undefined : frames[1], now);
  panes[0].show(frames[0], now);
  synchronize(panes[0]);
  clearInterval(blinking);
  if (blinks && !matchMedia("(prefers-reduced-motion: reduce)").matches) {
    blinking = setInterval(flip, BLINK_MILLISECONDS);
  }
  button("flip").hidden = !blinks;
  Object.assign(button("keep"), { textContent: "Add this view to the query", disabled: false });
  describe(now);
}

/** @param {View} now */
function describe(now) {
  const { first, second, change } = visit.subject;
  const changes = enhancement(now);
  const caveats = new Set([first.caveat, second?.caveat].filter(Boolean));
  one(".description", dialog).textContent = [
    change,
    changes ? `Enhanced: ${changes}.` : now.mode === "side" && "Not enhanced.",
    now.outline && first.outline && `Outlined: ${first.marked}.`,
    caveats.size && `From ${[...caveats].join(" and ")}, not the stored pixels.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** @param {Record<string, string | number | boolean>} values */
function set(values) {
  for (const [name, value] of Object.entries(values)) {
    Object.assign(field(name), typeof value === "boolean" ? { checked: value } : { value });
  }
  draw();
}

const toggle = (/** @type {string} */ name) => () => set({ [name]: !field(name).checked });
const mode = (/** @type {string} */ value) => () => visit.subject.second && set({ mode: value });

/** @param {(pane: Pane) => void} move */
function moveAll(move) {
  for (const pane of view().mode === "side" ? panes : [panes[0]]) move(pane);
}

/** @type {Record<string, () => unknown>} */
const actions = {
  close: () => dialog.close(),
  previous: () => visit.move?.(-1),
  next: () => visit.move?.(1),
  in: () => moveAll((pane) => pane.magnify(ZOOM_STEP)),
  out: () => moveAll((pane) => pane.magnify(1 / ZOOM_STEP)),
  fit: () => moveAll((pane) => pane.fit()),
  auto: () => set({ stops: autoStops(frames[0].unaltered), shift: 0, gradient: false }),
  reset: () => set({ ...UNALTERED, mode: view().mode, outline: view().outline }),
  flip() {
    clearInterval(blinking);
    if (view().mode === "blink") flip();
  },
  keep() {
    visit.keep?.(view());
    one(".panes", dialog).focus();
    Object.assign(button("keep"), { textContent: "Added to the query", disabled: true });
  },
};

/** @type {Record<string, () => unknown>} */
const keys = {
  ...{ "+": actions.in, "=": actions.in, "-": actions.out, 0: actions.fit },
  ...{ a: actions.auto, r: actions.reset, b: actions.flip, p: actions.previous, n: actions.next },
  ...{ i: toggle("invert"), f: toggle("falseColour"), g: toggle("gradient"), o: toggle("outline") },
  ...{ 1: mode("side"), 2: mode("aligned"), 3: mode("blink"), 4: mode("difference") },
  arrowleft: () => moveAll((pane) => pane.pan(PAN_STEP, 0)),
  arrowright: () => moveAll((pane) => pane.pan(-PAN_STEP, 0)),
  arrowup: () => moveAll((pane) => pane.pan(0, PAN_STEP)),
  arrowdown: () => moveAll((pane) => pane.pan(0, -PAN_STEP)),
};

on(dialog, "click", "[data-action]", ({ dataset }) => actions[dataset.action ?? ""]());
form.addEventListener("input", draw);
dialog.addEventListener("close", () => clearInterval(blinking));
dialog.addEventListener("pointerdown", () => one(".panes", dialog).focus(), { capture: true });
dialog.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const inControl = key.startsWith("arrow") && form.contains(/** @type {Node} */ (event.target));
  if (event.ctrlKey || event.metaKey || event.altKey || inControl || !keys[key]) return;
  event.preventDefault();
  keys[key]();
});

/**
 * Opens unaltered, or with the same enhancement when it moves on to a neighbouring panel.
 * @param {Visit} next
 */
export async function examine(next) {
  framesFor = await framesOf(next.subject, next.name);
  visit = next;
  const { first, second } = next.subject;
  const layers = Object.keys(first.layers).map((name) => make("option", {}, name));
  field("layer").replaceChildren(make("option", { value: "" }, "No overlay"), ...layers);
  field("layer").hidden = !layers.length;
  one("label:has([name=outline])", dialog).hidden = !first.outline;
  one(".modes", dialog).hidden = !second;
  one("h2", dialog).textContent = next.title;
  button("keep").hidden = !next.keep;
  button("previous").hidden = button("next").hidden = !next.move;
  if (!dialog.open) {
    form.reset();
    dialog.showModal();
  }
  for (const pane of panes) pane.fit();
  draw();
}

export function closeViewer() {
  dialog.close();
}
