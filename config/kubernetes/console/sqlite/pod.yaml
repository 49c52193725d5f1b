- { op: add, path: /spec/template/metadata/labels/nexo-once~1console, value: "true" }
- op: add
  path: /spec/template/spec/containers/-
  value:
    name: nexo-once-console
    image: nexo-once
    # A container that ends or fails a probe takes the whole pod, and so the proxy, out of its Service.
    # This one therefore has no probe, and starts the console again by itself.
    command:
      - sh
      - -c
      - trap 'kill $!; wait; exit 0' TERM; while :; do nexo-once console & wait; sleep 10 & wait; done
    env:
      - { name: NEXO_ONCE_CONFIG, value: /etc/nexo-once/nexo-once.yaml }
      - { name: NEXO_ONCE_FIXED_STORE_KEY_FILE, value: /run/keys/store.key }
      - { name: NEXO_ONCE_FIXED_DATA_DIR, value: /var/lib/nexo-once }
      # Well under the memory limit, at which the kernel would end the container and not only the console.
      - { name: NODE_OPTIONS, value: --max-old-space-size=512 }
    ports:
      - { name: console, containerPort: 9465 }
    resources:
      requests: { cpu: 50m, memory: 256Mi }
      limits: { cpu: "1", memory: 1280Mi }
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
