/** The pictures at the end of the page, as pixels and as elements. */
import { make, one } from "urn/dom";

const SVG = "http://www.w3.org/2000/svg";

/** Each picture is two comments: its key, and its data URI. */
const comments = [.../** @type {HTMLTemplateElement} */ (one("#gallery")).content.childNodes];
const gallery = new Map(
  comments.flatMap((key, i) => (i % 2 ? [] : [[key.textContent, comments[i + 1]]])),
);

/** @param {string} key */
export function uri(key) {
  return gallery.get(key)?.textContent ?? "";
}

/**
 * @param {number} width
 * @param {number} height
 */
export function context(width, height) {
  const canvas = make("canvas", { width, height });
  return /** @type {CanvasRenderingContext2D} */ (
    canvas.getContext("2d", { willReadFrequently: true })
  );
}

/** @param {Depiction} depiction */
export async function pixelsOf({ picture, width, height, crop }) {
  const image = make("img", { src: uri(picture) });
  await image.decode();
  const [left, top] = crop ?? [0, 0];
  const drawing = context(width, height);
  drawing.drawImage(image, -Math.round(left * image.width), -Math.round(top * image.height));
  return drawing.getImageData(0, 0, width, height);
}

/** @param {ImageData} pixels */
export function canvasOf(pixels) {
  const drawing = context(pixels.width, pixels.height);
  drawing.putImageData(pixels, 0, 0);
  return drawing.canvas;
}

/**
 * A picture under those of a depiction's marks that `view` asks for.
 * @param {HTMLElement} picture
 * @param {Depiction} depiction
 * @param {Pick<View, "outline" | "layer">} view
 */
export function withMarks(picture, depiction, view) {
  const element = make("div", { className: "picture" }, picture);
  element.style.setProperty("--aspect", String(depiction.width / depiction.height));
  if (Object.hasOwn(depiction.layers, view.layer)) {
    element.append(make("img", { src: uri(depiction.layers[view.layer]), alt: view.layer }));
  }
  if (view.outline && depiction.outline) {
    const svg = element.appendChild(document.createElementNS(SVG, "svg"));
    svg.setAttribute("viewBox", "0 0 1 1");
    svg.setAttribute("preserveAspectRatio", "none");
    svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", depiction.outline);
  }
  return element;
}
