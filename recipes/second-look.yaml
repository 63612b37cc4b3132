# The small network of the second look. Its crops are mined from scenes like the detector's, and a sample is one crop.
extends: person.yaml
name: second-look
architecture: verifier
start_from: null
freeze: []
freeze_statistics: false
size_px: 256
teacher: ../src/wideberth/bundled/person.safetensors
classes: [person, vehicle, thing, lying, rider, worker, driver, unsure]
augment:
  heights_px: [30, 170]
  context: 2.2
  max_enlargement: 1.3
  upright_weight: 1.5
  class_weights: {vehicle: 0.6, thing: 1.3, lying: 0.7, rider: 2, worker: 0.8, driver: 3, unsure: 0.01}
  background_share: 0.3
  occlusion_share: 0.05
crops: 160000
cache_gb: 3
batch: 96
steps: 7000
warmup_steps: 100
decay_share: 0.8
learning_rate: 0.002
backbone_rate_share: 0.4
weight_decay: 0.05
ema_steps: 400
