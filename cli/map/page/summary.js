
// The figures and the concerns at the top, for the nodes that the search has found.

const MAX_DEVICE_FIGURES = 2;

/**
 * @param {string} title
 * @param {string} value
 * @param {string} unit
 * @param {Child} below
 */
function figure(title, value, unit, below) {
  return element('div', 'figure', element('h2', '', title),
                 element('p', '', element('b', '', value), ` ${unit}`), below);
}

/**
 * @param {string} title
 * @param {{free: number, total: number}} count
 */
function freeFigure(title, {free, total}) {
  const meter = element('div', 'meter');
  meter.style.setProperty('--held', `${100 * (total - free) / total}%`);
  return figure(title, digits(free), `free of ${digits(total)}`, meter);
}

/** @param {FleetNode[]} nodes */
function deviceFigures(nodes) {
  /** @type {Map<string, {free: number, total: number}>} */
  const counts = new Map();
  for (const [kind, free, total] of nodes.flatMap((node) => node.counts ?? [])) {
    const before = counts.get(kind) ?? {free: 0, total: 0};
    counts.set(kind, {free: before.free + free, total: before.total + total});
  }
  /** @param {string} kind */
  const isGpu = (kind) => Number(/gpu/i.test(kind));
  return [...counts]
      .sort(([kindA, a], [kindB, b]) => isGpu(kindB) - isGpu(kindA) || b.total - a.total)
      .slice(0, MAX_DEVICE_FIGURES)
      .map(([kind, count]) => freeFigure(isNoun(kind) ? `${kind}s` : kind, count));
}

/**
 * The first of the nodes with the highest score, unless that is zero.
 * @param {FleetNode[]} nodes
 * @param {(largest: LargestRequest) => number} scoreOf
 */
function bestNode(nodes, scoreOf) {
  let best;
  let highest = 0;
  for (const node of nodes) {
    const score = node.largest ? scoreOf(node.largest) : 0;
    if (score > highest) [best, highest] = [node, score];
  }
  return best;
}

/** @param {DeviceRequest} request */
function describeDeviceRequest({kind, devices, cores}) {
  return `${countedKind(devices, kind)} + ${counted(cores, 'core')}`;
}

/**
 * @param {FleetNode[]} nodes
 * @param {(node: FleetNode) => void} open
 */
function largestFigure(nodes, open) {
  /** @param {FleetNode} node */
  const link = (node) => button('link', () => open(node), node.name);
  const roomiest = bestNode(nodes, (largest) => largest.numa);
  // Devices count first, and no NUMA node has this many cores.
  const richest = bestNode(nodes, ({withDevices}) => withDevices ? withDevices.devices * 1e5 + withDevices.cores : 0);
  const cores = roomiest?.largest?.numa ?? 0;
  const request = richest?.largest?.withDevices;
  const made = figure('Largest request that fits one NUMA node', digits(cores), cores === 1 ? 'core' : 'cores',
                      richest && request && element('p', 'also', `or ${describeDeviceRequest(request)} on `, link(richest)));
  if (roomiest) made.querySelector('p')?.append(' on ', link(roomiest));
  made.classList.add('wide');
  return made;
}

/**
 * @param {FleetNode[]} nodes
 * @param {(node: FleetNode) => void} open
 */
function showFigures(nodes, open) {
  const groups = new Set(nodes.map((node) => fleet.variants[node.variant].group)).size;
  const closed = nodes.filter((node) => node.closed).length;
  const cores = {free: sum(nodes, (node) => coresOf(node).free), total: sum(nodes, (node) => coresOf(node).total)};
  const figures = [
    figure('Nodes', digits(nodes.length), `in ${counted(groups, 'group')}`,
           closed > 0 && element('p', 'also', `${digits(closed)} cordoned or not ready`)),
  ];
  if (cores.total > 0) figures.push(freeFigure('Reservable cores', cores));
  figures.push(...deviceFigures(nodes));
  if (cores.total > 0) figures.push(largestFigure(nodes, open));
  byId('figures').replaceChildren(...figures);
}

/**
 * @param {FleetNode[]} nodes
 * @param {Concern | undefined} chosen
 * @param {(concern: Concern) => void} toggle
 */
function showAttention(nodes, chosen, toggle) {
  const cards = [];
  for (const concern of CONCERNS) {
    const affected = nodes.filter((node) => concern.of(node));
    if (affected.length === 0 && concern !== chosen) continue;
    const count = concern.countsNodes ? affected.length : sum(affected, (node) => concern.of(node)?.count ?? 0);
    const first = affected.at(0);
    const others = affected.length > 1 ? ` and ${digits(affected.length - 1)} more` : '';
    const card = button(
        `concern ${concern.id}`, () => toggle(concern), markOf(concern),
        element('b', '', counted(count, ...concern.nouns)),
        first && element('span', '', element('em', '', first.name + others), ` ${concern.of(first)?.reasons[0]}`));
    cards.push(withAttributes(card, {
      id: `concern-${concern.id}`, 'aria-pressed': String(concern === chosen), title: 'Show only these nodes',
    }));
  }
  const allWell = nodes.length > 0 ? [element('p', 'all-well', 'Nothing needs attention.')] : [];
  byId('attention').replaceChildren(...cards.length > 0 ? cards : allWell);
}
