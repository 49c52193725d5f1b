# These change nothing. They stop the build unless the pod has one replica, as one SQLite store serves one proxy,
- { op: test, path: /spec/replicas, value: 1 }
# and an fsGroup, of any value, without which the proxy could neither write its volume nor read its key.
- { op: move, from: /spec/template/spec/securityContext/fsGroup, path: /spec/template/spec/securityContext/fsGroup }
