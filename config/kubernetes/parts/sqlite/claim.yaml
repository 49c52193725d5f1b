# One claim and no claim template: a second replica must stay Pending, not start with an empty store of its own.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: nexo-once
spec:
  accessModes: [ReadWriteOncePod]
  resources:
    requests:
      storage: 10Gi
