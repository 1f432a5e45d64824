/** What a view of one picture, or of a pair, shows. The viewer and the query both draw from it. */
import { canvasOf, context, pixelsOf } from "urn/pictures";
import { enhanced } from "urn/tones";

/** A difference of a few levels would otherwise look black. */
const DIFFERENCE_GAIN = 4;

/** @type {Readonly<View>} */
export const UNALTERED = {
  mode: "side",
  stops: 0,
  shift: 0,
  invert: false,
  falseColour: false,
  gradient: false,
  outline: false,
  layer: "",
};

/**
 * The second picture on the first one's pixels. It is transparent where it does not reach.
 * @param {ImageData} first
 * @param {ImageData} second
 * @param {number[]} matrix
 */
function aligned(first, second, matrix) {
  const drawing = context(first.width, first.height);
  const scale = new DOMMatrix().scale(first.width, first.height);
  drawing.setTransform(scale.multiply(new DOMMatrix(matrix).inverse()));
  drawing.imageSmoothingQuality = "high";
  drawing.drawImage(canvasOf(second), 0, 0, 1, 1);
  return drawing.getImageData(0, 0, first.width, first.height);
}

/**
 * The offsets of the pixels that both show, within the first one's outline if it has one.
 * @param {Depiction} depiction
 * @param {ImageData} laid
 */
function shared({ outline }, { width, height, data }) {
  const drawing = context(width, height);
  drawing.scale(width, height);
  drawing.fill(new Path2D(outline || "M0 0H1V1H0Z"), "evenodd");
  const inside = drawing.getImageData(0, 0, width, height).data;
  const offsets = [];
  for (let i = 0; i < data.length; i += 4) if (inside[i + 3] && data[i + 3] > 254) offsets.push(i);
  return offsets;
}

/**
 * `laid` in the tones of `first`. Each channel is the least-squares line from whichever channel
 * fits best, which undoes a change of brightness, contrast or tint, and an inversion.
 * @param {ImageData} first
 * @param {ImageData} laid
 * @param {number[]} offsets
 */
function toned(first, laid, offsets) {
  const result = new ImageData(laid.data.slice(), laid.width, laid.height);
  const mean = (/** @type {(i: number) => number} */ f) =>
    offsets.reduce((sum, i) => sum + f(i), 0) / offsets.length;
  for (let c = 0; c < 3 && offsets.length; c++) {
    const y = mean((i) => first.data[i + c]);
    const fits = [c, (c + 1) % 3, (c + 2) % 3].map((from) => {
      const x = mean((i) => laid.data[i + from]);
      const covariance = mean((i) => (laid.data[i + from] - x) * (first.data[i + c] - y));
      const slope = covariance / (mean((i) => (laid.data[i + from] - x) ** 2) + 1e-3);
      return { from, x, slope, explained: slope * covariance };
    });
    const { from, x, slope } = fits.reduce((a, b) => (b.explained > a.explained ? b : a));
    for (let i = 0; i < laid.data.length; i += 4) {
      result.data[i + c] = y + slope * (laid.data[i + from] - x);
    }
  }
  return result;
}

/**
 * @param {ImageData} first
 * @param {ImageData} laid
 */
function difference(first, laid) {
  const data = laid.data.map((value, i) =>
    i % 4 === 3 ? value : DIFFERENCE_GAIN * Math.abs(value - first.data[i]),
  );
  return new ImageData(data, first.width, first.height);
}

/**
 * Loads a subject, and returns the function that gives its frames for a view.
 * @param {Subject} subject
 * @param {(depiction: Depiction) => string} name
 * @returns {Promise<(view: View) => Frame[]>}
 */
export async function framesOf({ first, second, matrix }, name) {
  const a = await pixelsOf(first);
  const b = second && (await pixelsOf(second));
  /** @type {ImageData | undefined} */
  let laid;
  /** @type {ImageData | undefined} */
  let matched;
  return (view) => {
    /** @type {(pixels: ImageData, marks: Depiction, label: string, like?: ImageData) => Frame} */
    const frame = (unaltered, marks, label, like) => {
      return { pixels: enhanced(unaltered, view, like), unaltered, marks, label };
    };
    if (!(second && b && matrix)) return [frame(a, first, name(first))];
    const [ofA, ofB] = [`A: ${name(first)}`, `B: ${name(second)}`];
    if (view.mode === "side") return [frame(a, first, ofA), frame(b, second, ofB)];
    laid ??= aligned(a, b, matrix);
    if (view.mode === "aligned") {
      return [frame(a, first, ofA), frame(laid, first, `${ofB}, moved to lie on A`)];
    }
    matched ??= toned(a, laid, shared(first, laid));
    const how = "moved to lie on A, and given its brightness and contrast";
    if (view.mode === "blink") {
      return [frame(a, first, ofA), frame(matched, first, `${ofB}, ${how}`, a)];
    }
    const label = `Difference ×${DIFFERENCE_GAIN}, black where they agree. B is ${how}`;
    return [frame(difference(a, matched), first, label)];
  };
}
