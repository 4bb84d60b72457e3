{{- include "chanfleet.check" . }}
{{- range $pod, $workspaces := include "chanfleet.pods" . | fromJson }}
{{- $name := printf "%s-%s" $.Release.Name $pod }}
{{- if gt (len $name) 52 }}
{{- fail (printf "%s is longer than the 52 characters that a StatefulSet's name may have: shorten the release's or the pod's" $name) }}
{{- end }}
{{- $own := mergeOverwrite (deepCopy $.Values.defaults) (get $.Values.pods $pod | default dict) }}
{{- $labels := dict "app.kubernetes.io/name" "chanfleet" "app.kubernetes.io/instance" $name }}
{{- $settings := include "chanfleet.settings" (dict "workspaces" $workspaces "shared" $.Values.settings) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
data:
  settings.json: |
    {{- $settings | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  clusterIP: None
  selector: {{ toJson $labels }}
  ports:
    - { name: http, port: 4170 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  # A bot can have only one reader.
  replicas: 1
  serviceName: {{ $name }}
  selector:
    matchLabels: {{ toJson $labels }}
  template:
    metadata:
      labels: {{ toJson $labels }}
      annotations:
        # serve reads the list at its start, so another list takes another pod. Other settings apply as it runs.
        chanfleet/channels: {{ (fromJson $settings).serve.channels | join "," | quote }}
    spec:
      # serve needs up to 30 seconds to drain its turns and stop its children.
      terminationGracePeriodSeconds: 45
      # The agent runs commands in this pod, and has no business with the cluster.
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      nodeSelector: {{ toJson $own.nodeSelector }}
      tolerations: {{ toJson $own.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {{ toJson $own.seccompProfile }}
      initContainers:
        - name: prepare
          image: {{ quote $.Values.image }}
          command:
            - sh
            - -ec
            # Links, because Kubernetes never updates a file that is mounted by subPath.
            # A clone gets its name once it is whole.
            - |
              umask 077
              mkdir -p /data/.chanfleet
              ln -sf /etc/chanfleet/settings/settings.json /etc/chanfleet/secrets/secrets.env \
                /etc/chanfleet/secrets/token /data/.chanfleet/
              while [ $# -gt 0 ]; do
                if [ -n "$2" ] && [ ! -e "$1" ]; then
                  rm -rf /data/.clone
                  git clone -- "$2" /data/.clone
                  mv /data/.clone "$1"
                fi
                mkdir -p "$1"
                shift 2
              done
            - prepare
            {{- range $workspace, $w := $workspaces }}
            - /data/{{ $workspace }}
            - {{ $w.repository | default "" | quote }}
            {{- end }}
          workingDir: /data
          env:
            - { name: HOME, value: /data }
          securityContext: {{- include "chanfleet.confined" . | nindent 12 }}
          volumeMounts:
            - { name: data, mountPath: /data }
      containers:
        - name: serve
          image: {{ quote $.Values.image }}
          # No command: the image's entry point is an init that reaps.
          args:
            - --hostname=0.0.0.0
            - --log-format=json
            {{- range $workspace, $_ := $workspaces }}
            - --workspace=/data/{{ $workspace }}
            {{- end }}
          workingDir: /data
          env:
            - { name: HOME, value: /data }
          ports:
            - { name: http, containerPort: 4170 }
          startupProbe:
            httpGet: { path: /ready, port: http }
            periodSeconds: 2
            failureThreshold: 75
          readinessProbe:
            httpGet: { path: /ready, port: http }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /health, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson $own.resources }}
          securityContext: {{- include "chanfleet.confined" . | nindent 12 }}
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: settings, mountPath: /etc/chanfleet/settings, readOnly: true }
            - { name: secrets, mountPath: /etc/chanfleet/secrets, readOnly: true }
            # The workers' sockets, and the agents' scratch files.
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: settings
          configMap: { name: {{ $name }} }
        - name: secrets
          secret: { secretName: {{ $own.secret | default $name | quote }} }
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $own.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ $own.storage }}
{{- end }}
