/** One window onto a picture, which a mouse, fingers or keys can zoom and pan. */
import { one } from "urn/dom";
import { canvasOf, withMarks } from "urn/pictures";
import Panzoom from "urn/vendor/panzoom";

/** Screen pixels to a picture's pixel: at most, and from where on each is drawn as a square. */
const LARGEST_PIXEL = 64;
const SQUARE_PIXEL = 6;
const WHEEL_STEP = 0.6;

export class Pane {
  /** @type {Frame | undefined} */
  frame;

  /**
   * @param {HTMLElement} element
   * @param {(pane: Pane) => void} moved
   * @param {(text: string) => void} pointed Is told about the pixel under the pointer.
   */
  constructor(element, moved, pointed) {
    this.element = element;
    this.stage = one(".stage", element);
    this.zoom = Panzoom(this.stage, { canvas: true, minScale: 1, cursor: "grab" });
    const view = one(".window", element);
    view.addEventListener("wheel", (e) => this.zoom.zoomWithWheel(e, { step: WHEEL_STEP }));
    view.addEventListener("pointermove", (event) => pointed(this.#pixelAt(event)));
    // The library adds a pinch to the scale. A step in proportion makes it feel alike at any zoom.
    this.stage.addEventListener("panzoomstart", () => {
      this.zoom.setOptions({ step: 0.7 * this.zoom.getScale() });
    });
    this.stage.addEventListener("panzoomchange", () => {
      this.#restyle();
      moved(this);
    });
  }

  /**
   * @param {Frame | undefined} frame
   * @param {View} view
   */
  show(frame, view) {
    this.frame = frame;
    this.element.hidden = !frame;
    if (!frame) return;
    this.stage.replaceChildren(withMarks(canvasOf(frame.pixels), frame.marks, view));
    Object.assign(one(".label", this.element), { textContent: frame.label, title: frame.label });
    this.element.classList.toggle("second", frame.label.startsWith("B: "));
    this.#restyle();
  }

  /** @param {Pane} other */
  follow({ zoom }) {
    const { x, y } = zoom.getPan();
    this.zoom.zoom(zoom.getScale(), { silent: true, force: true });
    this.zoom.pan(x, y, { silent: true });
    this.#restyle();
  }

  /** @param {number} factor */
  magnify(factor) {
    this.zoom.zoom(this.zoom.getScale() * factor);
  }

  /**
   * @param {number} x In screen pixels.
   * @param {number} y
   */
  pan(x, y) {
    const scale = this.zoom.getScale();
    this.zoom.pan(x / scale, y / scale, { relative: true });
  }

  fit() {
    this.zoom.reset({ animate: false });
  }

  #restyle() {
    const canvas = this.stage.querySelector("canvas");
    if (!canvas?.offsetWidth) return;
    const [fitted, scale] = [canvas.offsetWidth / canvas.width, this.zoom.getScale()];
    this.zoom.setOptions({ maxScale: Math.max(LARGEST_PIXEL / fitted, 2) });
    this.stage.style.setProperty("--zoom", String(scale));
    this.stage.classList.toggle("pixels", scale > 1 && fitted * scale >= SQUARE_PIXEL);
  }

  /** @param {PointerEvent} event */
  #pixelAt({ clientX, clientY }) {
    if (!this.frame) return "";
    const { width, height, data } = this.frame.unaltered;
    const place = one("canvas", this.stage).getBoundingClientRect();
    const x = Math.floor(((clientX - place.left) / place.width) * width);
    const y = Math.floor(((clientY - place.top) / place.height) * height);
    const [r, g, b, alpha] = data.subarray(4 * (y * width + x));
    if (x < 0 || y < 0 || x >= width || y >= height || !alpha) return "";
    return `x ${x}, y ${y}: ${r === g && g === b ? r : `${r}, ${g}, ${b}`}`;
  }
}
