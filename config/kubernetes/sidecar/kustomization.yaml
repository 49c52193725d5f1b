# Adds the proxy to the StatefulSet, and points the Service at it, that are labelled nexo-once/proxy: "true".
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../parts/host
  - ../parts/proxy
  - ../parts/sqlite
resources:
  - host-hook.yaml
patches:
  # Among several ports only a name tells the nexo port. The label gets the second one's name, or else 0.
  - target: { kind: Service, labelSelector: nexo-once/proxy=true }
    patch: |-
      - { op: add, path: /spec/ports/-, value: { name: "0" } }
      - { op: copy, from: /spec/ports/1/name, path: /metadata/labels/nexo-once~1second-port }
      - { op: remove, path: /spec/ports/-1 }
  - target: { kind: Service, labelSelector: "nexo-once/proxy=true, nexo-once/second-port!=0" }
    patch: |-
      - { op: copy, from: /spec/ports/0/name, path: "/scratch/of several ports, the first must be named nexo" }
      - { op: test, path: "/scratch/of several ports, the first must be named nexo", value: nexo }
  - target: { kind: Service, labelSelector: nexo-once/proxy=true }
    patch: |-
      - { op: remove, path: /scratch }
      - { op: remove, path: /metadata/labels/nexo-once~1second-port }
      - { op: add, path: /spec/ports/0/targetPort, value: 8080 }
replacements:
  - source: { kind: HostHook, fieldPath: httpGet }
    targets:
      - select: { kind: StatefulSet, labelSelector: nexo-once/proxy=true }
        fieldPaths: [spec.template.spec.containers.*.lifecycle.preStop.httpGet]
        options: { create: true }
