# Stands for the values of a user of the topology updater.
topologyUpdater: {createCRDs: true}
