// Reads the tables of numbers, which a module holds as base64 text.

/** @param {string} text */
export function unpackBytes(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/** @param {string} text */
export function unpackDoubles(text) {
  return new Float64Array(unpackBytes(text).buffer);
}

/**
 * Returns pairs of integers, end to end. Each is stored as its difference from the pair before, with the sign in the
 * lowest bit, seven bits to a byte. The high bit of a byte says that more follow.
 * @param {string} text
 * @param {Int32Array} [numbers] Where to put them.
 */
export function unpackPairs(text, numbers) {
  const bytes = unpackBytes(text);
  numbers ??= new Int32Array(bytes.filter((byte) => byte < 128).length);
  for (let i = 0, at = 0; at < bytes.length; i++) {
    let bits = 0;
    for (let shift = 0, byte = 128; byte >= 128; shift += 7) {
      byte = bytes[at++];
      bits |= (byte & 127) << shift;
    }
    numbers[i] = (i < 2 ? 0 : numbers[i - 2]) + ((bits >>> 1) ^ -(bits & 1));
  }
  return numbers;
}
