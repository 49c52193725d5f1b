# Adds the proxy to the StatefulSet, and points the Service at it, that are labelled nexo-once/proxy: "true".
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../parts/proxy
  - ../parts/sqlite
resources:
  - host-delay.yaml
patches:
  - target: { kind: Service, labelSelector: nexo-once/proxy=true }
    patch: |-
      - { op: add, path: /spec/ports/0/targetPort, value: 8080 }
replacements:
  - source: { kind: HostDelay, fieldPath: seconds }
    targets:
      - select: { kind: StatefulSet, labelSelector: nexo-once/proxy=true }
        fieldPaths: [spec.template.spec.containers.*.lifecycle.preStop.sleep.seconds]
        options: { create: true }
