upstream: http://127.0.0.1:9000
mode: enforce # in front of a live host, start with observe
