# The console in the proxy's pod, which alone can mount the store. List it after the other components.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../service
patches:
  - path: pod.yaml
    target: { kind: StatefulSet, labelSelector: nexo-once/proxy=true }
