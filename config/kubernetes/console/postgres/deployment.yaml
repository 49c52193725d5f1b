apiVersion: apps/v1
kind: Deployment
metadata:
  name: nexo-once-console
spec:
  # Sessions and uploads are in its memory.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels:
      nexo-once/console: "true"
  template:
    metadata:
      labels:
        nexo-once/console: "true"
    spec:
      automountServiceAccountToken: false
      securityContext:
        fsGroup: 65532
      containers:
        - name: nexo-once-console
          image: nexo-once
          args: [console]
          env:
            - { name: NEXO_ONCE_CONFIG, value: /etc/nexo-once/nexo-once.yaml }
            - { name: NEXO_ONCE_FIXED_STORE_KEY_FILE, value: /run/keys/store.key }
            - name: NEXO_ONCE_FIXED_STORE_URL
              valueFrom:
                secretKeyRef: { name: nexo-once, key: store.url }
          ports:
            - { name: console, containerPort: 9465 }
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
            - { name: nexo-once-config, mountPath: /etc/nexo-once, readOnly: true }
            - { name: nexo-once-keys, mountPath: /run/keys, readOnly: true }
            - { name: nexo-once-tmp, mountPath: /tmp }
      volumes:
        - name: nexo-once-config
          configMap: { name: nexo-once }
        - name: nexo-once-keys
          secret: { secretName: nexo-once, defaultMode: 288 } # 0440
        - name: nexo-once-tmp
          emptyDir: {}
