{{- $identities := list }}
{{- range $i, $identity := .Values.identities }}
{{- $identities = append $identities (merge (dict "tokenFile" (printf "/var/run/identities/%d" $i)) $identity (dict "audience" "sts.amazonaws.com")) }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
{{ include "vapmirror.metadata" (list . "vapmirror-controller" .Release.Namespace) }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "vapmirror.selector" . | nindent 6 }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels:
        {{- merge (include "vapmirror.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: vapmirror-controller
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . | quote }}
      {{- end }}
      {{- include "vapmirror.pod" . | nindent 6 }}
      topologySpreadConstraints:
      {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
      - topologyKey: {{ . }}
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            {{- include "vapmirror.selector" $ | nindent 12 }}
      {{- end }}
      containers:
      - name: controller
        {{- include "vapmirror.container" . | nindent 8 }}
        command: [/vapmirror-controller]
        args:
        - --namespace={{ .Release.Namespace }}
        - --leader-elect
        - --configmap-namespaces={{ append (default list .Values.configMapNamespaces) .Release.Namespace | uniq | join "," }}
        - --report-metrics={{ .Values.scan.enabled }}
        {{- with $identities }}
        - {{ print "--identities=" (toJson .) | quote }}
        {{- end }}
        - --log-level={{ .Values.logLevel }}
        - --metrics-bind-address=:8080
        - --health-probe-bind-address=:8081
        {{- if (.Values.receiver).enabled }}
        - --receiver-bind-address=:8082
        {{- end }}
        env:
        # Polls share a part of this. With no limit set, it is the node's memory.
        - name: MEMORY_LIMIT
          valueFrom:
            resourceFieldRef: {resource: limits.memory, divisor: "1"}
        {{- with .Values.env }}
          {{- toYaml . | nindent 8 }}
        {{- end }}
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
        {{- if (.Values.receiver).enabled }}
        - {name: receiver, containerPort: 8082}
        {{- end }}
        livenessProbe:
          httpGet: {path: /healthz, port: health}
        readinessProbe:
          httpGet: {path: /readyz, port: health}
        resources:
          {{- toYaml .Values.resources | nindent 10 }}
        volumeMounts:
        - {name: pages, mountPath: /tmp}
        {{- if $identities }}
        - {name: identities, mountPath: /var/run/identities, readOnly: true}
        {{- end }}
        {{- with .Values.extraVolumeMounts }}
          {{- toYaml . | nindent 8 }}
        {{- end }}
      volumes:
      # Large pages wait here while they arrive, so that a slow inventory holds no memory.
      - name: pages
        emptyDir: {}
      {{- with $identities }}
      - name: identities
        projected:
          sources:
          {{- range . }}
          - serviceAccountToken: {audience: {{ quote .audience }}, path: {{ base .tokenFile | quote }}, expirationSeconds: 3600}
          {{- end }}
      {{- end }}
      {{- range .Values.extraVolumes }}
      {{- if eq (toString .name) "pages" }}{{ fail `extraVolumes: the name "pages" is taken by the volume at /tmp` }}{{ end }}
      {{- end }}
      {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 6 }}
      {{- end }}
---
apiVersion: v1
kind: Service
{{ include "vapmirror.metadata" (list . "vapmirror-metrics" .Release.Namespace) }}
spec:
  selector:
    {{- include "vapmirror.selector" . | nindent 4 }}
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "vapmirror.metadata" (list . "vapmirror-controller" .Release.Namespace) }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "vapmirror.selector" . | nindent 6 }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "vapmirror.metadata" (list . "vapmirror" .Release.Namespace) }}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: vapmirror}
  policyTypes: [Ingress, Egress]
  ingress:
  - ports: [{port: metrics}]
    from: {{ toJson .Values.networkPolicy.metricsFrom }}
  {{- if (.Values.receiver).enabled }}
  - ports: [{port: receiver}]
    from: {{ toJson (default list .Values.receiver.from) }}
  {{- end }}
  egress: {{ toJson .Values.networkPolicy.egress }}
{{- end }}
