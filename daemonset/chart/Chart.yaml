apiVersion: v2
name: assay
description: Finds out what each node is, and publishes labels, runtime handlers and ResourceSlices
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [node-feature-discovery, hardware, labels, runtimeclass, dra]
