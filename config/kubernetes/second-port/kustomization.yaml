# Opens port 5000 for a second route. List it after the other components.
# For a third, copy it and change the port and its name.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: { kind: Service, labelSelector: nexo-once/proxy=true }
    patch: |-
      - { op: add, path: /spec/ports/-, value: { name: nexo-5000, port: 5000, targetPort: 5000 } }
  - target: { kind: NetworkPolicy, name: nexo-once }
    patch: |-
      - { op: add, path: /spec/ingress/0/ports/-, value: { port: 5000 } }
