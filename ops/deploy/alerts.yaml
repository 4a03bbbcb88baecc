# Prometheus rules. Every server reports the same minutebook_* gauges, so the rules take their max.
groups:
  - name: minutebook
    rules:
      - alert: MinutebookSilent
        expr: absent(minutebook_database_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No server is reporting. Check `minutebook serve` and the collector.

      - alert: MinutebookDatabaseDown
        expr: min(minutebook_database_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A server cannot reach the database. Run `minutebook doctor` on its host.

      - alert: MinutebookLogDamaged
        expr: max(minutebook_agents_damaged) > 0
        labels: {severity: critical}
        annotations:
          summary: An agent's log failed verification. `minutebook doctor` names the agent.

      - alert: MinutebookNoWorker
        expr: max(minutebook_workers_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No worker is running, so nothing is learned. Start `minutebook worker`.

      - alert: MinutebookJobsStalled
        expr: max(minutebook_jobs{state="ready"}) > 0 and max(minutebook_jobs{state="leased"}) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Jobs wait, and no worker takes one. Run `minutebook doctor` on a worker's host.

      - alert: MinutebookJobsBacklog
        expr: max(minutebook_jobs{state="ready"}) > 100
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Jobs come faster than they are done. Add workers.

      - alert: MinutebookJobsFailing
        expr: max(minutebook_agents_failing) > 0
        labels: {severity: warning}
        annotations:
          summary: A job has failed for good. `minutebook doctor` names the agent.

      - alert: MinutebookOutcomesWorse
        expr: max(minutebook_agents_alerted) > 0
        labels: {severity: warning}
        annotations:
          summary: Outcomes have been worse since a change of memory. The console shows the alert.

      - alert: MinutebookProposalsWaiting
        expr: max(minutebook_proposals_waiting) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A proposal waits for a person or for evidence. Review it in the console.

      - alert: MinutebookEffectsUnsettled
        expr: max(minutebook_effects_unsettled) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An effect may or may not have happened. Find out, and `minutebook settle` it.

      - alert: MinutebookBudgetSpent
        expr: max(minutebook_agents_out_of_budget) > 0
        labels: {severity: warning}
        annotations:
          summary: An agent's daily budget has stopped its learning. `minutebook budget` raises it.

      - alert: MinutebookRetentionPaused
        expr: max(minutebook_retention_paused) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Retention is paused, so old text is not erased. `minutebook doctor` names the agent.

      - alert: MinutebookWebhookFailing
        expr: max(minutebook_webhooks_failing) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A webhook's deliveries fail. `minutebook webhooks list` says why.

      - alert: MinutebookModelErrors
        expr: |
          sum(rate(gen_ai_client_inference_duration_seconds_count{error_type!=""}[10m]))
            / sum(rate(gen_ai_client_inference_duration_seconds_count[10m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of model calls fail. Run `minutebook doctor --call-model`.

      - alert: MinutebookTokenUse
        expr: |
          sum(increase(gen_ai_client_inference_operation_input_tokens_sum[1h]))
            + sum(increase(gen_ai_client_inference_operation_output_tokens_sum[1h])) > 5e6
        labels: {severity: warning}
        annotations:
          summary: Models used over 5 million tokens in an hour. The console shows each agent's spending.

      - alert: MinutebookServerErrors
        expr: |
          sum(rate(http_server_request_duration_seconds_count{job="minutebook", http_response_status_code=~"5.."}[5m]))
            / sum(rate(http_server_request_duration_seconds_count{job="minutebook"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of requests fail. Read the server's log.
