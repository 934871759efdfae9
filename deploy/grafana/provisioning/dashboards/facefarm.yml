apiVersion: 1
providers:
  - name: Facefarm
    type: file
    options: {path: /etc/grafana/dashboards}
