# Prefixwatch on one node. Make the Secret first: see docs/deployment.md.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: prefixwatch
spec:
  # One process holds a data folder. For more, see docs/cluster.md.
  replicas: 1
  serviceName: prefixwatch
  selector:
    matchLabels: {app: prefixwatch}
  template:
    metadata:
      labels: {app: prefixwatch}
    spec:
      automountServiceAccountToken: false
      # The links would be variables named PREFIXWATCH_*, like the settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: prefixwatch
          # Replace this with the image that you built and pushed.
          image: registry.example.com/prefixwatch:0.1.0
          ports:
            - {name: http, containerPort: 8640}
          envFrom:
            - secretRef: {name: prefixwatch}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: prefixwatch
spec:
  selector: {app: prefixwatch}
  ports:
    - {name: http, port: 8640, targetPort: http}
