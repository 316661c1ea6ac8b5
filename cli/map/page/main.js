
// The page's state, and what clicks and keys do to it.

const searchBox = /** @type {HTMLInputElement} */ (byId('search'));
// There the opened node stands beside the groups. On a narrower screen it covers them.
const wideScreen = matchMedia('(min-width: 1100px)');
const darkSystem = matchMedia('(prefers-color-scheme: dark)');

const state = {
  query: parseQuery(''),
  /** @type {Concern | undefined} Only nodes that have it are shown. */
  concern: undefined,
  /** @type {FleetNode[]} */
  shown: [],
  /** @type {FleetNode | undefined} */
  opened: undefined,
};

/** The address keeps the search and the opened node, for a reload or a link. */
function saveAddress() {
  const parts = new URLSearchParams();
  if (searchBox.value) parts.set('q', searchBox.value);
  if (state.opened) parts.set('node', state.opened.name);
  history.replaceState(null, '', `#${parts}`);
}

function showSelection() {
  byId('groups').querySelector('[aria-selected="true"]')?.setAttribute('aria-selected', 'false');
  const option = state.opened && optionOfNode.get(state.opened);
  if (!option) return;
  option.setAttribute('aria-selected', 'true');
  makeTabStop(option);
}

function showOpened() {
  const covers = state.opened !== undefined && !wideScreen.matches;
  for (const id of ['top', 'summary', 'overview']) byId(id).inert = covers;
  byId('detail').hidden = !state.opened;
  if (state.opened) showDetail(state.opened, state.query.words, closeNode);
  showSelection();
}

/** @param {FleetNode} node */
function openNode(node) {
  state.opened = node;
  showOpened();
  byId('detail').scrollTop = 0;
  if (!wideScreen.matches) byId('detail-name').focus();
  saveAddress();
}

/** @param {FleetNode} node */
function enterNode(node) {
  openNode(node);
  byId('detail-name').focus();
}

function focusOpenedOption() {
  ((state.opened && optionOfNode.get(state.opened)) ?? searchBox).focus();
}

function closeNode() {
  const option = state.opened && optionOfNode.get(state.opened);
  state.opened = undefined;
  showOpened();
  (option ?? searchBox).focus();
  saveAddress();
}

/** The one that most needs attention. */
function firstNode() {
  const troubled = CONCERNS.map((concern) => state.shown.find((node) => concern.of(node))).find(Boolean);
  return troubled ?? optionOfNode.keys().next().value;
}

function describeSearch() {
  if (state.query.error) {
    return `Not a label selector: ${state.query.error}. For example: zone=a, gpu in (a100, h100), !spot`;
  }
  if (fleet.nodes.length === 0) return 'The cluster has no nodes.';
  if (state.shown.length === 0) return 'No node matches. A pod is found only if it holds cores or devices.';
  if (!searchBox.value.trim() && !state.concern) return '';
  return `Showing ${digits(state.shown.length)} of ${counted(fleet.nodes.length, 'node')}.`;
}

function showSearchStatus() {
  const invalid = state.query.error !== undefined;
  searchBox.setAttribute('aria-invalid', String(invalid));
  byId('search-status').textContent = describeSearch();
  byId('search-status').classList.toggle('error', invalid);
}

function showFleet() {
  const found = fleet.nodes.filter(state.query.matches);
  const shown = found.filter((node) => !state.concern || state.concern.of(node));
  // Most keys that are typed change no result, and thousands of dots take a moment to draw.
  const isSame = shown.length > 0 && shown.length === state.shown.length && shown.every((node, i) => node === state.shown[i]);
  state.shown = shown;
  showFigures(state.shown, enterNode);
  showAttention(found, state.concern, toggleConcern);
  if (!isSame) showGroups(state.shown, showSelection);
  showSearchStatus();
  if (!state.opened || !state.shown.includes(state.opened)) state.opened = wideScreen.matches ? firstNode() : undefined;
  showOpened();
}

/** @param {Concern} concern */
function toggleConcern(concern) {
  state.concern = state.concern === concern ? undefined : concern;
  showFleet();
  (document.getElementById(`concern-${concern.id}`) ?? searchBox).focus();
  saveAddress();
}

