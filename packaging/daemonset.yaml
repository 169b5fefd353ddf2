# Runs one bundle on every node, and serves its maps to Prometheus.
#
# This example was not run on a cluster. It expects an image of your own, which needs nothing but the static
# sonde-run, and the bundle in a ConfigMap:
#
#   sonde --aot trace.sonde tools/syscalls.bt
#   kubectl create configmap sonde-bundle --from-file=trace.sonde
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: sonde
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: sonde
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sonde
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      hostPID: true  # so that pid means what it means on the node
      automountServiceAccountToken: false
      tolerations:
        - operator: Exists  # a node that is tainted, as for lack of memory, is the one to look at
      containers:
        - name: sonde
          image: registry.example/sonde-runtime:latest
          command: [sonde-run, --metrics, "0.0.0.0:9464", --control, /run/sonde/control, /bundle/trace.sonde]
          ports:
            - {name: metrics, containerPort: 9464}
          readinessProbe:
            httpGet: {path: /metrics, port: metrics}
          resources:
            # The kernel's maps count too, and grow with the node's CPUs. A limit on CPU would only lose events.
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsUser: 0  # added capabilities do not reach another user
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # SYS_ADMIN is for Debian's and Ubuntu's kernels, which refuse perf events without it. SYS_NICE keeps
              # a scrape from costing events. docs/install.md says which scripts need more.
              add: [BPF, PERFMON, SYS_ADMIN, SYS_NICE]
          volumeMounts:
            - {name: bundle, mountPath: /bundle, readOnly: true}
            - {name: tracefs, mountPath: /sys/kernel/tracing, readOnly: true}
            - {name: run, mountPath: /run/sonde}
      volumes:
        - {name: bundle, configMap: {name: sonde-bundle}}
        - {name: tracefs, hostPath: {path: /sys/kernel/tracing, type: Directory}}
        - {name: run, emptyDir: {}}
