
// Turns what is typed into a test of nodes.

/**
 * @typedef {object} Query
 * @property {(node: FleetNode) => boolean} matches
 * @property {string[]} words In lower case. None for a selector.
 * @property {string} [error]
 */

/** @type {Map<string, string>[]} By the index of the set, once a search has needed it. */
const labelMaps = [];

/**
 * @param {FleetNode} node
 * @param {string} key
 */
function labelOf(node, key) {
  if (key === HOSTNAME_LABEL) return node.hostname;
  labelMaps[node.labels] ??= new Map(fleet.labelSets[node.labels].map((index) => fleet.labels[index]));
  return labelMaps[node.labels].get(key);
}

/**
 * @param {Holder} holder
 * @param {string} word
 */
function holderMatches(holder, word) {
  return [holder.name, ...holder.related ?? []].some((name) => name.toLowerCase().includes(word));
}

/**
 * @param {FleetNode} node
 * @param {string} word
 */
function wordMatches(node, word) {
  const lower = word.toLowerCase();
  return node.name.includes(lower) || labelOf(node, word) !== undefined ||
      (node.holders ?? []).some((holder) => holderMatches(holder, lower));
}

/**
 * Text with an operator is a selector. Otherwise each word is a part of a name, or a label's key.
 * @param {string} text
 * @returns {Query}
 */
function parseQuery(text) {
  if (!/[=!(),<>]|\S\s+(in|notin)(\s|$)/.test(text)) {
    const words = text.split(/\s+/).filter(Boolean);
    return {
      matches: (node) => words.every((word) => wordMatches(node, word)),
      words: words.map((word) => word.toLowerCase()),
    };
  }
  try {
    const requirements = new SelectorParser(text).parse();
    return {matches: (node) => requirements.every(({key, matches}) => matches(labelOf(node, key))), words: []};
  } catch (error) {
    if (!(error instanceof SelectorError)) throw error;
    return {matches: () => true, words: [], error: error.message};
  }
}
