
// Small parts that all views use. Text reaches the page only as text nodes and attributes.

/** @typedef {Node | string | false | undefined} Child What is false, undefined or empty is left out. */

const HUES = 8;
const numberFormat = new Intl.NumberFormat('en');

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children) {
    if (child) made.append(child);
  }
  return made;
}

/**
 * @template {HTMLElement} Made
 * @param {Made} made
 * @param {Record<string, string>} attributes
 */
function withAttributes(made, attributes) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/**
 * @param {string} className
 * @param {() => void} onClick
 * @param {Child[]} children
 */
function button(className, onClick, ...children) {
  const made = element('button', className, ...children);
  made.type = 'button';
  made.addEventListener('click', onClick);
  return made;
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => number} amountOf
 */
function sum(items, amountOf) {
  return items.reduce((total, item) => total + amountOf(item), 0);
}

/** @param {number} number */
function digits(number) {
  return numberFormat.format(number);
}

/**
 * @param {number} count
 * @param {string} one
 * @param {string} [many]
 */
function counted(count, one, many = `${one}s`) {
  return `${digits(count)} ${count === 1 ? one : many}`;
}

/**
 * Whether a kind of device takes a plural, which the name of a driver or resource does not.
 * @param {string} kind
 */
function isNoun(kind) {
  return /^(core|GPU|NPU|FPGA|NIC|[A-Z]+ part)$/.test(kind);
}

/**
 * "2 GPUs", but "2 × nvidia.com/gpu".
 * @param {number} count
 * @param {string} kind
 */
function countedKind(count, kind) {
  return isNoun(kind) ? counted(count, kind) : `${digits(count)} × ${kind}`;
}

/** @param {(string | false | undefined)[]} parts */
function dotted(parts) {
  return parts.filter(Boolean).join(' · ');
}

/**
 * A, B, ... Z, AA, AB: it tells holders apart without colour.
 * @param {number} holder
 * @returns {string}
 */
function letterOf(holder) {
  return (holder >= 26 ? letterOf(Math.floor(holder / 26) - 1) : '') + String.fromCharCode(65 + holder % 26);
}

/** @param {number | undefined} holder */
function hueOf(holder) {
  return holder === undefined ? '' : `hue-${holder % HUES}`;
}

/** @param {Concern} concern */
function markOf(concern) {
  return withAttributes(element('i', `mark ${concern.id}`, concern.mark), {'aria-hidden': 'true', title: concern.title});
}
