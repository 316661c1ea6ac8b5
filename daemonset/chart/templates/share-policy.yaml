{{- $kinds := list -}}
{{- range include "assay.setting" (list . "devices.share" dict) | fromJsonArray -}}
{{- range $family, $count := . -}}
{{- if gt (int $count) 1 -}}
{{- $kinds = append $kinds (splitList "." $family | first) | uniq -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- if and $kinds .Values.admissionPolicy.enabled (include "assay.ownsNodeResources" .) (include "assay.hasDra" .) (include "assay.versionIs" (list . "<1.35.0")) -}}
{{- $name := printf "%s-shares" (include "assay.name" .) -}}
{{- $resources := list -}}
{{- range $resource, $target := (.Values.deviceClasses | default dict).extendedResources -}}
{{- if and $target (has (include "assay.resourceClass" (list $resource $target) | splitList "." | first) $kinds) -}}
{{- $resources = append $resources $resource -}}
{{- end -}}
{{- end -}}
# Nothing claims this. The API server keeps its `capacity` only where DRAConsumableCapacity is on, which tells the
# policy whether it is needed.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  {{- include "assay.componentMetadata" (list . "shares") | nindent 2 }}
spec:
  spec:
    devices:
      requests:
      - name: gate
        exactly:
          deviceClassName: declared.assay.node
          capacity:
            requests: {shares: "1"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
spec:
  policyName: {{ $name }}
  paramRef: {name: {{ $name }}, namespace: {{ include "assay.namespace" . | quote }}, parameterNotFoundAction: Allow}
  validationActions: [Deny]
---
# With DRAConsumableCapacity, a request for several shared devices crashes the scheduler of Kubernetes 1.34.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate}
  matchConstraints:
    resourceRules:
    - apiGroups: [resource.k8s.io]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [resourceclaims, resourceclaimtemplates]
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [pods]
  matchConditions:
  - name: consumable-capacity
    expression: has(params.spec.spec.devices.requests[0].exactly.capacity)
  variables:
  - name: classes
    expression: "'(({{ join "|" $kinds }})([.].+)?{{ if has "declared" $kinds }}|.+[.]declared{{ end }})[.]assay[.]node$'"
  - name: requests
    expression: dyn(object).spec.?spec.orValue(dyn(object).spec).?devices.?requests.orValue([])
  - name: containers
    expression: dyn(object).spec.?containers.orValue([]) + dyn(object).spec.?initContainers.orValue([])
  validations:
  - expression: |-
      variables.requests.all(request, (has(request.exactly) ? [request.exactly] : request.firstAvailable).all(choice,
        !choice.deviceClassName.matches('^' + variables.classes) || choice.allocationMode == 'ExactCount' && choice.count == 1))
    message: several devices of a shared kind in one request would crash this cluster's scheduler; make a request for each
  - expression: |-
      variables.containers.all(container, container.?resources.?requests.orValue({}).all(name,
        !(name in {{ toJson $resources }} || name.matches('^deviceclass[.]resource[.]kubernetes[.]io/' + variables.classes)) ||
        container.resources.requests[name] in ['0', '1']))
    message: more than one of a shared device's resource would crash this cluster's scheduler; ask for one, or use a claim with a request for each
{{- end }}
