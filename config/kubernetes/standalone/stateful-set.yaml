# The components add the container.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nexo-once
  labels:
    nexo-once/proxy: "true"
spec:
  replicas: 1
  serviceName: nexo-once
  selector:
    matchLabels:
      app.kubernetes.io/name: nexo-once
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nexo-once
    spec:
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
