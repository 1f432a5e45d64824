/** One input's screen: its findings' cards, and the figures with their panels. */
import { decide, decisionOn } from "urn/decisions";
import { all, data, make, on, one } from "urn/dom";
import { uri } from "urn/pictures";
import { enhancement } from "urn/tones";
import { examine } from "urn/viewer";

const STATES = { "": "", confirmed: "In the query", dismissed: "Dismissed" };
const SUBJECTS = ".evidence :is(.pair, .depiction:not(.pair *))";

const screen = one("#screen");
const cardOf = (/** @type {Element} */ part) => /** @type {HTMLElement} */ (part.closest(".card"));
const idOf = (/** @type {Element} */ part) => cardOf(part).dataset.id ?? "";

/**
 * @param {HTMLElement} element A pair, or anything with a depiction.
 * @returns {Subject}
 */
export function subjectOf(element) {
  if (!element.matches(".pair")) return { first: data(element, "depiction") };
  const [first, second] = all(".depiction", element).map((part) => data(part, "depiction"));
  return { first, second, matrix: data(element, "matrix"), change: element.dataset.change };
}

/** @param {HTMLElement} card */
export function subjectsIn(card) {
  return all(SUBJECTS, card);
}

/** @param {HTMLElement} dossier Is made ready to be shown. */
export function prepare(dossier) {
  for (const image of all("img[data-picture]", dossier)) {
    image.setAttribute("src", uri(image.dataset.picture ?? ""));
  }
  for (const element of all(".depiction", dossier)) {
    const { input } = data(element, "depiction");
    const elsewhere = element.classList.toggle("elsewhere", input !== data(dossier, "input"));
    element.classList.toggle("confidential", elsewhere && input !== null);
  }
}

export function showDecisions() {
  for (const card of all(".card", screen)) {
    const decision = decisionOn(idOf(card));
    card.dataset.state = decision.state;
    one(".state", card).textContent = STATES[decision.state];
    for (const button of all(".decide button", card)) {
      button.ariaPressed = String(button.dataset.state === decision.state);
    }
    for (const name of /** @type {const} */ (["note", "remark"])) {
      const area = /** @type {HTMLTextAreaElement} */ (one(`[name=${name}]`, card));
      if (area.value !== decision[name]) area.value = decision[name];
    }
    one(".views", card).replaceChildren(...decision.views.map((kept) => keptView(card, kept)));
  }
  const count = all(".card[data-state=confirmed]", screen).length;
  for (const link of all(".to-query", screen)) link.textContent = `Author query (${count})`;
}

/**
 * @param {HTMLElement} card
 * @param {KeptView} kept
 */
function keptView(card, kept) {
  const { mode, layer } = kept.view;
  const words = [mode !== "side" && mode, enhancement(kept.view), layer.toLowerCase()];
  const onclick = () =>
    decide(idOf(card), { views: decisionOn(idOf(card)).views.filter((view) => view !== kept) });
  const text = `View for the query: ${words.filter(Boolean).join(", ") || "not enhanced"}`;
  return make("li", {}, text, make("button", { onclick }, "Remove"));
}

/** @param {Depiction} depiction */
function name({ input, file, where }) {
  const own = input === data(one(".dossier"), "input");
  return own || file === where ? where : `${file}, ${where}`;
}

/** @param {HTMLElement} element */
function open(element) {
  const subject = subjectOf(element);
  const card = element.closest(".card") && cardOf(element);
  const number = card ? subjectsIn(card).indexOf(element) : -1;
  /** @param {View} view */
  const keep = (view) => {
    const views = [...decisionOn(idOf(element)).views, { subject: number, view }];
    decide(idOf(element), { views, state: "confirmed" });
  };
  const boxes = element.matches(".box") ? all("button.box", screen) : [];
  /** @param {number} step */
  const move = (step) => open(boxes[(boxes.indexOf(element) + step + boxes.length) % boxes.length]);
  return examine({
    subject,
    name,
    title: element.title || (card ? one(".kind", card).textContent : "The whole figure"),
    keep: number >= 0 ? keep : undefined,
    move: boxes.length > 1 ? move : undefined,
  });
}

on(screen, "click", "button:is(.picture, .box, .compare)", (button) =>
  open(/** @type {HTMLElement} */ (button.closest(".pair") ?? button.closest("[data-depiction]"))),
);
on(screen, "click", ".decide button", (button) => {
  const state = /** @type {Decision["state"]} */ (button.dataset.state);
  decide(idOf(button), { state: decisionOn(idOf(button)).state === state ? "" : state });
});
on(screen, "input", ".card textarea", (area) => {
  const { name, value } = /** @type {HTMLTextAreaElement} */ (area);
  decide(idOf(area), { [name]: value });
});
