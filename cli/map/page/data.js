// The data that page_data.cc writes, whose structs in node_view.h say what each field means. All scripts of this folder
// are joined into one module, in the order that page.cc gives.

/**
 * @typedef {'shared' | 'held' | 'best-effort' | 'free' | 'unknown'} CoreUse
 * @typedef {{use: CoreUse, cores: number, holder?: number, efficiency?: boolean, isolated?: boolean}} CoreRun
 * @typedef {{title?: string, cpus?: string, runs: CoreRun[]}} CoreCache
 * @typedef {{name: string, claim?: boolean, related?: string[], amounts: [what: string, amount: number][]}} Holder
 * @typedef {{count: number, reasons: string[]}} Findings
 * @typedef {{kind: string, devices: number, cores: number}} DeviceRequest
 * @typedef {{cores: number, numa: number, cache: number, withDevices?: DeviceRequest}} LargestRequest
 */

/**
 * @typedef {object} NumaNode
 * @property {number} id Negative for cores whose NUMA node is offline.
 * @property {string} [packages]
 * @property {string} [memory]
 * @property {number[]} caches Indices into FleetData.caches.
 * @property {number} reservable
 * @property {number} free
 * @property {number} [promised]
 * @property {number} [bestEffort]
 */

/**
 * @typedef {object} Device
 * @property {string} kind
 * @property {string} [name]
 * @property {string} [address]
 * @property {string} [details]
 * @property {number} [numa]
 * @property {'free' | 'partly-held' | 'held' | 'plugin' | 'not-offered' | 'unknown'} use
 * @property {number} parts
 * @property {number} heldParts
 * @property {number[]} holders Indices into FleetNode.holders.
 * @property {string} [fault]
 * @property {string} [warning]
 * @property {boolean} [stranded]
 */

/**
 * @typedef {object} DevicePlugin
 * @property {string} name
 * @property {number} total
 * @property {number} [free]
 * @property {[holder: number, amount: number][]} holders
 * @property {number} stranded
 */

/**
 * @typedef {object} Variant Twins that agree in every fact.
 * @property {number} group The same for all twins.
 * @property {number} nodes
 * @property {[name: string, value: string, differs: boolean][]} facts
 * @property {Findings} [odd]
 */

/**
 * @typedef {object} FleetNode
 * @property {string} name
 * @property {number} variant Index into FleetData.variants.
 * @property {number} labels Index into FleetData.labelSets.
 * @property {string} [hostname] The label that is in no set.
 * @property {string} [closed]
 * @property {NumaNode[]} numa
 * @property {number[]} devices Indices into FleetData.devices.
 * @property {[kind: string, free: number, total: number][]} [counts]
 * @property {DevicePlugin[]} [plugins]
 * @property {Holder[]} [holders]
 * @property {boolean} [coresUnknown]
 * @property {LargestRequest} [largest]
 * @property {Findings} [unhealthy]
 * @property {Findings} [stranded]
 * @property {Findings} [inventory]
 * @property {string[]} [notes]
 */

/**
 * @typedef {object} FleetData
 * @property {{selection?: string, time: string, version: string}} about
 * @property {[key: string, value: string][]} labels
 * @property {number[][]} labelSets
 * @property {CoreCache[]} caches
 * @property {Device[]} devices
 * @property {Variant[]} variants
 * @property {FleetNode[]} nodes
 */

/** @type {FleetData} */
const fleet = JSON.parse(byId('data').textContent ?? '');

const HOSTNAME_LABEL = 'kubernetes.io/hostname';

/**
 * @typedef {object} Concern Something that needs attention.
 * @property {string} id Also its class in the style sheets.
 * @property {string} mark
 * @property {string} title
 * @property {[one: string, many: string]} nouns
 * @property {boolean} countsNodes Otherwise it counts devices.
 * @property {(node: FleetNode) => Findings | undefined} of
 */

/** @type {Concern[]} The gravest first. */
const CONCERNS = [
  {
    id: 'unhealthy', mark: '!', title: 'Unhealthy', nouns: ['unhealthy device', 'unhealthy devices'],
    countsNodes: false, of: (node) => node.unhealthy,
  },
  {
    id: 'stranded', mark: 'S', title: 'Stranded', nouns: ['stranded accelerator', 'stranded accelerators'],
    countsNodes: false, of: (node) => node.stranded,
  },
  {
    id: 'odd', mark: '≠', title: 'Odd one out', nouns: ['odd one out', 'odd ones out'],
    countsNodes: true, of: (node) => fleet.variants[node.variant].odd,
  },
  {
    id: 'inventory', mark: '?', title: 'No inventory', nouns: ['node without inventory', 'nodes without inventory'],
    countsNodes: true, of: (node) => node.inventory,
  },
];
const [UNHEALTHY, STRANDED, ODD] = CONCERNS;

/** @param {FleetNode} node */
function concernsOf(node) {
  return CONCERNS.filter((concern) => concern.of(node));
}

/** @param {FleetNode} node */
function coresOf(node) {
  return {
    free: sum(node.numa, (numa) => numa.free),
    bestEffort: sum(node.numa, (numa) => numa.bestEffort ?? 0),
    total: sum(node.numa, (numa) => numa.reservable),
  };
}

/**
 * The share that is not free, from 0 to 1, of its cores or of a kind of device, whichever is the fullest. Nothing if
 * the node offers neither, or takes no pods.
 * @param {FleetNode} node
 */
function fullnessOf(node) {
  const cores = coresOf(node);
  const shares = (node.counts ?? []).map(([, free, total]) => 1 - free / total);
  if (cores.total > 0) shares.push(1 - cores.free / cores.total);
  return shares.length > 0 && !node.closed ? Math.max(...shares) : undefined;
}

/**
 * The devices of a NUMA node, or with no NUMA node those that are on none of the node's.
 * @param {FleetNode} node
 * @param {NumaNode} [numa]
 */
function devicesOn(node, numa) {
  const devices = node.devices.map((index) => fleet.devices[index]);
  if (numa) return devices.filter((device) => device.numa === numa.id);
  return devices.filter((device) => !node.numa.some(({id}) => id === device.numa));
}

/**
 * @param {FleetNode} node
 * @returns {[key: string, value: string][]}
 */
function labelsOf(node) {
  const labels = fleet.labelSets[node.labels].map((index) => fleet.labels[index]);
  return node.hostname === undefined ? labels : [...labels, [HOSTNAME_LABEL, node.hostname]];
}

/**
 * @param {Variant} variant
 * @param {string} name
 */
function factOf(variant, name) {
  return variant.facts.find((fact) => fact[0] === name)?.[1];
}
