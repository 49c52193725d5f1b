# Adds the proxy to the StatefulSet, and points the Service at it, that are labelled nexo-once/proxy: "true".
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../parts/proxy
  - ../parts/sqlite
resources:
  - host-hook.yaml
patches:
  - target: { kind: Service, labelSelector: nexo-once/proxy=true }
    patch: |-
      - { op: add, path: /spec/ports/0/targetPort, value: 8080 }
replacements:
  - source: { kind: HostHook, fieldPath: httpGet }
    targets:
      - select: { kind: StatefulSet, labelSelector: nexo-once/proxy=true }
        fieldPaths: [spec.template.spec.containers.*.lifecycle.preStop.httpGet]
        options: { create: true }
