# The jobs may run commands in the proxy's pod, and in no other.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nexo-once-jobs
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nexo-once-jobs
rules:
  - { apiGroups: [""], resources: [pods], verbs: [get], resourceNames: [set-by-kustomize-0] }
  - { apiGroups: [""], resources: [pods/exec], verbs: [get, create], resourceNames: [set-by-kustomize-0] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nexo-once-jobs
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: nexo-once-jobs }
subjects:
  - { kind: ServiceAccount, name: nexo-once-jobs }
