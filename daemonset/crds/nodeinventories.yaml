apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeinventories.assay.node
spec:
  group: assay.node
  scope: Cluster
  names:
    kind: NodeInventory
    listKind: NodeInventoryList
    plural: nodeinventories
    singular: nodeinventory
    shortNames: [ninv]
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Pool, type: string, jsonPath: .spec.facts.pool}
        - {name: CPU, type: string, jsonPath: .spec.facts.cpu, priority: 1}
        - {name: Cores, type: string, jsonPath: .spec.facts.cores}
        - {name: Memory, type: string, jsonPath: .spec.facts.memory}
        - {name: Devices, type: string, jsonPath: .spec.summary.devices}
        - {name: Drivers, type: string, jsonPath: .spec.summary.drivers}
        - {name: Kernel, type: string, jsonPath: .spec.facts.kernel}
        - {name: Runtime, type: string, jsonPath: .spec.facts.runtime, priority: 1}
        - {name: OS, type: string, jsonPath: .spec.facts.os, priority: 1}
        - {name: Changed, type: date, jsonPath: .spec.summary.lastChange}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: What the machine of the Node with the same name is. Its daemon writes it, and `assay` reads it.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [version]
              # One writer owns all of it, which keeps managedFields short.
              x-kubernetes-map-type: atomic
              # A daemon that is upgraded before this CRD loses nothing.
              x-kubernetes-preserve-unknown-fields: true
              properties:
                version:
                  description: Of the format of this spec. A reader passes over a later one.
                  type: integer
                summary:
                  description: For the columns of `kubectl get`.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    devices: {type: string}
                    drivers: {type: string}
                    lastChange: {type: string}
                facts:
                  description: The machine in short, such as its kernel, devices, drivers, handlers and pool.
                  type: object
                  additionalProperties: {type: string}
                incompleteSources:
                  description: The probes that have never given all their facts.
                  type: array
                  items: {type: string}
                changes:
                  description: The last changes of the facts, oldest first.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      time: {type: string}
                      kind: {type: string}
                      fact: {type: string}
                      before: {type: string}
                      after: {type: string}
                sections:
                  description: The machine in full, and the configuration in use. Each is JSON, in gzip, in base64.
                  type: object
                  additionalProperties: {type: string}
                checksum:
                  description: Of the sections.
                  type: string
