{{- /* Without its policy the role could edit all of a mirror, so neither is installed without the other. */}}
{{- if .Values.guard.enabled }}
{{- /* An upgrade with --reuse-values may have no such value. */}}
{{- $maxDuration := default "24h" (.Values.onCall).maxDuration }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "vapmirror.metadata" (list . "vapmirror-on-call") }}
spec:
  {{- .Files.Get "files/on-call-policy.yaml" | replace "MAX_DURATION" $maxDuration | fromYaml | toYaml | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "vapmirror.metadata" (list . "vapmirror-on-call") }}
spec:
  policyName: vapmirror-on-call
  validationActions: [Deny]
---
# All that the commands for the person on call need. It is bound to nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "vapmirror.metadata" (list . "vapmirror-on-call") }}
rules:
- {apiGroups: [vapmirror.io], resources: [inventorymirrors], verbs: [watch, patch]}
{{- include "vapmirror.readerRules" . }}
{{- end }}
