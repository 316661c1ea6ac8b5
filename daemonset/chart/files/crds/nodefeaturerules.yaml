# Accepts the objects of Node Feature Discovery's CRD of the same name. Where that one is installed, keep it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodefeaturerules.nfd.k8s-sigs.io
spec:
  group: nfd.k8s-sigs.io
  scope: Cluster
  names:
    kind: NodeFeatureRule
    listKind: NodeFeatureRuleList
    plural: nodefeaturerules
    singular: nodefeaturerule
    shortNames: [nfr]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: Rules that every node tests against its own features. Try them with `assay rules test`.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [rules]
              properties:
                rules:
                  description: They run in order, and on the same key the later one wins.
                  type: array
                  items:
                    type: object
                    required: [name]
                    properties:
                      name:
                        description: Names the rule in logs and events.
                        type: string
                      labels:
                        description: A value "@SOURCE.FEATURE.ELEMENT" stands for that element's value.
                        type: object
                        additionalProperties: {type: string}
                      labelsTemplate:
                        description: A Go template over what matched, which prints one KEY=VALUE label a line.
                        type: string
                      vars:
                        description: Never published; later rules find them in the feature rule.matched.
                        type: object
                        additionalProperties: {type: string}
                      varsTemplate:
                        description: Like labelsTemplate, for vars.
                        type: string
                      annotations:
                        description: For the Node, with values of up to 1024 bytes.
                        type: object
                        additionalProperties: {type: string}
                      extendedResources:
                        description: For the Node's capacity, as whole quantities or "@" values.
                        type: object
                        additionalProperties: {type: string}
                      taints:
                        description: Applied only where an admin has set enableTaints.
                        type: array
                        items:
                          type: object
                          required: [key, effect]
                          properties:
                            key: {type: string}
                            value: {type: string}
                            effect: {type: string}
                            timeAdded: {type: string, format: date-time}
                      matchFeatures: &terms
                        description: Every term must match.
                        type: array
                        items:
                          type: object
                          required: [feature]
                          properties:
                            feature:
                              description: One that `assay features` lists, such as pci.device.
                              type: string
                            matchExpressions:
                              description: Tests by element. Among instances, a single one must pass them all.
                              type: object
                              additionalProperties:
                                type: object
                                required: [op]
                                properties: &test
                                  op:
                                    type: string
                                    enum: [Exists, DoesNotExist, In, NotIn, InRegexp, IsTrue, IsFalse,
                                           Gt, Ge, Lt, Le, GtLt, GeLe]
                                  value:
                                    type: array
                                    items: {type: string}
                                  type:
                                    description: With "version", ordering compares versions and not whole numbers.
                                    type: string
                            matchName:
                              description: A test that the name of at least one element must pass.
                              type: object
                              required: [op]
                              properties: *test
                      matchAny:
                        description: At least one entry must match, as well as matchFeatures.
                        type: array
                        items:
                          type: object
                          required: [matchFeatures]
                          properties:
                            matchFeatures: *terms
