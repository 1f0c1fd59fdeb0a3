# promtool test rules deploy/prometheus/rules.test.yml
rule_files:
  - rules.yml

tests:
  - name: only a busy template that misses fires, and once for two replicas
    interval: 1m
    input_series:
      - {series: 'prefixwatch_requests_total{template="broken",instance="a"}', values: 0+10x60}
      - {series: 'prefixwatch_requests_total{template="broken",instance="b"}', values: 0+10x60}
      - {series: 'prefixwatch_tokens_total{template="broken",kind="cache_read"}', values: 0+200x60}
      - {series: 'prefixwatch_reported_input_tokens_total{template="broken"}', values: 0+1000x60}
      - {series: 'prefixwatch_requests_total{template="healthy"}', values: 0+10x60}
      - {series: 'prefixwatch_tokens_total{template="healthy",kind="cache_read"}', values: 0+900x60}
      - {series: 'prefixwatch_reported_input_tokens_total{template="healthy"}', values: 0+1000x60}
      - {series: 'prefixwatch_requests_total{template="quiet",instance="a"}', values: 0+1x60}
      - {series: 'prefixwatch_requests_total{template="quiet",instance="b"}', values: 0+1x60}
      - {series: 'prefixwatch_tokens_total{template="quiet",kind="cache_read"}', values: 0+0x60}
      - {series: 'prefixwatch_reported_input_tokens_total{template="quiet"}', values: 0+100x60}
      - {series: 'prefixwatch_requests_total{template="unreported"}', values: 0+10x60}
      - {series: 'prefixwatch_tokens_total{template="unreported",kind="cache_read"}', values: 0+0x60}
      - {series: 'prefixwatch_reported_input_tokens_total{template="unreported"}', values: 0+0x60}
    alert_rule_test:
      - eval_time: 1h
        alertname: PromptCacheHitRateLow
        exp_alerts:
          - exp_labels: {template: broken, severity: warning}
            exp_annotations:
              summary: broken reads 20% of its input from the cache
              description: Run `prefixwatch findings` for the cause and the fix.
