apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - claim.yaml
patches:
  - path: requirements.yaml
    target: { kind: StatefulSet, labelSelector: nexo-once/proxy=true }
  - path: pod.yaml
    target: { kind: StatefulSet, labelSelector: nexo-once/proxy=true }
