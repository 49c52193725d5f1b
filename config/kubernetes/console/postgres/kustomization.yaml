# The console in a pod of its own, on the replicas' database.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../service
resources:
  - deployment.yaml
