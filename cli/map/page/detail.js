
// One node, opened into its packages, NUMA nodes, caches, cores and devices.

const MAX_PLUGIN_CELLS = 64;
const MAX_ADAPTER_LINES = 4;
const CELLS_IN_BLOCK = 8;

const CORE_USES = {
  shared: 'shared', held: 'held', 'best-effort': 'held at best effort', free: 'free', unknown: 'of unknown use',
};
const DEVICE_USES = {
  free: 'free', 'partly-held': 'partly held', held: 'held', plugin: 'via device plugin',
  'not-offered': 'not offered', unknown: 'use unknown',
};

/**
 * @param {string} use
 * @param {number | undefined} holder
 */
function cell(use, holder) {
  if (holder === undefined) return element('i', `cell ${use}`);
  const letter = use === 'best-effort' ? letterOf(holder).toLowerCase() : letterOf(holder);
  return withAttributes(element('i', `cell ${use} ${hueOf(holder)}`, letter), {'data-holders': String(holder)});
}

/**
 * In blocks, which are easy to count.
 * @param {HTMLElement[]} cells
 * @param {string} label
 */
function cellGrid(cells, label) {
  const grid = withAttributes(element('div', 'cells'), {role: 'img', 'aria-label': label});
  for (let i = 0; i < cells.length; i += CELLS_IN_BLOCK) {
    grid.append(element('span', '', ...cells.slice(i, i + CELLS_IN_BLOCK)));
  }
  return grid;
}

/**
 * @param {FleetNode} node
 * @param {CoreRun} run
 */
function describeRun(node, run) {
  const noun = `${run.isolated ? 'isolated ' : ''}${run.efficiency ? 'efficiency ' : ''}core`;
  const holder = run.holder === undefined ? '' : ` by ${node.holders?.[run.holder].name}`;
  return `${counted(run.cores, noun)} ${CORE_USES[run.use]}${holder}`;
}

/**
 * @param {FleetNode} node
 * @param {CoreCache} cache
 */
function cacheBox(node, cache) {
  const cells = cache.runs.flatMap((run) => Array.from({length: run.cores}, () => {
    const core = withAttributes(cell(run.use, run.holder), {title: describeRun(node, run)});
    core.classList.toggle('efficiency', run.efficiency === true);
    core.classList.toggle('isolated', run.isolated === true);
    return core;
  }));
  const label = cache.runs.map((run) => describeRun(node, run)).join(', ');
  const heading = (cache.title || cache.cpus) &&
      withAttributes(element('p', '', element('b', '', cache.title), ' ', cache.cpus), {title: cache.cpus ?? ''});
  const box = element('div', 'cache', heading, cellGrid(cells, label));
  box.style.setProperty('--blocks', String(Math.ceil(cells.length / CELLS_IN_BLOCK)));
  return box;
}

/**
 * @param {FleetNode} node
 * @param {Device} device
 */
function describeDeviceUse(node, device) {
  const names = device.holders.map((holder) => node.holders?.[holder].name).join(', ');
  const share = device.parts > 1 && device.use !== 'unknown' && `${device.heldParts} of ${device.parts} held`;
  const concern = (device.fault && 'unhealthy') || (device.stranded && 'free, stranded');
  return dotted([concern, share, names]) || DEVICE_USES[device.use];
}

/**
 * @param {FleetNode} node
 * @param {Device} device
 */
function deviceCard(node, device) {
  const concern = (device.fault && UNHEALTHY) || (device.stranded && STRANDED);
  const use = describeDeviceUse(node, device);
  const badge = concern && device.holders.length === 0 ? markOf(concern) : cell(device.use, device.holders[0]);
  badge.removeAttribute('data-holders');
  const card = element(
      'li', `device ${device.use} ${hueOf(device.holders[0])} ${concern ? concern.id : ''}`,
      withAttributes(badge, {'aria-hidden': 'true'}),
      element('p', '', element('b', '', device.kind), ' ', device.name),
      element('p', 'use', use), element('p', 'address', device.address),
      device.warning && element('p', 'warning', `Warning: ${device.warning}`));
  card.title = dotted([device.name, device.address, device.details, use, device.fault]);
  if (device.holders.length > 0) card.dataset.holders = device.holders.join(' ');
  return card;
}

