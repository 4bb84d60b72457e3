# See docs/kubernetes.md, and deploy/helm/example.yaml for a whole file.

# Your build of the Dockerfile.
image: ""
imagePullSecrets: []

# Settings that hold in every pod, such as "agent".
settings: {}

# By name. Each has:
#   channels     its bots, as in a settings file but without "cwd"
#   pod          the pod that runs it; by default, one of its own name
#   repository   a git URL to clone at the first start
workspaces: {}

# What every pod gets.
defaults:
  # Nearly all of it is for the agents, one for each workspace.
  resources:
    requests: { cpu: 250m, memory: 1Gi }
    limits: { memory: 4Gi }
  # Use block storage: SQLite and the lease need file locks that NFS does not give reliably.
  storage: 10Gi
  storageClassName: ""
  nodeSelector: {}
  tolerations: []
  # RuntimeDefault forbids the namespaces of the agent's sandbox.
  seccompProfile:
    type: RuntimeDefault

# By pod name: any key of "defaults", and "secret", which is RELEASE-POD unless set.
pods: {}
