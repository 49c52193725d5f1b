# Label the hosts' pods once all terminals go through the proxy. From then on nothing else reaches them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nexo-once-hosts
spec:
  podSelector:
    matchLabels:
      nexo-once/host: "true"
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              nexo-once/proxy: "true"
