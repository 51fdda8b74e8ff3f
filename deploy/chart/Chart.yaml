apiVersion: v2
name: standdown
description: Keeps a Deployment at zero behind the Argo Rollout that borrows its template
type: application
version: 1.0.0
# Webhooks have matchConditions, and pods a preStop sleep, from 1.30.
kubeVersion: ">=1.30.0-0"
