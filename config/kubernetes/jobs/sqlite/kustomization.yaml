# Reconciles and backs up each night. List it after the other components. It needs claims named nexo-once-bookings and
# nexo-once-backups, and an image named kubectl that also has a shell.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - ../../../jobs
  - access.yaml
  - reconcile.yaml
  - backup.yaml
patches:
  - path: pod.yaml
    target: { kind: StatefulSet, labelSelector: nexo-once/proxy=true }
replacements:
  # The pod is named after its StatefulSet, with -0.
  - source: { kind: StatefulSet, fieldPath: metadata.name }
    targets:
      - select: { kind: Role, name: nexo-once-jobs }
        fieldPaths: [rules.*.resourceNames.0]
        options: { delimiter: "-0", index: 0 }
      - select: { kind: CronJob, labelSelector: nexo-once/job=true }
        fieldPaths: ["spec.jobTemplate.spec.template.spec.containers.0.env.[name=POD].value"]
        options: { delimiter: "-0", index: 0 }
