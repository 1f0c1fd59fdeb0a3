# Replicas all report the same usage, so `max without (instance, pod)` comes before any sum.
groups:
  - name: prefixwatch-usage
    rules:
      - record: template:prefixwatch_requests:increase30m
        expr: sum by (template) (max without (instance, pod) (increase(prefixwatch_requests_total[30m])))

      - record: template:prefixwatch_hit_rate:ratio30m
        expr: |
          sum by (template) (max without (instance, pod) (rate(prefixwatch_tokens_total{kind="cache_read"}[30m])))
          /
          (sum by (template) (max without (instance, pod) (rate(prefixwatch_reported_input_tokens_total[30m]))) > 0)

      - alert: PromptCacheHitRateLow
        expr: |
          template:prefixwatch_hit_rate:ratio30m < 0.8
          and template:prefixwatch_requests:increase30m >= 50
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.template }} reads {{ $value | humanizePercentage }} of its input from the cache"
          description: Run `prefixwatch findings` for the cause and the fix.

      - alert: PromptPrefixUnstable
        expr: |
          min by (template) (prefixwatch_static_stability) < 0.95
          and template:prefixwatch_requests:increase30m >= 50
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The tools or system text of {{ $labels.template }} keep changing"

      - alert: PromptCacheWritesWasted
        expr: |
          24 * sum by (template) (max without (instance, pod) (increase(prefixwatch_wasted_write_cost_dollars_total[1h]))) > 50
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.template }} pays ${{ $value | printf "%.0f" }} a day for writes that nothing reads'

  - name: prefixwatch-health
    rules:
      - alert: PrefixwatchDown
        expr: up{job="prefixwatch"} == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Prefixwatch at {{ $labels.instance }} cannot be scraped"

      - alert: PrefixwatchAnalysisBehind
        expr: max(prefixwatch_analysis_lag_seconds) > 300
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Records have awaited analysis for {{ $value | humanizeDuration }}"

      - alert: PrefixwatchRejectingRows
        expr: |
          sum(rate(prefixwatch_ingested_rows_total{result="rejected"}[15m]))
          / sum(rate(prefixwatch_ingested_rows_total[15m])) > 0.01
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of the rows sent to Prefixwatch are rejected"

      - alert: PrefixwatchChannelFailing
        expr: max by (channel) (prefixwatch_channel_failing) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The channel {{ $labels.channel }} does not take Prefixwatch's messages"
