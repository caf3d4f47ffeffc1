{{- if .Values.scan.enabled }}
{{ include "vapmirror.account" (list . "vapmirror-scan" .Values.scan) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "vapmirror.metadata" (list . "vapmirror-scan") }}
rules:
{{- include "vapmirror.readerRules" . }}
{{- with .Values.scan.extraAPIGroups }}
- {apiGroups: {{ toJson . }}, resources: ["*"], verbs: [get, list]}
{{- end }}
{{- if .Values.scan.readSecrets }}
- {apiGroups: [""], resources: [secrets], verbs: [get, list]}
{{- end }}
- {apiGroups: [openreports.io], resources: [reports, clusterreports], verbs: [get, list, create, update, delete]}
---
{{ include "vapmirror.binding" (list . "vapmirror-scan" "vapmirror-scan") }}
---
# The controller reads the CronJob to tell whether the scan keeps to its schedule.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "vapmirror.metadata" (list . "vapmirror-scan-status" .Release.Namespace) }}
rules:
- {apiGroups: [batch], resources: [cronjobs], resourceNames: [vapmirror-scan], verbs: [get]}
---
{{ include "vapmirror.binding" (list . "vapmirror-controller" "vapmirror-scan-status" .Release.Namespace) }}
---
apiVersion: batch/v1
kind: CronJob
{{ include "vapmirror.metadata" (list . "vapmirror-scan" .Release.Namespace) }}
spec:
  schedule: {{ .Values.scan.schedule | quote }}
  # The default is kube-controller-manager's zone, which vapmirror's controller can't know.
  timeZone: UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      {{- $shards := int .Values.scan.shards }}
      {{- $parallelism := .Values.scan.parallelism | default $shards | int }}
      {{- $shard := list }}
      {{- if gt $shards 1 }}
      {{- $shard = list (printf "--shard=$(JOB_COMPLETION_INDEX)/%d" $shards) }}
      completionMode: Indexed
      completions: {{ $shards }}
      parallelism: {{ $parallelism }}
      # One shard that fails doesn't stop the others.
      backoffLimitPerIndex: 1
      {{- else }}
      backoffLimit: 1
      {{- end }}
      {{- /* An hour for each wave of shards, or the last ones would never get their turn. */}}
      activeDeadlineSeconds: {{ divf $shards $parallelism | ceil | int | mul 3600 }}
      template:
        metadata:
          labels: {app.kubernetes.io/name: vapmirror, app.kubernetes.io/component: scan}
        spec:
          serviceAccountName: vapmirror-scan
          restartPolicy: Never
          {{- include "vapmirror.pod" . | nindent 10 }}
          containers:
          - name: scan
            {{- include "vapmirror.container" . | nindent 12 }}
            command: [/vapmirror]
            # Findings are the Job's product, not its failure.
            args: {{ concat (list "scan" "--publish" "--report-only" "--by=policy") $shard .Values.scan.args | toJson }}
            resources:
              {{- toYaml .Values.scan.resources | nindent 14 }}
            {{- with .Values.scan.extraVolumeMounts }}
            volumeMounts:
              {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.scan.extraVolumes }}
          volumes:
            {{- toYaml . | nindent 10 }}
          {{- end }}
{{- end }}
