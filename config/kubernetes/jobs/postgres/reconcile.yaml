apiVersion: batch/v1
kind: CronJob
metadata:
  name: nexo-once-reconcile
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
          automountServiceAccountToken: false
          securityContext:
            fsGroup: 65532
          containers:
            - name: reconcile
              image: nexo-once
              command: [sh, /opt/job/nexo-once-job, reconcile, /mnt/bookings]
              env:
                - { name: TZ, value: Etc/UTC } # where the host's day begins
                - { name: NEXO_ONCE_CONFIG, value: /etc/nexo-once/nexo-once.yaml }
                - { name: NEXO_ONCE_FIXED_STORE_KEY_FILE, value: /run/keys/store.key }
                - name: NEXO_ONCE_FIXED_STORE_URL
                  valueFrom:
                    secretKeyRef: { name: nexo-once, key: store.url }
              resources:
                requests: { cpu: 50m, memory: 256Mi }
                limits: { memory: 1280Mi }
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
                - { name: nexo-once-config, mountPath: /etc/nexo-once, readOnly: true }
                - { name: nexo-once-keys, mountPath: /run/keys, readOnly: true }
          volumes:
            - name: job
              configMap: { name: nexo-once-job }
            - name: bookings
              persistentVolumeClaim: { claimName: nexo-once-bookings }
            - name: tmp
              emptyDir: {}
            - name: nexo-once-config
              configMap: { name: nexo-once }
            - name: nexo-once-keys
              secret: { secretName: nexo-once, defaultMode: 288 } # 0440
