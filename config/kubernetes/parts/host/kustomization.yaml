# Stops the build where the sidecar would be left out, or terminals would not reach it.
# Kustomize has no assertions, but its errors quote kinds and paths. So each reason is written as one of those.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  # A replacement's source must be exactly one resource. It cannot go by a label, but can by a kind that it once had.
  - target: { kind: StatefulSet, labelSelector: nexo-once/proxy=true }
    patch: |-
      - { op: replace, path: /kind, value: the one StatefulSet with the label nexo-once/proxy }
  - target: { kind: the one StatefulSet .* }
    patch: |-
      - { op: replace, path: /kind, value: StatefulSet }
  - target: { kind: Service, labelSelector: nexo-once/proxy=true }
    patch: |-
      - { op: replace, path: /kind, value: the one Service with the label nexo-once/proxy }
  # A path can test a field only in a list, so the spec is copied into one. The sidecar removes `scratch` again.
  - target: { kind: the one Service .* }
    patch: |-
      - { op: replace, path: /kind, value: Service }
      - { op: add, path: /scratch, value: { spec: [] } }
      - { op: copy, from: /spec, path: /scratch/spec/0 }
      - { op: add, path: /scratch/spec/0/refuse, value: [] }
replacements:
  - source: { kind: the one StatefulSet with the label nexo-once/proxy }
    targets:
      - select: { kind: Service, labelSelector: nexo-once/proxy=true }
        fieldPaths: [scratch.host]
        options: { create: true }
  # Where the test in brackets is true, the field cannot be made, as `refuse` is a list. Elsewhere a new element gets it.
  - source: { kind: the one Service with the label nexo-once/proxy }
    targets:
      - select: { kind: Service, labelSelector: nexo-once/proxy=true }
        fieldPaths:
          - scratch.spec.[clusterIP=None].refuse.a headless Service ignores targetPort, so label one with a cluster IP
          - scratch.spec.[type=ExternalName].refuse.an ExternalName Service leads past the pod, so label one that selects it
        options: { create: true }
  # Kubernetes ignores targetPort on a Service with no selector too.
  - source: { kind: the one Service with the label nexo-once/proxy, fieldPath: spec.selector }
    targets:
      - select: { kind: Service, labelSelector: nexo-once/proxy=true }
        fieldPaths: [scratch.selector]
        options: { create: true }
