# For the Prometheus Operator, and for a Grafana that loads labelled ConfigMaps. Once in each namespace with a proxy.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - pod-monitor.yaml
  - prometheus-rule.yaml
configMapGenerator:
  - name: nexo-once-dashboard
    files: [nexo-once.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels:
        grafana_dashboard: "1"
