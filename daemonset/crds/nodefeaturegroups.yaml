# Accepts the objects of Node Feature Discovery's CRD of the same name. Where that one is installed, keep it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodefeaturegroups.nfd.k8s-sigs.io
spec:
  group: nfd.k8s-sigs.io
  scope: Namespaced
  names:
    kind: NodeFeatureGroup
    listKind: NodeFeatureGroupList
    plural: nodefeaturegroups
    singular: nodefeaturegroup
    shortNames: [nfg]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: The nodes whose features match any of some rules.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            status:
              type: object
              properties:
                nodes:
                  description: The members, by name.
                  type: array
                  # As a map, it would be repeated in managedFields.
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string}
            spec:
              type: object
              required: [featureGroupRules]
              properties:
                featureGroupRules:
                  description: They run in order. A node that matches any of them is a member.
                  type: array
                  items:
                    type: object
                    required: [name]
                    properties:
                      name:
                        description: Names the rule in events.
                        type: string
                      vars:
                        description: Later rules of this group find them in the feature rule.matched.
                        type: object
                        additionalProperties: {type: string}
                      varsTemplate:
                        description: A Go template over what matched, which prints one KEY=VALUE var a line.
                        type: string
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
