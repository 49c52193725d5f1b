apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: any
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 65
      initContainers:
        - name: nexo-once
          env:
            - { name: NEXO_ONCE_DATA_DIR, value: /var/lib/nexo-once }
            # Short, because nothing serves terminals while the only replica drains.
            - { name: NEXO_ONCE_LIMITS_DRAIN, value: 20s }
          volumeMounts:
            - { name: nexo-once-data, mountPath: /var/lib/nexo-once }
      volumes:
        - name: nexo-once-data
          persistentVolumeClaim: { claimName: nexo-once }
