# The same model for a GPU: every weight learns, from 45 times as many samples. It has not been run to its end.
extends: person.yaml
freeze: []
batch: 256
steps: 18000
learning_rate: 0.003
backbone_rate_share: 0.8
decay_share: 0.7
ema_steps: 500
cache_gb: 30