/**
 * @param {FleetNode} node
 * @param {Device[]} devices
 */
function deviceList(node, devices) {
  // Most adapters are the host's own, and need no more than a line.
  const adapters = devices.filter((device) => device.kind === 'NIC' && device.parts === 0 && !device.warning);
  const cards = devices.filter((device) => !adapters.includes(device)).map((device) => deviceCard(node, device));
  const lines = adapters.slice(0, MAX_ADAPTER_LINES).map(({name, address, details}) => withAttributes(
      element('li', 'adapter', element('b', '', 'NIC'), ' ', name, ' ', element('small', '', dotted([address, details]))),
      {title: dotted([name, address, details])}));
  const more = adapters.length > lines.length &&
      element('li', 'adapter quiet', `and ${counted(adapters.length - lines.length, 'more NIC')}, under Devices below`);
  return devices.length > 0 && element('ul', 'devices', ...cards, ...lines, more);
}

/**
 * @param {FleetNode} node
 * @param {NumaNode} numa
 */
function numaBox(node, numa) {
  const vacancy = numa.reservable > 0 && `${counted(numa.free, 'core')} free`;
  return element(
      'section', 'numa',
      element('h4', '', numa.id < 0 ? 'No NUMA node' : `NUMA node ${numa.id}`,
              element('small', '', dotted([numa.memory, numa.caches.length === 0 && 'no CPUs'])),
              element('span', '', vacancy)),
      numa.promised !== undefined &&
          element('p', 'note', `Claims that have not started will take ${counted(numa.promised, 'more core')}.`),
      numa.caches.length > 0 && element('div', 'caches', ...numa.caches.map((i) => cacheBox(node, fleet.caches[i]))),
      deviceList(node, devicesOn(node, numa)));
}

/** @param {FleetNode} node */
function packageBoxes(node) {
  /** @type {Map<string, HTMLElement[]>} */
  const packages = new Map();
  for (const numa of node.numa) {
    const title = numa.packages ?? (numa.caches.length > 0 ? 'Cores' : 'Memory');
    packages.set(title, [...packages.get(title) ?? [], numaBox(node, numa)]);
  }
  return [...packages].map(([title, boxes]) =>
    element('section', title === 'Memory' ? 'package memory' : 'package', element('h3', '', title), element('div', '', ...boxes)));
}

/** @param {DevicePlugin} plugin */
function pluginBox(plugin) {
  const vacancy = `${plugin.free === undefined ? 'an unknown number' : digits(plugin.free)} of ${digits(plugin.total)} free`;
  const cells = unitsOf(plugin, MAX_PLUGIN_CELLS).map(({use, holder}) => cell(use, holder));
  return element(
      'section', 'numa plugin-pool',
      element('h3', '', plugin.name, element('small', '', 'the plugin does not say which devices'), element('span', '', vacancy)),
      cellGrid(cells, vacancy));
}

/**
 * Fades all that these holders do not have, or nothing if they are none.
 * @param {number[]} holders
 */
function spotlight(holders) {
  const panel = byId('detail');
  panel.classList.toggle('spotlight', holders.length > 0);
  for (const part of panel.querySelectorAll('[data-holders]')) {
    const own = part.getAttribute('data-holders')?.split(' ').map(Number) ?? [];
    part.classList.toggle('lit', own.some((holder) => holders.includes(holder)));
  }
}

/**
 * @param {Holder[]} holders
 * @param {string[]} words Those of the search. The holders that they name start out chosen.
 */
