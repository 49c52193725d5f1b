# The sidecar beside a simulated host. It needs a Secret named nexo-once that holds store.key.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: nexo-once
resources:
  - host.yaml
  - ../../monitoring # needs the Prometheus Operator
components:
  - ../sidecar
images:
  - { name: nexo-once, newName: nexo-once, newTag: 0.3.1 } # where you pushed the image
configMapGenerator:
  - name: nexo-once
    files: [nexo-once.yaml]
    # A new name would restart the pod for settings that reload by themselves.
    options: { disableNameSuffixHash: true }
