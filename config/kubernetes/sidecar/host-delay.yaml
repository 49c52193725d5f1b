# Kubernetes stops the host before its sidecar, which would turn every advice in flight unknown.
# So the host's containers sleep through the proxy's preStop: its 5 s wait, and limits.drain.
# Only Kustomize reads this; it is never sent to the cluster.
apiVersion: nexo-once/v1
kind: HostDelay
metadata:
  name: host-delay
  annotations:
    config.kubernetes.io/local-config: "true"
seconds: 30
