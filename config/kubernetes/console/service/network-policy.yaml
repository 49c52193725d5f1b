# Give the namespace of your ingress controller the label below.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nexo-once-console
spec:
  podSelector:
    matchLabels:
      nexo-once/console: "true"
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 9465
      from:
        - namespaceSelector:
            matchLabels:
              nexo-once/console-ingress: "true"
