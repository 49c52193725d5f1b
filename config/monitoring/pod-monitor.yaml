apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: nexo-once
spec:
  selector:
    matchLabels:
      nexo-once/proxy: "true"
  podMetricsEndpoints:
    - port: nexo-once-admin
      interval: 15s
      relabelings:
        # The alerts know the proxy by this job.
        - { action: replace, targetLabel: job, replacement: nexo-once }
