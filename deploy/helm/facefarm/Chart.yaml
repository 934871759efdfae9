apiVersion: v2
name: facefarm
description: A render farm for synthetic face datasets, on KubeRay
type: application
version: 0.2.0
appVersion: 0.2.0
