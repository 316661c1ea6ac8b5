
// The nodes in their groups: a tile for each where they are few, and otherwise a dot.

const MAX_TILES_OF_GROUP = 12;
const MAX_TILES = 120;
const GROUPS_AT_A_TIME = 60;
const MAX_PIPS = 16;
const MAX_BARS = 8;
const MAX_LARGE_DOTS = 1000;
const SHADES = 4;

/** @type {WeakMap<Element, FleetNode>} */
const nodeOfOption = new WeakMap();
/** @type {Map<FleetNode, HTMLElement>} The tiles and dots that are on the page. */
const optionOfNode = new Map();

const nameOrder = new Intl.Collator('en', {numeric: true});

/** @type {Map<number, Variant>} By group, the variant that most of its nodes are. */
const usualVariants = new Map();
for (const variant of fleet.variants) {
  if (variant.nodes > (usualVariants.get(variant.group)?.nodes ?? 0)) usualVariants.set(variant.group, variant);
}

/** @param {Variant} variant */
function describeHardware(variant) {
  const cores = factOf(variant, 'cores');
  const devices = variant.facts.filter(([name]) => name.startsWith('device/') && name !== 'device/nic');
  return dotted([
    factOf(variant, 'cpu') ?? factOf(variant, 'arch'), cores && `${cores} ${cores === '1' ? 'core' : 'cores'}`,
    factOf(variant, 'memory'), ...devices.map(([, models]) => models.replace(/(^|, )(\d+) x /g, '$1$2 × ')),
  ]);
}

/** @param {FleetNode} node */
function describeVacancy(node) {
  const cores = coresOf(node);
  const amounts = (node.counts ?? []).map(([kind, free, total]) => `${digits(free)} of ${countedKind(total, kind)}`);
  if (cores.total > 0) amounts.unshift(`${digits(cores.free)} of ${counted(cores.total, 'core')}`);
  return amounts.length > 0 && `${amounts.join(', ')} free`;
}

/** @param {NumaNode} numa */
function coreBar(numa) {
  const bar = element('span', 'bar');
  for (const run of numa.caches.flatMap((index) => fleet.caches[index].runs)) {
    const segment = element('i', `${run.use} ${hueOf(run.holder)}`);
    segment.style.flexGrow = String(run.cores);
    bar.append(segment);
  }
  return bar;
}

/** @param {Device[]} devices */
function devicePips(devices) {
  const shown = devices.filter((device) => device.fault || (device.parts > 0 && device.use !== 'plugin'));
  const pips = shown.slice(0, MAX_PIPS).map((device) => {
    if (device.fault) return markOf(UNHEALTHY);
    return device.stranded ? markOf(STRANDED) : element('i', `cell ${device.use} ${hueOf(device.holders[0])}`);
  });
  return pips.length > 0 && element('span', 'pips', ...pips);
}

/**
 * One for each unit of a plugin's resource, up to a limit.
 * @param {DevicePlugin} plugin
 * @param {number} limit
 * @returns {{use: string, holder?: number}[]}
 */
function unitsOf(plugin, limit) {
  const units = [];
  const shown = Math.min(plugin.total, limit);
  for (const [holder, amount] of plugin.holders) {
    for (let i = 0; i < amount && units.length < shown; i++) units.push({use: 'held', holder});
  }
  while (units.length < Math.min(plugin.total - (plugin.free ?? plugin.total), shown)) units.push({use: 'held'});
  while (units.length < shown) units.push({use: plugin.free === undefined ? 'unknown' : 'free'});
  return units;
}

/** @param {DevicePlugin} plugin */
function pluginPips(plugin) {
  const pips = unitsOf(plugin, MAX_PIPS).map(({use, holder}) => element('i', `cell ${use} ${hueOf(holder)}`));
  return element('span', 'pips', ...pips);
}

/** @param {FleetNode} node */
function nodeTile(node) {
  const cores = coresOf(node);
  const columns = node.numa.filter((numa) => numa.caches.length > 0).slice(0, MAX_BARS)
      .map((numa) => element('span', '', coreBar(numa), devicePips(devicesOn(node, numa))));
  // Best-effort cores are why more can fit than is free.
  const isTerse = cores.bestEffort > 0;
  const vacancy = isTerse ? `${cores.free} free, ${cores.bestEffort} best effort` : `${counted(cores.free, 'core')} free`;
  const noVacancy = node.coresUnknown ? 'free cores unknown' : 'no reservable cores';
  const room = node.largest ? `fits ${node.largest.numa}${isTerse ? '' : ' aligned'}` : node.closed;
  return element(
      'div', 'tile',
      element('span', 'tile-head', element('b', '', node.name), ...concernsOf(node).map(markOf)),
      columns.length > 0 && element('span', 'tile-numa', ...columns), devicePips(devicesOn(node)),
      ...(node.plugins ?? []).slice(0, 2).map(pluginPips),
      element('span', 'tile-foot',
              element('span', '', cores.total > 0 ? vacancy : noVacancy),
              element('span', '', room)));
}

/** @param {FleetNode} node */
function nodeDot(node) {
  const concern = concernsOf(node).at(0);
  if (concern) return element('div', `dot mark ${concern.id}`, concern.mark);
  const fullness = fullnessOf(node);
  return element('div', fullness === undefined ? 'dot shared' : `dot shade-${Math.round(fullness * SHADES)}`);
}

/**
 * @param {FleetNode} node
 * @param {boolean} asTile
 */
