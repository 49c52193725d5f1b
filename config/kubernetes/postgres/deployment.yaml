# The components complete the container, and make it the pod's main one.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nexo-once
  labels:
    nexo-once/proxy: "true"
spec:
  replicas: 3
  minReadySeconds: 10
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      app.kubernetes.io/name: nexo-once
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nexo-once
    spec:
      terminationGracePeriodSeconds: 210
      securityContext:
        fsGroup: 65532
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: nexo-once
      initContainers:
        - name: nexo-once
          env:
            - name: NEXO_ONCE_FIXED_STORE_URL
              valueFrom:
                secretKeyRef: { name: nexo-once, key: store.url }
            # The other replicas serve meanwhile, so one that stops can wait out the whole hold.
            - { name: NEXO_ONCE_DEFAULT_LIMITS_DRAIN, value: 3m }
            - { name: NEXO_ONCE_FIXED_DATA_DIR, value: /var/lib/nexo-once }
          volumeMounts:
            - { name: nexo-once-data, mountPath: /var/lib/nexo-once }
      volumes:
        # Holds only the notes of advices that were turned away while the database was failing.
        - name: nexo-once-data
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nexo-once
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: nexo-once
