# For `assay rules test -f`, or `kubectl apply -f`.
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata:
  name: training
spec:
  rules:
  - name: ready
    labels: {example.com/training: "true"}
    matchFeatures:
    - feature: assay.accelerator
      matchExpressions:
        vendor: {op: In, value: [nvidia]}
        driver_version: {op: InRegexp, value: ['^550\.']}
