# Every API replica reports the ledger's values, so the rules take the maximum over replicas, never the sum.
groups:
  - name: facefarm
    rules:
      - alert: FacefarmJobStalled
        expr: max without (instance, pod) (farm_job_stalled_seconds) > 30 * 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A job has had no new image for {{ $value | humanizeDuration }}.
          description: "`farm jobs` says what it waits for."

      # Preemptions and outages cost time but no image, so they don't count.
      - alert: FacefarmFailureRateHigh
        expr: |
          sum without (kind) (max without (instance, pod) (rate(farm_attempt_failures_total{kind=~"sample|worker"}[15m])))
            > max without (instance, pod) (rate(farm_images_rendered_total[15m])) / 19
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: More than 5% of renders fail.
          description: The status page groups each job's failures by cause, with their logs.

      - alert: FacefarmNoWorkers
        expr: |
          max without (instance, pod) (farm_queue_images) > 0
            and sum without (device, state) (max without (instance, pod) (farm_workers{state=~"idle|busy"})) == 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Images are queued and no worker can render them.
          description: Check that Ray has nodes, and whether the status page shows quarantined workers.

      - alert: FacefarmBudgetNearlySpent
        expr: max without (instance, pod) (farm_budget_used_ratio) >= 0.9
        labels: {severity: warning}
        annotations:
          summary: A job or a token has spent {{ $value | humanizePercentage }} of its budget.
          description: Work pauses at 100%, and goes on when the budget is raised.

      - alert: FacefarmDispatcherDown
        expr: max without (instance, pod) (farm_dispatcher_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No dispatcher is running.
          description: Jobs are accepted, and nothing renders until one starts.

      - alert: FacefarmDown
        expr: max without (instance, pod) (farm_ledger_up) == 0 or absent(farm_ledger_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No API replica answers, or none reaches the database.
          description: The other alerts can't fire until this is mended.
