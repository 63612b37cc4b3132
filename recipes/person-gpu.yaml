# The same model for a GPU: every weight learns, and for two hundred times as long. It has not been run.
extends: person.yaml
freeze: []
freeze_statistics: false
batch: 96
steps: 30000
warmup_steps: 200
learning_rate: 0.0025
backbone_rate_share: 0.8
decay_share: 0.75
ema_steps: 500
cache_gb: 55
