# The proxy's container and network policy, which every form shares.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - network-policy.yaml
patches:
  - path: pod.yaml
    target: { kind: StatefulSet|Deployment, labelSelector: nexo-once/proxy=true }
