apiVersion: v2
name: agentsession
description: A Kubernetes operator that runs coding agents
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.31.0-0"