function nodeOption(node, asTile) {
  const option = asTile ? nodeTile(node) : nodeDot(node);
  const label = dotted([node.name, describeVacancy(node), node.closed, ...concernsOf(node).map(({title}) => title)]);
  withAttributes(option, {role: 'option', tabindex: '-1', title: label, 'aria-label': label, 'aria-selected': 'false'});
  nodeOfOption.set(option, node);
  optionOfNode.set(node, option);
  return option;
}

/**
 * @param {string} className
 * @param {string} label
 * @param {FleetNode[]} nodes
 */
function nodeList(className, label, nodes) {
  const list = withAttributes(element('div', className),
                              {role: 'listbox', 'aria-label': label, 'aria-orientation': 'horizontal'});
  for (const node of nodes) list.append(nodeOption(node, className === 'tiles'));
  list.firstElementChild?.setAttribute('tabindex', '0');
  return nodes.length > 0 && list;
}

/**
 * Those that need attention, the gravest first, and below them the rest, the fullest first.
 * @param {string} title
 * @param {FleetNode[]} nodes
 */
function dotLists(title, nodes) {
  const troubled = CONCERNS.flatMap((concern) => nodes.filter((node) => concernsOf(node)[0] === concern));
  const rest = nodes.filter((node) => concernsOf(node).length === 0)
      .map((node) => ({node, fullness: fullnessOf(node) ?? -1}))
      .sort((a, b) => b.fullness - a.fullness)
      .map(({node}) => node);
  return element('div', 'dot-card', nodeList('dots troubled', `${title}, needing attention`, troubled),
                 nodeList('dots', title, rest));
}

/**
 * @param {FleetNode[]} nodes
 * @param {boolean} asTiles
 */
function groupSection(nodes, asTiles) {
  const usual = /** @type {Variant} */ (usualVariants.get(fleet.variants[nodes[0].variant].group));
  const names = [factOf(usual, 'pool'), labelOf(nodes[0], 'node.kubernetes.io/instance-type'), factOf(usual, 'machine')];
  const title = nodes[0].inventory ? 'No inventory' : dotted(names) || factOf(usual, 'cpu') || 'Unknown hardware';
  return element('section', 'group',
                 element('h2', '', element('span', '', title), element('small', '', counted(nodes.length, 'node'))),
                 element('p', '', nodes[0].inventory ? 'Drawn from what the cluster itself says' : describeHardware(usual)),
                 asTiles ? nodeList('tiles', title, nodes) : dotLists(title, nodes));
}

/**
 * The largest first, but nodes without an inventory last.
 * @param {FleetNode[]} nodes
 */
function groupNodes(nodes) {
  /** @type {Map<number, FleetNode[]>} */
  const groups = new Map();
  for (const node of nodes) {
    const {group} = fleet.variants[node.variant];
    if (!groups.has(group)) groups.set(group, []);
    groups.get(group)?.push(node);
  }
  /** @param {FleetNode[]} group */
  const rank = (group) => group[0].inventory ? 0 : group.length;
  return [...groups.values()].sort((a, b) => rank(b) - rank(a));
}

/**
 * @param {FleetNode[][]} groups
 * @param {boolean} mayUseTiles
 * @param {() => void} onMore
 */
function appendGroups(groups, mayUseTiles, onMore) {
  for (const group of groups.slice(0, GROUPS_AT_A_TIME)) {
    byId('groups').append(groupSection(group, mayUseTiles && group.length <= MAX_TILES_OF_GROUP));
  }
  const rest = groups.slice(GROUPS_AT_A_TIME);
  byId('legend-dot').hidden = !byId('groups').querySelector('.dots');
  if (rest.length === 0) return;
  const more = button('more', () => {
    more.remove();
    appendGroups(rest, mayUseTiles, onMore);
    onMore();
    optionOfNode.get(rest[0][0])?.focus();
  }, `Show more of the other ${counted(rest.length, 'group')}`);
  byId('groups').append(more);
}

/**
 * @param {FleetNode[]} nodes
 * @param {() => void} onMore Called when further groups have been added.
 */
function showGroups(nodes, onMore) {
  const groups = groupNodes(nodes);
  const inSmallGroups = sum(groups, (group) => group.length <= MAX_TILES_OF_GROUP ? group.length : 0);
  optionOfNode.clear();
  byId('groups').replaceChildren();
  byId('groups').classList.toggle('dense', nodes.length > MAX_LARGE_DOTS);
  appendGroups(groups, inSmallGroups <= MAX_TILES, onMore);
}

/**
 * Each list is one stop for the Tab key.
 * @param {HTMLElement} option
 */
function makeTabStop(option) {
  option.parentElement?.querySelector('[tabindex="0"]')?.setAttribute('tabindex', '-1');
  option.tabIndex = 0;
}

/**
 * Where a key leads from a tile or dot. Beyond the edge of a list, that is the next list.
 * @param {HTMLElement} option
 * @param {string} key
 * @returns {HTMLElement | undefined}
 */
function neighbourOf(option, key) {
  const siblings = /** @type {HTMLElement[]} */ ([...option.parentElement?.children ?? []]);
  if (key === 'Home') return siblings.at(0);
  if (key === 'End') return siblings.at(-1);
  const secondRow = siblings.findIndex((sibling) => sibling.offsetTop > siblings[0].offsetTop);
  const columns = secondRow < 0 ? siblings.length : secondRow;
  const step = new Map([['ArrowLeft', -1], ['ArrowRight', 1], ['ArrowUp', -columns], ['ArrowDown', columns]]).get(key);
  if (step === undefined) return undefined;
  const all = [...optionOfNode.values()];
  const edge = step < 0 ? siblings[0] : siblings[siblings.length - 1];
  return siblings[siblings.indexOf(option) + step] ?? all[all.indexOf(edge) + Math.sign(step)] ?? option;
}
