# For your Ingress. It answers once console.listen is 0.0.0.0:9465, which needs OpenID Connect.
apiVersion: v1
kind: Service
metadata:
  name: nexo-once-console
spec:
  selector:
    nexo-once/console: "true"
  ports:
    - { name: http, port: 9465, targetPort: 9465 }
