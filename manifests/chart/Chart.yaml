apiVersion: v2
name: podfit
description: An admission webhook that stops pods from staying Pending for ever
type: application
version: 0.3.0
appVersion: 0.3.0
# matchConditions are stable from 1.30.
kubeVersion: ">=1.30.0-0"
keywords: [admission-webhook, gpu, spot, karpenter, gke]
