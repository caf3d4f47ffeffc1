{{/* Names are fixed: mirrors are cluster-scoped, so a cluster has one controller. */}}

{{- define "vapmirror.labels" -}}
app.kubernetes.io/name: vapmirror
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "vapmirror.selector" -}}
app.kubernetes.io/name: vapmirror
app.kubernetes.io/component: controller
{{- end }}

{{/* metadata takes (list $ NAME) or, for a namespaced object, (list $ NAME NAMESPACE). */}}
{{- define "vapmirror.metadata" -}}
metadata:
  name: {{ index . 1 }}
  {{- if gt (len .) 2 }}
  namespace: {{ index . 2 | quote }}
  {{- end }}
  labels:
    {{- include "vapmirror.labels" (first .) | nindent 4 }}
{{- end }}

{{/* binding takes (list $ ACCOUNT ROLE) or, for a Role, (list $ ACCOUNT ROLE NAMESPACE). */}}
{{- define "vapmirror.binding" -}}
{{- $kind := ternary "Role" "ClusterRole" (gt (len .) 3) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "vapmirror.metadata" (prepend (slice . 2) (first .)) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ index . 2 }}}
subjects:
- {kind: ServiceAccount, name: {{ index . 1 }}, namespace: {{ (first .).Release.Namespace | quote }}}
{{- end }}

{{/* readerRules get and list the built-in kinds and vapmirror's, but no Secret. */}}
{{- define "vapmirror.readerRules" -}}
{{- range splitList "\n---\n" (.Files.Get "files/reader.yaml") }}
{{ toYaml (fromYaml .).rules }}
{{- end }}
{{- end }}

{{/* account takes (list $ NAME VALUES), where VALUES may hold serviceAccount.annotations. */}}
{{- define "vapmirror.account" -}}
apiVersion: v1
kind: ServiceAccount
{{ include "vapmirror.metadata" (list (first .) (index . 1) (first .).Release.Namespace) }}
  {{- with ((index . 2).serviceAccount).annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/*
securityContext takes (list DEFAULTS VALUES). The defaults that harden a Pod are in the templates, because an
upgrade with --reuse-values from an earlier chart doesn't read values.yaml, and would lose them.
*/}}
{{- define "vapmirror.securityContext" -}}
securityContext:
  {{- mergeOverwrite (first .) (default dict (last .)) | toYaml | nindent 2 }}
{{- end }}

{{/* What both kinds of Pod share. By default it passes the restricted Pod Security level. */}}
{{- define "vapmirror.pod" -}}
{{- $imageUser := 65532 -}}
{{- $given := ternary .Values.podSecurityContext (dict "runAsUser" $imageUser "runAsGroup" $imageUser) (hasKey .Values "podSecurityContext") | default dict | deepCopy -}}
{{- /* OpenShift gives each namespace a range of IDs and refuses any other. An ID that the user chose is kept. */ -}}
{{- range $id := list "runAsUser" "runAsGroup" -}}
{{- if or (kindIs "invalid" (index $given $id)) (and ($.Capabilities.APIVersions.Has "security.openshift.io/v1") (eq (int (index $given $id)) $imageUser)) -}}
{{- $_ := unset $given $id -}}
{{- end -}}
{{- end -}}
{{ include "vapmirror.securityContext" (list (dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault")) $given) }}
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
{{- with index $.Values $field }}
{{ $field }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "vapmirror.container" -}}
{{- $image := .Values.image -}}
image: {{ ternary (printf "%s@%s" $image.repository $image.digest) (printf "%s:%s" $image.repository (default .Chart.AppVersion $image.tag)) (ne $image.digest "") | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
{{- $hardened := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
{{ include "vapmirror.securityContext" (list $hardened .Values.securityContext) }}
{{- end }}
