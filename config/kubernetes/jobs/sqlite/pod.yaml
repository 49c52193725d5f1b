# The jobs' commands run here, so that their memory is not the proxy's. It mounts nothing new that could hold up a start.
- op: add
  path: /spec/template/spec/containers/-
  value:
    name: nexo-once-jobs
    image: nexo-once
    command: [sh, -c, "trap 'exit 0' TERM; sleep infinity & wait"]
    env:
      - { name: NEXO_ONCE_CONFIG, value: /etc/nexo-once/nexo-once.yaml }
      - { name: NEXO_ONCE_FIXED_STORE_KEY_FILE, value: /run/keys/store.key }
      - { name: NEXO_ONCE_FIXED_DATA_DIR, value: /var/lib/nexo-once }
    resources:
      # A backup is made in /tmp, and a pod that takes more of the node's disk than it asked for is evicted first.
      requests: { cpu: 10m, memory: 320Mi, ephemeral-storage: 10Gi }
      limits: { cpu: "1", memory: 2Gi }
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
      - { name: nexo-once-data, mountPath: /var/lib/nexo-once }
      - { name: nexo-once-tmp, mountPath: /tmp }
