groups:
  - name: tiara
    rules:
      - alert: TiaraQuotaSpent
        expr: max by (namespace, source) (tiara_quota_use) >= 0.98
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The shared quota at {{ $labels.source }} has been spent for 15 minutes"
          description: "Searches are queueing. `tiara tenant quotas` shows whose; tenants can bring their own keys."

      - alert: TiaraKeyRevoked
        expr: sum by (namespace) (increase(tiara_stops_total{reason="credential"}[15m])) > 0
        labels: { severity: critical }
        annotations:
          summary: A site has refused the shared key, and searches have stopped
          description: "`tiara doctor --source NAME` checks the shared key. Replace it, and tenants can resume."

      - alert: TiaraSearchesStalled
        # Searches that wait for quota or for ratings are not stalled, and have nothing in these queues.
        expr: |
          sum by (namespace) (tiara_queue_depth{queue=~"scoring|memory|in_flight"}) > 0
          and sum by (namespace) (increase(tiara_images_total[10m])) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Pictures are waiting to be scored, and none has been for 15 minutes
          description: Look at the scoring workers' logs.

      - alert: TiaraStoreAway
        expr: sum by (namespace) (rate(tiara_outages_total{part="the store"}[2m])) > 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: Coordinators cannot reach the store
          description: Searches wait and make no requests. They go on when Redis is back.

      - alert: TiaraWorkersFailing
        expr: min by (namespace, pool) (tiara_workers) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "A coordinator has no ready worker for {{ $labels.pool }}"
          description: Its searches wait until one is back.
