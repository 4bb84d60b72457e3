# One pod with two workspaces, each with a bot. A bot can have only one reader, so
# to grow, copy this file with another name in place of team-a and other bots.
# docs/install.md has the command that makes the Secret.
apiVersion: v1
kind: ConfigMap
metadata:
  name: chanfleet-team-a
data:
  settings.json: |
    {
      "agent": {
        "preset": "qwen",
        "env": {
          "OPENAI_API_KEY": "$MODEL_KEY",
          "OPENAI_BASE_URL": "https://models.example.com/v1",
          "OPENAI_MODEL": "qwen3-coder-plus"
        }
      },
      "trustedFolders": ["/data/ops", "/data/docs"],
      "channels": {
        "ops": { "type": "telegram", "token": "$OPS_BOT", "cwd": "/data/ops", "operators": ["42"] },
        "docs": { "type": "telegram", "token": "$DOCS_BOT", "cwd": "/data/docs", "operators": ["42"] }
      }
    }
---
apiVersion: v1
kind: Service
metadata:
  name: chanfleet-team-a
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: chanfleet
    app.kubernetes.io/instance: team-a
  ports:
    - name: http
      port: 4170
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: chanfleet-team-a
spec:
  replicas: 1
  serviceName: chanfleet-team-a
  selector:
    matchLabels:
      app.kubernetes.io/name: chanfleet
      app.kubernetes.io/instance: team-a
  template:
    metadata:
      labels:
        app.kubernetes.io/name: chanfleet
        app.kubernetes.io/instance: team-a
    spec:
      # serve needs up to 30 seconds to drain its turns and stop its children.
      terminationGracePeriodSeconds: 45
      # The agent runs commands in this pod, and has no business with the cluster.
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        # Links, because Kubernetes never updates a file that is mounted by subPath.
        # This is also the place to clone the repositories.
        - name: prepare
          image: &image registry.example.com/chanfleet:latest
          command:
            - sh
            - -ec
            - |
              umask 077
              mkdir -p /data/.chanfleet /data/ops /data/docs
              ln -sf /etc/chanfleet/settings/settings.json /etc/chanfleet/secrets/secrets.env \
                /etc/chanfleet/secrets/token /data/.chanfleet/
          workingDir: /data
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: data, mountPath: /data }
      containers:
        - name: serve
          image: *image
          # No command: the image's entry point is an init that reaps.
          args:
            - --hostname=0.0.0.0
            - --log-format=json
            - --workspace=/data/ops
            - --workspace=/data/docs
            - --channel=ops
            - --channel=docs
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
          # Nearly all of it is for the agents, one for each workspace.
          resources:
            requests: { cpu: 250m, memory: 1Gi }
            limits: { memory: 4Gi }
          securityContext: *confined
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: settings, mountPath: /etc/chanfleet/settings, readOnly: true }
            - { name: secrets, mountPath: /etc/chanfleet/secrets, readOnly: true }
            # The workers' sockets, and the agents' scratch files.
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: settings
          configMap: { name: chanfleet-team-a }
        - name: secrets
          secret: { secretName: chanfleet-team-a }
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    # A block device: SQLite and the lease need file locks that NFS does not give reliably.
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
