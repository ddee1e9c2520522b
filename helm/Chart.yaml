apiVersion: v2
name: tiara
description: Finds the images that a tenant's own function scores highest, in few API calls
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
