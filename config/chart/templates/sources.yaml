{{- /* The rules for each namespace. Those for the whole cluster are under "". */}}
{{- $rules := dict }}
{{- range $i, $kind := .Values.sourceKinds }}
{{- $group := default "" $kind.apiGroup }}
{{- if contains "*" (print $group $kind.resource) }}
{{- fail (printf "sourceKinds[%d]: a wildcard could include Secrets; name each apiGroup and resource" $i) }}
{{- else if and (eq $group "") (eq (lower $kind.resource) "secrets") }}
{{- fail (printf "sourceKinds[%d]: Secrets can't be a source, since a mirror publishes what it reads" $i) }}
{{- else if not (regexMatch "^[a-z][-a-z0-9]*$" $kind.resource) }}
{{- fail (printf "sourceKinds[%d]: %q is not a resource; give the lower-case plural, such as configmaps, with no group or subresource" $i $kind.resource) }}
{{- else if not (regexMatch "^([a-z0-9][-a-z0-9.]*)?$" $group) }}
{{- fail (printf "sourceKinds[%d]: %q is not an API group; give it with no version, or \"\" for the core group" $i $group) }}
{{- end }}
{{- $namespace := default "" $kind.namespace }}
{{- $rule := dict "apiGroups" (list $group) "resources" (list $kind.resource) "verbs" (list "list" "watch") }}
{{- $_ := set $rules $namespace (append (default list (get $rules $namespace)) $rule) }}
{{- end }}
{{- range $namespace, $granted := $rules }}
{{- $name := compact (list "vapmirror-sources" $namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if $namespace }}Role{{ else }}ClusterRole{{ end }}
{{ include "vapmirror.metadata" (prepend $name $) }}
rules:
{{ toYaml $granted }}
{{- /* A list in a misspelt namespace is empty, and no error. A Role grants this only for its own namespace. */}}
- {apiGroups: [""], resources: [namespaces], verbs: [get]}
---
{{ include "vapmirror.binding" (concat (list $ "vapmirror-controller") $name) }}
{{- end }}