function search() {
  const query = parseQuery(searchBox.value);
  // A selector is bad for a moment while it is typed, so the last results stay.
  state.query = query.error ? {...state.query, error: query.error} : query;
  if (query.error) showSearchStatus();
  else showFleet();
}

function loadAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const text = parts.get('q') ?? '';
  const node = fleet.nodes.find(({name}) => name === parts.get('node'));
  searchBox.value = text;
  state.query = parseQuery(text);
  state.opened = node;
  showFleet();
}

function isDark() {
  const chosen = document.documentElement.dataset.theme;
  return chosen ? chosen === 'dark' : darkSystem.matches;
}

function showThemeButton() {
  byId('theme').setAttribute('aria-pressed', String(isDark()));
}

/** @param {Event} event */
function optionOf(event) {
  return /** @type {HTMLElement | null} */ (/** @type {Element} */ (event.target).closest('[role="option"]'));
}

/** @param {KeyboardEvent} event */
function onKeyInGroups(event) {
  const option = optionOf(event);
  const node = option && nodeOfOption.get(option);
  if (!option || !node || event.altKey || event.ctrlKey || event.metaKey) return;
  const neighbour = neighbourOf(option, event.key);
  if (neighbour) {
    makeTabStop(neighbour);
    neighbour.focus();
  } else if (event.key === 'Enter') {
    enterNode(node);
  } else if (event.key === ' ') {
    openNode(node);
  } else {
    return;
  }
  event.preventDefault();
}

function onEscape() {
  if (byId('detail').contains(document.activeElement) && wideScreen.matches) {
    focusOpenedOption();
  } else if (state.opened && !wideScreen.matches) {
    closeNode();
  } else {
    searchBox.value = '';
    state.concern = undefined;
    const wasInSearchBox = document.activeElement === searchBox;
    search();
    saveAddress();
    if (!wasInSearchBox) focusOpenedOption();
  }
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const inSearchBox = event.target === searchBox;
  if (event.key === 'Escape') {
    onEscape();
  } else if (event.key === '/' && !inSearchBox && !event.metaKey) {
    if (state.opened && !wideScreen.matches) closeNode();
    searchBox.focus();
    searchBox.select();
  } else if (event.key === 'Enter' && inSearchBox && !state.query.error) {
    const node = state.shown.find(({name}) => name === searchBox.value.trim()) ?? state.opened ?? firstNode();
    if (node) enterNode(node);
  } else {
    return;
  }
  event.preventDefault();
}

function start() {
  fleet.nodes.sort((a, b) => nameOrder.compare(a.name, b.name));
  const {selection, time, version} = fleet.about;
  byId('caption').textContent = dotted([selection, `${time.slice(0, 10)} ${time.slice(11, 16)} UTC`]);
  byId('caption').title = `Read by assay ${version}. The page does not update.`;
  const runs = fleet.caches.flatMap((cache) => cache.runs);
  byId('legend-efficiency').hidden = !runs.some((run) => run.efficiency);
  byId('legend-isolated').hidden = !runs.some((run) => run.isolated);
  byId('legend').firstElementChild?.append(
      ...CONCERNS.map((concern) => element('li', '', markOf(concern), concern.title.toLowerCase())));

  searchBox.addEventListener('input', search);
  searchBox.addEventListener('change', saveAddress);
  byId('theme').addEventListener('click', () => {
    document.documentElement.dataset.theme = isDark() ? 'light' : 'dark';
    showThemeButton();
  });
  byId('groups').addEventListener('click', (event) => {
    const option = optionOf(event);
    const node = option && nodeOfOption.get(option);
    if (node) openNode(node);
  });
  byId('groups').addEventListener('keydown', onKeyInGroups);
  document.addEventListener('keydown', onKey);
  addEventListener('hashchange', loadAddress);
  wideScreen.addEventListener('change', showOpened);
  darkSystem.addEventListener('change', showThemeButton);

  showThemeButton();
  loadAddress();
}

start();
