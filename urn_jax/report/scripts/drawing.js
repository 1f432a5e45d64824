/** In the app: draw or correct a panel's box, and have that panel checked. */
import { stored } from "urn/decisions";
import { all, complain, data, make, on, one, say } from "urn/dom";
import { POLL_MILLISECONDS, request } from "urn/server";

/** Screen pixels within which a press takes hold of an edge, and a drag is only a click. */
const REACH = 8;
const OUTCOME = "urn-outcome";

const dialog = /** @type {HTMLDialogElement} */ (one("#drawing"));
const form = /** @type {HTMLFormElement} */ (one("form", dialog));
const fields = /** @type {HTMLInputElement[]} */ (all("[name=edge]", form));
const board = one(".boxes", dialog);
const drawn = make("span", { className: "box drawn" });

let target = { input: 0, figure: 0 };
let outdated = false;
let timer = 0;
let size = [1, 1];
/** The edges that follow the pointer, and where it went down. */
let drag = { edges: /** @type {number[]} */ ([]), start: [0, 0], fresh: false };

const edges = () => fields.map((field) => field.valueAsNumber);

/** @param {number[]} box Whose corners can have changed places. */
function ordered([x0, y0, x1, y1]) {
  return [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
}

/** @param {number[]} box */
function setBox(box) {
  for (const [i, field] of fields.entries()) field.valueAsNumber = box[i];
  show();
}

function show() {
  const [x0, y0, x1, y1] = ordered(edges()).map((edge, i) => (100 * edge) / size[i % 2]);
  drawn.hidden = edges().some(Number.isNaN);
  drawn.style.inset = `${y0}% ${100 - x1}% ${100 - y1}% ${x0}%`;
  board.style.setProperty("--magnified", form.zoom.value);
}

/**
 * Where the pointer is, and how far `REACH` is, in the figure's pixels.
 * @param {PointerEvent} event
 */
function pointer({ clientX, clientY }) {
  const { left, top, width, height } = board.getBoundingClientRect();
  const shares = [(clientX - left) / width, (clientY - top) / height];
  const point = shares.map((share, i) => Math.round(Math.min(Math.max(share, 0), 1) * size[i]));
  return { point, reach: (REACH * size[0]) / width };
}

/** @type {(point: number[], box: number[], margin: number) => boolean} */
const isWithin = (point, box, margin) =>
  point.every((value, i) => value >= box[i] - margin && value <= box[i + 2] + margin);

board.addEventListener("pointerdown", (event) => {
  const [{ point, reach }, box] = [pointer(event), edges()];
  const nearer = point.map((v, i) => (Math.abs(v - box[i]) < Math.abs(v - box[i + 2]) ? i : i + 2));
  const held = nearer.filter((i) => Math.abs(point[i % 2] - box[i]) <= reach);
  const fresh = !(held.length && isWithin(point, box, reach));
  drag = { edges: fresh ? [2, 3] : held, start: point, fresh };
  if (fresh) setBox([...point, ...point]);
  board.setPointerCapture(event.pointerId);
  event.preventDefault();
});
board.addEventListener("pointermove", (event) => {
  if (!board.hasPointerCapture(event.pointerId)) return;
  const { point } = pointer(event);
  setBox(edges().map((edge, i) => (drag.edges.includes(i) ? point[i % 2] : edge)));
});
board.addEventListener("pointerup", (event) => {
  const { point, reach } = pointer(event);
  if (!(drag.fresh && isWithin(point, [...drag.start, ...drag.start], reach / 2))) {
    return setBox(ordered(edges()));
  }
  const boxes = all("[data-box]", board).map((box) => data(box, "box"));
  setBox(boxes.find((box) => isWithin(point, box, 0)) ?? Array(4).fill(Number.NaN));
});

/** Whether a reload would take something out of the user's hands. */
const isAtWork = () => document.querySelector("dialog[open], textarea:focus, .letter") !== null;

/** Shows progress while the report is being made, and then loads the new one. */
async function follow() {
  const job = /** @type {Job} */ (await request("GET", "status"));
  const busy = job.state === "waiting" || job.state === "running";
  outdated ||= busy;
  if (!outdated) return;
  if (busy || isAtWork()) {
    say(busy ? `Updating the report. ${job.status}` : job.status, true);
    clearTimeout(timer);
    timer = setTimeout(() => follow().catch(complain), POLL_MILLISECONDS);
    return;
  }
  sessionStorage.setItem(OUTCOME, job.status);
  await stored();
  location.reload();
}

on(dialog, "click", "[data-action=close]", () => dialog.close());
form.addEventListener("input", show);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  dialog.close();
  request("POST", "boxes", { ...target, box: ordered(edges()), kind: form.kind.value })
    .then(() => {
      outdated = true;
      return follow();
    })
    .catch(complain);
});

on(one("#screen"), "click", ".draw", (button) => {
  const tile = /** @type {HTMLElement} */ (button.closest(".tile"));
  const source = one(".boxes", tile);
  target = { input: data(one(".dossier"), "input"), figure: data(tile, "figure") };
  size = data(tile, "size");
  board.style.cssText = tile.style.cssText;
  board.replaceChildren(...[...source.children].map((child) => child.cloneNode(true)), drawn);
  for (const child of all("button", board)) child.inert = true;
  for (const [i, field] of fields.entries()) field.max = String(size[i % 2]);
  one("h2", dialog).textContent = data(tile, "depiction").where;
  form.reset();
  show();
  dialog.showModal();
});

say(sessionStorage.getItem(OUTCOME) ?? "");
sessionStorage.removeItem(OUTCOME);
follow().catch(complain);
