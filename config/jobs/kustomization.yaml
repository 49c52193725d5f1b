# The script, for the CronJobs of config/kubernetes/jobs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: nexo-once-job
    files: [nexo-once-job]
