apiVersion: batch/v1
kind: CronJob
metadata:
  name: nexo-once-backup
  labels:
    nexo-once/job: "true"
spec:
  schedule: 0 5 * * *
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
            - name: backup
              image: kubectl
              command: [sh, /opt/job/nexo-once-job, backup, /mnt/backups]
              env:
                - { name: POD, value: set-by-kustomize-0 }
                - { name: HOME, value: /tmp }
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
                - { name: backups, mountPath: /mnt/backups }
                - { name: tmp, mountPath: /tmp }
          volumes:
            - name: job
              configMap: { name: nexo-once-job }
            - name: backups
              persistentVolumeClaim: { claimName: nexo-once-backups }
            - name: tmp
              emptyDir: {}
