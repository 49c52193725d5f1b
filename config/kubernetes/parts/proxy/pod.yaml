apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: any
spec:
  template:
    metadata:
      labels:
        nexo-once/proxy: "true"
    spec:
      initContainers:
        - name: nexo-once
          image: nexo-once
          restartPolicy: Always
          # Run `nexo-once init` once, with `kubectl exec`. In an init container it would hide a lost volume.
          args: [serve]
          # In the environment, so that `drain` and an operator's `kubectl exec` see what the proxy sees.
          env:
            - { name: NEXO_ONCE_CONFIG, value: /etc/nexo-once/nexo-once.yaml }
            # The Service, the probes and the mounts depend on these, so a ConfigMap that disagrees stops the start.
            - { name: NEXO_ONCE_FIXED_LISTEN, value: "http://0.0.0.0:8080" }
            - { name: NEXO_ONCE_FIXED_ADMIN, value: "0.0.0.0:9464" }
            - { name: NEXO_ONCE_FIXED_STORE_KEY_FILE, value: /run/keys/store.key }
          ports:
            - { name: nexo-once, containerPort: 8080 }
            - { name: nexo-once-admin, containerPort: 9464 }
          startupProbe:
            httpGet: { path: /readyz, port: 9464 }
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: { path: /readyz, port: 9464 }
            periodSeconds: 5
            timeoutSeconds: 3
          # Patient, since a kill turns every advice in flight unknown.
          livenessProbe:
            httpGet: { path: /healthz, port: 9464 }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              exec:
                # The wait lets the pod's removal from its Service reach every node.
                command: [nexo-once, drain, --after, 5s]
          # No CPU limit: throttling would delay authorisations.
          # The proxy fits itself to the limit, which holds 4,500 TLS connections. See Sizing in docs/deployment.md.
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 768Mi }
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          # Whole folders: a file mounted with subPath never changes, so it would never reload.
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
