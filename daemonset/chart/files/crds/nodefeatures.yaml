# Accepts the objects of Node Feature Discovery's CRD of the same name. Where that one is installed, keep it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodefeatures.nfd.k8s-sigs.io
spec:
  group: nfd.k8s-sigs.io
  scope: Namespaced
  names:
    kind: NodeFeature
    listKind: NodeFeatureList
    plural: nodefeatures
    singular: nodefeature
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: What another tool knows of the node that the label nfd.node.kubernetes.io/node-name names.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              properties:
                labels:
                  description: For the Node.
                  type: object
                  additionalProperties: {type: string}
                features:
                  description: For rules to match, each named SOURCE.NAME.
                  type: object
                  properties:
                    flags:
                      description: Features that are a set of names.
                      type: object
                      additionalProperties:
                        type: object
                        required: [elements]
                        properties:
                          elements:
                            type: object
                            additionalProperties: {type: object}
                    attributes:
                      description: Features that are names with values.
                      type: object
                      additionalProperties:
                        type: object
                        required: [elements]
                        properties:
                          elements:
                            type: object
                            additionalProperties: {type: string}
                    instances:
                      description: Features that are a list of things, such as devices.
                      type: object
                      additionalProperties:
                        type: object
                        required: [elements]
                        properties:
                          elements:
                            type: array
                            items:
                              type: object
                              required: [attributes]
                              properties:
                                attributes:
                                  type: object
                                  additionalProperties: {type: string}
