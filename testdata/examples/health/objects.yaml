# Objects as `kubectl get -o yaml` prints them, cut down to what tells their health.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: shop, namespace: web, generation: 1}
status:
  conditions:
  - {type: Ready, status: "True", observedGeneration: 1}
---
apiVersion: example.com/v1
kind: Database
metadata: {name: orders, namespace: web}
status: {phase: ProvisioningFailed, message: the disk quota is used up}
---
apiVersion: example.com/v1
kind: Sign
metadata: {name: open, namespace: web}
spec: {lamps: 4}
status: {lit: 3}
