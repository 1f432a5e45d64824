/**
 * The query to one manuscript's authors.
 *
 * It is built up from that manuscript's own depictions, and is never cut down from the report, so
 * nothing of another file can be left in it.
 */
import { subjectOf, subjectsIn } from "urn/cards";
import { decisionOn } from "urn/decisions";
import { all, data, download, instance, make, one } from "urn/dom";
import { framesOf, UNALTERED } from "urn/frames";
import { canvasOf, uri, withMarks } from "urn/pictures";
import { enhancement } from "urn/tones";

const ELSEWHERE = "The other picture is in a different document, which we cannot reproduce here.";
const POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

const inOneLine = (/** @type {string} */ text) => text.trim().replace(/\s+/g, " ");

/**
 * @param {string} src
 * @param {Depiction} marks
 * @param {View} view
 * @param {string} caption
 */
function figure(src, marks, view, caption) {
  const picture = withMarks(make("img", { src, alt: caption }), marks, view);
  return make("figure", {}, picture, make("figcaption", {}, caption));
}

/**
 * Each frame of a view, with all that was done to it in words.
 * @param {Frame[]} frames
 * @param {View} view
 */
function figures(frames, view) {
  return frames.map(({ pixels, marks, label }) => {
    const changes = enhancement(view);
    const caption = [
      label,
      changes ? `Enhanced: ${changes}` : view.mode === "side" && "Not enhanced",
      view.outline && marks.outline && `We outlined ${marks.marked}`,
      Object.hasOwn(marks.layers, view.layer) && `Tinted by software: ${view.layer.toLowerCase()}`,
      marks.caveat && `From ${marks.caveat}`,
    ];
    const text = `${caption.filter(Boolean).join(". ")}.`;
    return figure(canvasOf(pixels).toDataURL(), marks, view, text);
  });
}

/**
 * Rows of two: an unaltered picture, and beside it the same one outlined or enhanced.
 * @param {Subject} subject Has only the authors' own pictures.
 * @param {View[]} views
 */
async function rows(subject, views) {
  const framesFor = await framesOf(subject, ({ where }) => where);
  const plain = () => figures(framesFor(UNALTERED), UNALTERED);
  const row = (/** @type {Node[]} */ ...parts) => make("div", { className: "row" }, ...parts);
  const outlined = subject.first.outline ? [{ ...UNALTERED, outline: true }] : [];
  const shown = [...outlined, ...views].flatMap((view) => {
    const [unaltered, altered] = [plain(), figures(framesFor(view), view)];
    return view.mode === "side"
      ? altered.map((other, i) => row(unaltered[i], other))
      : [row(...unaltered, ...altered)];
  });
  return shown.length ? shown : [row(...plain())];
}

/**
 * @param {HTMLElement} card
 * @param {number} input
 */
async function point(card, input) {
  const { remark, views } = decisionOn(card.dataset.id ?? "");
  const editable = (/** @type {HTMLElement} */ element) => {
    element.dataset.editable = "";
    return element;
  };
  const words = (/** @type {string} */ text) => editable(make("p", {}, text));
  /** @type {Node[]} */
  const evidence = [];
  const seen = new Set();
  let withheld = false;
  for (const [number, element] of subjectsIn(card).entries()) {
    const subject = subjectOf(element);
    const own = [subject.first, subject.second ?? []].flat().filter((e) => e.input === input);
    const kept = views.filter((view) => view.subject === number).map(({ view }) => view);
    const key = JSON.stringify(own);
    if (!own.length || (!kept.length && (seen.has(key) || element.closest(".candidates"))))
      continue;
    seen.add(key);
    if (own.length === 2) {
      evidence.push(words(subject.change ?? ""), ...(await rows(subject, kept)));
    } else {
      withheld ||= Boolean(subject.second);
      const alone = kept.map((view) => ({ ...view, mode: "side" }));
      const useful = alone.filter((view) => enhancement(view) || view.layer);
      evidence.push(...(await rows({ first: own[0] }, useful)));
    }
  }
  const around = all(".in-figure .depiction", card)
    .map((element) => /** @type {Depiction} */ (data(element, "depiction")))
    .filter((depiction) => depiction.input === input)
    .map((depiction) => {
      const caption = `${depiction.where}, for orientation. We outlined the panel.`;
      return figure(uri(depiction.picture), depiction, { ...UNALTERED, outline: true }, caption);
    });
  const question = one(".question", card).textContent;
  return make(
    "li",
    {},
    editable(make("h2", {}, one("h3", card).textContent)),
    words(withheld ? `${question} ${ELSEWHERE}` : question),
    remark && Object.assign(words(remark), { className: "remark" }),
    ...evidence,
    make("div", { className: "row" }, ...around),
  );
}

/**
 * A page that stands alone, with no script.
 * @param {HTMLElement} letter
 * @param {string} title
 */
function standalone(letter, title) {
  const copy = /** @type {HTMLElement} */ (letter.cloneNode(true));
  for (const element of all("[contenteditable]", copy)) element.removeAttribute("contenteditable");
  const head = [
    '<meta charset="utf-8">',
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    `<meta http-equiv="Content-Security-Policy" content="${POLICY}">`,
    make("title", {}, title).outerHTML,
    one("#query-style").outerHTML,
  ];
  return `<!doctype html>\n<html lang="en">\n${head.join("\n")}\n${copy.outerHTML}\n</html>\n`;
}

/**
 * The screen that shows the query, and its title.
 * @param {HTMLElement} dossier
 */
export async function queryFor(dossier) {
  const input = data(dossier, "input");
  const name = one("h2", dossier).textContent.split("/").at(-1) ?? "";
  const title = `Query about ${name}`;
  const screen = instance("#query");
  const letter = one(".letter", screen);
  one(".back", screen).setAttribute("href", `#${input}`);
  one(".subject", letter).textContent = name;
  for (const card of all(".card", dossier)) {
    if (decisionOn(card.dataset.id ?? "").state !== "confirmed") continue;
    one("ol", letter).append(await point(card, input));
  }
  for (const element of all("[data-editable]", letter)) {
    element.contentEditable = "plaintext-only";
    if (!element.matches(".remark")) element.textContent = inOneLine(element.textContent);
  }
  one("[data-action=print]", screen).onclick = () => print();
  one("[data-action=download]", screen).onclick = () =>
    download(`query-${name.replace(/\.\w+$/, "")}.html`, "text/html", standalone(letter, title));
  if (!one("ol", letter).childElementCount) {
    for (const part of all(".letter, button", screen)) part.remove();
    one(".hint", screen).textContent = "Confirm a finding first. Only those go into the query.";
  }
  return { screen, title };
}
