apiVersion: batch/v1
kind: CronJob
metadata:
  name: nexo-once-reconcile
  labels:
    nexo-once/job: "true"
spec:
  schedule: 0 4 * * *
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 3600
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: nexo-once-jobs
          securityContext:
            fsGroup: 65532
          containers:
            - name: reconcile
              image: kubectl
              command: [sh, /opt/job/nexo-once-job, reconcile, /mnt/bookings]
              env:
                - { name: POD, value: set-by-kustomize-0 }
                - { name: HOME, value: /tmp }
                - { name: TZ, value: Etc/UTC } # where the host's day begins
              resources:
                requests: { cpu: 50m, memory: 64Mi }
                limits: { memory: 256Mi }
              securityContext:
                runAsNonRoot: true
                runAsUser: 65532
                runAsGroup: 65532
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: { drop: [ALL] }
                seccompProfile: { type: RuntimeDefault }
              volumeMounts:
                - { name: job, mountPath: /opt/job, readOnly: true }
                - { name: bookings, mountPath: /mnt/bookings, readOnly: true }
                - { name: tmp, mountPath: /tmp }
          volumes:
            - name: job
              configMap: { name: nexo-once-job }
            - name: bookings
              persistentVolumeClaim: { claimName: nexo-once-bookings }
            - name: tmp
              emptyDir: {}
