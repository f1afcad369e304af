// Writes numbers for people to read. Probabilities follow the rule of `base/units.py`.

const ROUNDING = 1e-13;
const MOST_DECIMALS = 8;
const LARGEST_LOG = 700;
/** A change by less than this share is rounding, and one by less than the next is shown faintly. */
const NOISE = 1e-9;
const SLIGHT = 0.05;

export const formatCount = (count) => count.toLocaleString("en-US");
export const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
export const formatShare = (share) => `${formatProbability(share, 3, undefined, 100)}%`;

export function formatNumber(value, digits) {
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  const needsExponent = size > 0 && (size < 1e-4 || size >= 10 ** Math.max(digits, 6));
  return needsExponent ? rounded.toExponential().replace("+", "") : String(rounded);
}

/** Keeps two digits of the `rest`, which is the distance from one. A `whole` of 100 gives a percentage. */
export function formatProbability(value, digits, rest = 1 - value > ROUNDING ? 1 - value : 0, whole = 1) {
  if (!(rest > 0 && rest < 10 ** (1 - digits))) return formatNumber(whole * value, digits);
  const decimals = 1 - Math.floor(Math.log10(whole * rest) + 1e-3);
  if (decimals > MOST_DECIMALS) return `${whole} − ${formatNumber(whole * rest, 2)}`;
  return String(Number((whole * (1 - rest)).toFixed(decimals)));
}

/** Writes a probability or a weight from its logarithm, even one beyond the range of a double. */
export function formatLog(log, digits) {
  if (Math.abs(log) < LARGEST_LOG || log === -Infinity) return formatProbability(Math.exp(log), digits);
  const exponent = Math.floor(log / Math.LN10);
  const mantissa = formatNumber(10 ** (log / Math.LN10 - exponent), digits);
  return mantissa === "10" ? `1e${exponent + 1}` : `${mantissa}e${exponent}`;
}

/** Writes the probability of one state of a distribution, or a dash if there is no distribution. */
export function formatState(distribution, state, digits) {
  return distribution ? formatProbability(distribution[state], digits, restOf(distribution, state)) : "–";
}

/** Returns one minus the probability of a state. For a likely state, only the others can give that precisely. */
function restOf(distribution, state) {
  if (distribution[state] <= 0.5) return 1 - distribution[state];
  return distribution.reduce((total, p, other) => (other === state ? total : total + p), 0);
}

export const NO_SHIFT = { text: "", kind: "" };

/** Returns how far the probability of a state has moved: its `text`, and the `kind` that picks its colour. */
export function shiftOf(posterior, prior, state) {
  const isLikely = posterior[state] > 0.5 && prior[state] > 0.5;
  const [now, before] = [posterior, prior].map((own) => (isLikely ? restOf(own, state) : own[state]));
  const size = Math.abs(now - before);
  const isUp = isLikely ? now < before : now > before;
  return describedShift(isUp, size / Math.max(now, before), formatNumber(size, size < 0.01 ? 1 : 2));
}

/** Returns the same for two values that are given as logarithms. */
export function shiftOfLogs(now, before) {
  const share = -Math.expm1(-Math.abs(now - before));
  const log = Math.max(now, before) + Math.log(share);
  const text = Math.abs(log) < LARGEST_LOG ? formatNumber(Math.exp(log), 2) : formatLog(log, 2);
  return describedShift(now > before, share, text);
}

function describedShift(isUp, share, size) {
  if (!(share > NOISE)) return NO_SHIFT;
  const text = `${isUp ? "▲" : "▼"}${size === "1" ? "≈1" : size}`;
  return { text, kind: share < SLIGHT ? "slight" : isUp ? "up" : "down" };
}
