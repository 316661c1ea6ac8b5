{{- $mayCrash := include "assay.versionIs" (list . "<1.35.0") -}}
{{- if and $mayCrash .Values.admissionPolicy.enabled (include "assay.ownsNodeResources" .) -}}
{{- $name := printf "%s-core-claims" (include "assay.name" .) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
---
# A request for several devices of cores crashes the scheduler of Kubernetes 1.34.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - apiGroups: [resource.k8s.io]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [resourceclaims, resourceclaimtemplates]
  variables:
  - name: requests
    expression: dyn(object).spec.?spec.orValue(dyn(object).spec).?devices.?requests.orValue([])
  validations:
  - expression: |-
      variables.requests.all(request, (has(request.exactly) ? [request.exactly] : request.firstAvailable).all(choice,
        choice.deviceClassName != 'cores.assay.node' || choice.allocationMode == 'ExactCount' && choice.count == 1))
    message: ask cores.assay.node for a number of cores under capacity.requests.cores, with one request for each NUMA node
{{- end }}
