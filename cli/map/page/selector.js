
// Kubernetes label selectors, as the API server reads them.

/** @typedef {{key: string, matches: (value: string | undefined) => boolean}} Requirement */

class SelectorError extends Error {}

const SELECTOR_TOKEN = /==|!=|[=!(),<>]|[^\s=!(),<>]+/g;
const SELECTOR_SYMBOL = /^[=!(),<>]/;
const LABEL_NAME = /^(?=.{1,63}$)[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$/;
const LABEL_PREFIX = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

/** @param {string} key */
function isLabelKey(key) {
  const slash = key.indexOf('/');
  return (slash < 0 || LABEL_PREFIX.test(key.slice(0, slash))) && LABEL_NAME.test(key.slice(slash + 1));
}

/**
 * Nothing unless it is a whole number that Go's int64 holds.
 * @param {string | undefined} text
 */
function wholeNumber(text) {
  return text !== undefined && /^\d+$/.test(text) && BigInt(text) < 2n ** 63n ? BigInt(text) : undefined;
}

class SelectorParser {
  /** @param {string} text */
  constructor(text) {
    /** @type {string[]} */
    this.tokens = text.match(SELECTOR_TOKEN) ?? [];
    this.position = 0;
  }

  /**
   * @returns {Requirement[]}
   * @throws {SelectorError}
   */
  parse() {
    const requirements = [this.requirement()];
    while (this.take(',')) requirements.push(this.requirement());
    if (this.next() !== undefined) throw this.expected('a comma');
    return requirements;
  }

  /** @returns {string | undefined} */
  next() {
    return this.tokens[this.position];
  }

  /** @param {string} token */
  take(token) {
    if (this.next() !== token) return false;
    this.position++;
    return true;
  }

  /** Empty if a symbol or the end comes next. */
  takeWord() {
    const word = this.next();
    if (word === undefined || SELECTOR_SYMBOL.test(word)) return '';
    this.position++;
    return word;
  }

  /** @param {string} what */
  expected(what) {
    const place = this.position === 0 ? 'at the start' : `after “${this.tokens[this.position - 1]}”`;
    const found = this.next() === undefined ? '' : `, not “${this.next()}”`;
    return new SelectorError(`expected ${what} ${place}${found}`);
  }

  /** @returns {Requirement} */
  requirement() {
    const negated = this.take('!');
    const key = this.takeWord();
    if (!key) throw this.expected('a label’s key');
    if (!isLabelKey(key)) throw new SelectorError(`“${key}” is not a valid key of a label`);
    if (negated) return {key, matches: (value) => value === undefined};
    if (this.next() === undefined || this.next() === ',') return {key, matches: (value) => value !== undefined};
    return {key, matches: this.comparison()};
  }

  /** @returns {Requirement['matches']} */
  comparison() {
    /** @type {(values: string[], wanted: boolean) => Requirement['matches']} */
    const among = (values, wanted) => (value) => (value !== undefined && values.includes(value)) === wanted;
    if (this.take('=') || this.take('==')) return among([this.value()], true);
    if (this.take('!=')) return among([this.value()], false);
    if (this.take('in')) return among(this.values(), true);
    if (this.take('notin')) return among(this.values(), false);
    const above = this.take('>');
    if (!above && !this.take('<')) throw this.expected('=, !=, in, notin, < or >');
    const bound = wholeNumber(this.next());
    if (bound === undefined) throw this.expected('a whole number');
    this.position++;
    return (value) => {
      const number = wholeNumber(value);
      return number !== undefined && (above ? number > bound : number < bound);
    };
  }

  /** A value may be empty. */
  value() {
    const value = this.takeWord();
    if (value && !LABEL_NAME.test(value)) throw new SelectorError(`“${value}” is not a valid value of a label`);
    return value;
  }

  values() {
    if (!this.take('(')) throw this.expected('“(”');
    const values = [this.value()];
    while (this.take(',')) values.push(this.value());
    if (!this.take(')')) throw this.expected('a comma or “)”');
    return values;
  }
}