function holderList(holders, words) {
  let chosen = [...holders.keys()].filter((index) => words.some((word) => holderMatches(holders[index], word)));
  const refresh = () => {
    rows.forEach((row, index) => row.setAttribute('aria-pressed', String(chosen.includes(index))));
    spotlight(chosen);
  };
  const rows = holders.map((holder, index) => {
    const choose = () => {
      chosen = chosen.includes(index) ? [] : [index];
      refresh();
    };
    const related = holder.related && `${holder.claim ? 'for' : 'claim'} ${holder.related.join(', ')}`;
    const amounts = holder.amounts.map(([what, amount]) => countedKind(amount, what)).join(', ');
    const row = button('holder', choose, cell('held', index), element('b', '', (holder.claim ? 'claim ' : '') + holder.name),
                       element('span', '', dotted([amounts, holder.claim && related])));
    row.title = dotted([holder.name, amounts, related]);
    row.addEventListener('pointerenter', () => spotlight([index]));
    row.addEventListener('pointerleave', () => spotlight(chosen));
    return row;
  });
  return {list: element('section', 'holders', element('h3', '', 'Holders'), element('div', '', ...rows)), refresh};
}

/**
 * @param {LargestRequest} largest
 * @param {number} bestEffort
 */
function largestRow({cores, numa, cache, withDevices}, bestEffort) {
  /** @type {(amount: string, place: string) => HTMLElement} */
  const item = (amount, place) => element('li', '', element('b', '', amount), ` ${place}`);
  return element(
      'section', 'fits', element('h3', '', 'Still fits'),
      element('ul', '', withDevices && item(describeDeviceRequest(withDevices), 'together'),
              item(counted(numa, 'core'), 'on one NUMA node'), item(digits(cache), 'in one cache'),
              item(digits(cores), 'anywhere')),
      bestEffort > 0 && element('p', 'note', `counting ${counted(bestEffort, 'best-effort core')}`));
}

/** @param {FleetNode} node */
function findingList(node) {
  const items = concernsOf(node).flatMap((concern) => (concern.of(node)?.reasons ?? []).map((reason) =>
    element('li', concern.id, markOf(concern), element('span', '', element('b', '', `${concern.title}: `), reason))));
  return items.length > 0 && element('ul', 'findings', ...items);
}

/**
 * @param {string} title
 * @param {[name: string, value: string, differs?: boolean][]} rows
 */
function foldedTable(title, rows) {
  const entries = rows.map(([name, value, differs]) =>
    element('div', '', element('dt', '', name), element('dd', '', value, differs && markOf(ODD))));
  return rows.length > 0 &&
      element('details', '', element('summary', '', `${title} `, element('small', '', digits(rows.length))),
              element('dl', '', ...entries));
}

/**
 * All that the cards have too little room for.
 * @param {FleetNode} node
 * @returns {[name: string, value: string][]}
 */
function deviceRows(node) {
  return node.devices.map((index) => fleet.devices[index]).map((device) => [
    dotted([device.kind, device.address, device.name]),
    dotted([device.details, describeDeviceUse(node, device), device.fault, device.warning]),
  ]);
}

/**
 * @param {FleetNode} node
 * @param {string[]} words
 * @param {() => void} close
 */
function showDetail(node, words, close) {
  const variant = fleet.variants[node.variant];
  const kernel = factOf(variant, 'kernel');
  const holders = node.holders && holderList(node.holders, words);
  const elsewhere = deviceList(node, devicesOn(node));
  const hasHeldCores = node.numa.some((numa) => numa.free < numa.reservable);
  const notes = [...node.notes ?? []];
  if (hasHeldCores) notes.push('The cluster says how many cores a holder has in each cache, and not which CPUs.');
  byId('detail').replaceChildren(element(
      'div', '',
      element('header', '',
              withAttributes(element('h2', '', node.name), {id: 'detail-name', tabindex: '-1'}),
              node.closed && element('span', 'tag', node.closed),
              withAttributes(button('close', close, '×'), {'aria-label': 'Close'}),
              element('p', '', dotted([describeHardware(variant), kernel && `Linux ${kernel}`]))),
      findingList(node), node.largest && largestRow(node.largest, coresOf(node).bestEffort),
      element('div', 'machine', ...packageBoxes(node)), ...(node.plugins ?? []).map(pluginBox),
      elsewhere && element('section', 'numa', element('h3', '', 'Devices on no known NUMA node'), elsewhere),
      holders?.list, ...notes.map((note) => element('p', 'note', note)),
      foldedTable('Devices', deviceRows(node)), foldedTable('Facts', variant.facts),
      foldedTable('Labels', labelsOf(node))));
  spotlight([]);
  holders?.refresh();
}
