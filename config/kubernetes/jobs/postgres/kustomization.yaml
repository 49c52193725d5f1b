# Reconciles each night, on the replicas' database. It needs a claim named nexo-once-bookings.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - ../../../jobs
  - reconcile.yaml
