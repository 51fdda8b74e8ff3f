apiVersion: v2
name: standdown
description: Keeps a Deployment at zero behind the Argo Rollout that borrows its template
type: application
# "make dist" sets both versions. The second is the image's tag.
version: 1.0.0
appVersion: v1
# Webhooks have matchConditions, and pods a preStop sleep, from 1.30.
kubeVersion: ">=1.30.0-0"
