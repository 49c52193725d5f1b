apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: any
spec:
  template:
    spec:
      # The hook's 5 s, limits.drain and 10 s more, and then a host's usual 30 s.
      terminationGracePeriodSeconds: 70
      initContainers:
        - name: nexo-once
          env:
            - { name: NEXO_ONCE_FIXED_DATA_DIR, value: /var/lib/nexo-once }
            # Short, because the only replica has left its Service while it drains.
            - { name: NEXO_ONCE_DEFAULT_LIMITS_DRAIN, value: 20s }
          volumeMounts:
            - { name: nexo-once-data, mountPath: /var/lib/nexo-once }
      volumes:
        - name: nexo-once-data
          persistentVolumeClaim: { claimName: nexo-once }
