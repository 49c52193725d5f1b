apiVersion: v1
kind: Service
metadata:
  name: nexo-once
  labels:
    nexo-once/proxy: "true"
spec:
  selector:
    app.kubernetes.io/name: nexo-once
  ports:
    - { name: nexo, port: 8080, targetPort: 8080 }
