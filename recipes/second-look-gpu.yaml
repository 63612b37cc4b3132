# The small network for a GPU, which mines new crops at every step. It has not been run.
extends: person-gpu.yaml
name: second-look
architecture: verifier
start_from: null
teacher: ../src/wideberth/bundled/person.safetensors
classes: [person, vehicle, thing, lying, rider, worker, driver, unsure]
augment:
  heights_px: [26, 170]
  context: 2.2
  max_enlargement: 1.3
  upright_weight: 2
  class_weights: {vehicle: 0.6, thing: 1.3, lying: 0.7, rider: 2, worker: 0.8, driver: 3, unsure: 0.01}
  background_share: 0.3
  occlusion_share: 0.05
batch: 512
steps: 15000
warmup_steps: 150
decay_share: 0.8
learning_rate: 0.002
backbone_rate_share: 0.6
weight_decay: 0.05
ema_steps: 500
