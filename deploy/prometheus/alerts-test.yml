# promtool test rules deploy/prometheus/alerts-test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a quota that stays spent, and not one that only touches its limit
    interval: 1m
    input_series:
      - { series: 'tiara_quota_use{source="flickr"}', values: 1x30 }
      - { series: 'tiara_quota_use{source="commons"}', values: 1x10 0.5x20 }
    promql_expr_test:
      - { expr: 'count(ALERTS{alertstate="firing"})', eval_time: 10m, exp_samples: [] }
      - expr: sum by (alertname, source) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{ labels: '{alertname="TiaraQuotaSpent", source="flickr"}', value: 1 }]

  - name: one search stopped by a key, and none for another reason
    interval: 1m
    input_series:
      - { series: 'tiara_stops_total{reason="credential"}', values: 0x9 1x30 }
      - { series: 'tiara_stops_total{reason="images"}', values: 0+5x40 }
    promql_expr_test:
      - { expr: 'count(ALERTS)', eval_time: 9m, exp_samples: [] }
      - expr: &firing sum by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples: [{ labels: '{alertname="TiaraKeyRevoked"}', value: 1 }]
      - { expr: 'count(ALERTS)', eval_time: 30m, exp_samples: [] }

  - name: pictures that wait for scoring, and not searches that wait for quota
    interval: 1m
    input_series:
      - { series: 'tiara_queue_depth{queue="permits"}', values: 50x60 }
      - { series: 'tiara_queue_depth{queue="in_flight"}', values: 0x29 16x30 }
      - { series: 'tiara_images_total', values: 900x60 }
    promql_expr_test:
      - { expr: 'count(ALERTS)', eval_time: 29m, exp_samples: [] }
      - { expr: *firing, eval_time: 40m, exp_samples: [{ labels: '{alertname="TiaraSearchesStalled"}', value: 1 }] }

  - name: a store that stays away, and not a failover
    interval: 1m
    input_series:
      - { series: 'tiara_outages_total{part="the store"}', values: 0x4 20x15 20+100x10 }
    promql_expr_test:
      - { expr: *firing, eval_time: 7m, exp_samples: [] }
      - { expr: *firing, eval_time: 28m, exp_samples: [{ labels: '{alertname="TiaraStoreAway"}', value: 1 }] }

  - name: no worker of one kind
    interval: 1m
    input_series:
      - { series: 'tiara_workers{pool="tiara.v1.OracleWorkerService"}', values: 2x5 1x10 }
      - { series: 'tiara_workers{pool="tiara.v1.ScoringWorkerService"}', values: 2x9 0x6 }
    promql_expr_test:
      - { expr: *firing, eval_time: 9m, exp_samples: [] }
      - expr: sum by (alertname, pool) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples: [{ labels: '{alertname="TiaraWorkersFailing", pool="tiara.v1.ScoringWorkerService"}', value: 1 }]
