# Stands for your own manifests. The two nexo-once/proxy labels are all that they know of the proxy.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: acquirer
  labels:
    nexo-once/proxy: "true"
spec:
  replicas: 1
  serviceName: acquirer
  selector:
    matchLabels:
      app.kubernetes.io/name: acquirer
  template:
    metadata:
      labels:
        app.kubernetes.io/name: acquirer
    spec:
      automountServiceAccountToken: false
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: host
          image: nexo-once
          args: [simulate-host, --listen, "http://0.0.0.0:9000"]
          readinessProbe:
            tcpSocket: { port: 9000 }
          resources:
            requests: { cpu: 50m, memory: 96Mi }
            limits: { memory: 256Mi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
---
apiVersion: v1
kind: Service
metadata:
  name: acquirer
  labels:
    nexo-once/proxy: "true"
spec:
  selector:
    app.kubernetes.io/name: acquirer
  ports:
    - { name: nexo, port: 9000, targetPort: 9000 }
