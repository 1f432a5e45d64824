/** Enhancements of one picture. Each is a pure function of its pixels and the view. */

const MID_GREY = 128;
/** Auto contrast takes the quarter of the pixels that are nearest the background to this many levels. */
const SPREAD = 14;
/** Bands can outnumber the background, but seldom along a panel's rim, which counts for more. */
const RIM = 0.15;
const RIM_WEIGHT = 5;
/** An edge so many times the median one is drawn in mid-grey. */
const USUAL_EDGE = 2.5;
/** From dark to light through several hues, so that a step of a few levels changes the colour. */
const RAMP = [
  [20, 10, 60],
  [50, 70, 200],
  [20, 180, 210],
  [70, 210, 90],
  [245, 220, 40],
  [240, 100, 30],
  [255, 235, 235],
];
const FALSE_COLOURS = Array.from({ length: 256 }, (_, level) => {
  const place = (level / 256) * (RAMP.length - 1);
  const [below, above] = RAMP.slice(Math.floor(place));
  return below.map((value, c) => value + (above[c] - value) * (place % 1));
});

/** @param {ImageData} pixels */
function greys({ data }) {
  const grey = new Uint8ClampedArray(data.length / 4);
  for (let i = 0; i < grey.length; i++) {
    grey[i] = 0.299 * data[4 * i] + 0.587 * data[4 * i + 1] + 0.114 * data[4 * i + 2];
  }
  return grey;
}

/**
 * The level below which a share of a histogram's counts lie.
 * @param {number[]} counts
 * @param {number} share
 */
function quantile(counts, share) {
  let left = share * counts.reduce((sum, count) => sum + count);
  return counts.findIndex((count) => {
    left -= count;
    return left <= 0;
  });
}

/**
 * The colour around the commonest grey, and how near to that a quarter of the greys lie.
 * @param {ImageData} pixels
 */
export function background(pixels) {
  const grey = greys(pixels);
  const counts = Array(256).fill(0);
  const onRim = (/** @type {number} */ share) => share < RIM || share > 1 - RIM;
  for (let i = 0; i < grey.length; i++) {
    const rim = onRim(i / grey.length) || onRim((i % pixels.width) / pixels.width);
    if (pixels.data[4 * i + 3]) counts[grey[i]] += rim ? RIM_WEIGHT : 1;
  }
  const near = counts.map((_, level) =>
    counts.reduce((sum, n, other) => sum + n * Math.max(6 - Math.abs(other - level), 0), 0),
  );
  const mode = near.indexOf(Math.max(...near));
  const sums = [0, 0, 0];
  let total = 0;
  for (let i = 0; i < grey.length; i++) {
    if (Math.abs(grey[i] - mode) > 5 || !pixels.data[4 * i + 3]) continue;
    for (let c = 0; c < 3; c++) sums[c] += pixels.data[4 * i + c];
    total++;
  }
  const distances = counts.map((_, d) => (counts[mode + d] ?? 0) + ((d && counts[mode - d]) || 0));
  return { colour: sums.map((sum) => sum / (total || 1)), deviation: quantile(distances, 0.25) };
}

/**
 * The contrast, in stops, at which the background's grain shows.
 * @param {ImageData} pixels
 */
export function autoStops(pixels) {
  return Math.max(Math.log2(SPREAD / Math.max(background(pixels).deviation, 1)), 1);
}

/**
 * Sobel's measure of change, as dark lines on white: 255 / (1 + (gain × change / usual)²).
 * @param {ImageData} pixels
 * @param {number} gain
 */
function edges(pixels, gain) {
  const { width, height } = pixels;
  const g = greys(pixels);
  const change = new Uint16Array(g.length);
  const counts = Array(1500).fill(0);
  for (let y = 0; y < height; y++) {
    const [up, row, down] = [Math.max(y - 1, 0), y, Math.min(y + 1, height - 1)].map(
      (line) => line * width,
    );
    for (let x = 0; x < width; x++) {
      const l = Math.max(x - 1, 0);
      const r = Math.min(x + 1, width - 1);
      const dx = g[up + r] - g[up + l] + 2 * (g[row + r] - g[row + l]) + g[down + r] - g[down + l];
      const dy = g[down + l] - g[up + l] + 2 * (g[down + x] - g[up + x]) + g[down + r] - g[up + r];
      change[row + x] = Math.sqrt(dx * dx + dy * dy);
      counts[change[row + x]]++;
    }
  }
  const usual = (USUAL_EDGE * Math.max(quantile(counts, 0.5), 3)) / gain;
  return change.map((value) => 255 / (1 + (value / usual) ** 2));
}

/**
 * Levels are 128 + gain × (value − background − shift), so a step in the background shows on
 * a dark gel and on a light one. Inversion and false colour follow.
 * @param {ImageData} pixels
 * @param {View} view
 * @param {ImageData} reference Whose background is the centre.
 */
export function enhanced(pixels, view, reference = pixels) {
  const result = new ImageData(pixels.data.slice(), pixels.width, pixels.height);
  const { data } = result;
  const gain = 2 ** view.stops;
  if (view.gradient) {
    edges(pixels, gain).forEach((level, i) => {
      data[4 * i] = data[4 * i + 1] = data[4 * i + 2] = level;
    });
  } else if (view.stops || view.shift) {
    background(reference).colour.forEach((centre, c) => {
      for (let i = c; i < data.length; i += 4) {
        data[i] = MID_GREY + gain * (data[i] - centre - view.shift);
      }
    });
  }
  if (view.invert) {
    for (let i = 0; i < data.length; i++) if (i % 4 < 3) data[i] = 255 - data[i];
  }
  if (view.falseColour) {
    greys(result).forEach((level, i) => {
      for (let c = 0; c < 3; c++) data[4 * i + c] = FALSE_COLOURS[level][c];
    });
  }
  return result;
}

/**
 * What `enhanced` does, in words. Empty if it does nothing.
 * @param {View} view
 */
export function enhancement({ stops, shift, invert, falseColour, gradient }) {
  const gain = `×${Number((2 ** stops).toFixed(1))}`;
  const moved = shift ? `${Math.abs(shift)} levels ${shift > 0 ? "above" : "below"} ` : "";
  const levels = (stops || shift) && `contrast ${gain}, centred ${moved || "on "}the background`;
  return [
    gradient ? `gradient (edges shown as lines${stops ? `, ${gain}` : ""})` : levels,
    invert && "inverted",
    falseColour && "false colour",
  ]
    .filter(Boolean)
    .join(", ");
}
