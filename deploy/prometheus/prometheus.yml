rule_files:
  - rules.yml

scrape_configs:
  - job_name: prefixwatch
    scrape_interval: 30s
    static_configs:
      - targets: ["127.0.0.1:8640"]
    # A service that listens beyond loopback wants a token with the `read` scope.
    # authorization:
    #   credentials_file: /etc/prometheus/prefixwatch-token
