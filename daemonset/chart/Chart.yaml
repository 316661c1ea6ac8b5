apiVersion: v2
name: assay
description: Finds out what each node is, and publishes labels, runtime handlers and ResourceSlices
type: application
version: 0.2.0
appVersion: 0.2.0
keywords: [node-feature-discovery, hardware, labels, runtimeclass, dra]
