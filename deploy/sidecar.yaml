# An agent with a hardwon sidecar in each pod, for Kubernetes 1.29 or later. Put in your two images, then:
#   kubectl create secret generic hardwon-central --from-literal=url=https://... --from-literal=token=hw_...
#   kubectl apply -f deploy/sidecar.yaml
# Without the secret, each pod keeps its knowledge to itself.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
spec:
  replicas: 3
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
    spec:
      terminationGracePeriodSeconds: 60
      securityContext:
        fsGroup: 10001
      initContainers:
        # Makes the token with which the agent calls its sidecar.
        - name: hardwon-token
          image: hardwon:0.1.0
          command: [sh, -c, "test -s /run/hardwon/token || hardwon tokens create --name agent > /run/hardwon/token"]
          securityContext: &confined
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: store, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
            - {name: token, mountPath: /run/hardwon}
        # As an init container that keeps running, it starts before the agent and makes its last sync after it.
        - name: hardwon
          image: hardwon:0.1.0
          restartPolicy: Always
          args: [serve, --host, 127.0.0.1]
          env:
            - name: HARDWON_CENTRAL_URL
              valueFrom:
                secretKeyRef: {name: hardwon-central, key: url, optional: true}
            - name: HARDWON_CENTRAL_TOKEN
              valueFrom:
                secretKeyRef: {name: hardwon-central, key: token, optional: true}
          # The kubelet's own HTTP probe cannot reach a server on loopback.
          startupProbe:
            exec:
              command:
                - python
                - -c
                - import http.client as h; c = h.HTTPConnection('127.0.0.1', 8765); c.request('GET', '/readyz'); assert c.getresponse().status == 200
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          resources:
            requests: {cpu: 100m, memory: 384Mi}
            limits: {memory: 1Gi}
          securityContext: *confined
          volumeMounts:
            - {name: store, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
      containers:
        # It connects with hardwon.Client(token=Path("/run/hardwon/token").read_text().strip()).
        - name: agent
          image: your-agent:latest
          volumeMounts:
            - {name: token, mountPath: /run/hardwon, readOnly: true}
      volumes:
        - {name: store, emptyDir: {}}
        - {name: scratch, emptyDir: {}}
        - {name: token, emptyDir: {medium: Memory}}
