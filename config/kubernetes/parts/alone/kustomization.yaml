# Makes the proxy its pod's only container, in front of hosts that run elsewhere.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service.yaml
  - host-policy.yaml
patches:
  - path: pod.yaml
    target: { kind: StatefulSet|Deployment, labelSelector: nexo-once/proxy=true }
