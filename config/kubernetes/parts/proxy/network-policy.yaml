# Only the proxy's ports are open, so nothing reaches a host in the same pod around it.
# Ports are numbers because some network plugins do not find a native sidecar's named ports.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nexo-once
spec:
  podSelector:
    matchLabels:
      nexo-once/proxy: "true"
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 8080
    - ports:
        - port: 9464
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
