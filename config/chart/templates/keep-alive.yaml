{{- range splitList "\n---\n" (.Files.Get "files/configmap-keep-alive.yaml") }}
{{- $object := fromYaml . }}
{{- $_ := set $object.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toYaml $object }}
{{- end }}
