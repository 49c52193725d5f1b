# Kubernetes stops the host before its sidecar, which would turn every advice in flight unknown.
# So the host's containers first make this call, which the proxy answers once it has drained.
# Only Kustomize reads this; it is never sent to the cluster.
apiVersion: nexo-once/v1
kind: HostHook
metadata:
  name: host-hook
  annotations:
    config.kubernetes.io/local-config: "true"
httpGet: { path: /drained, port: 9464 }
