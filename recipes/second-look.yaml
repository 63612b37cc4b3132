# The bundled second look. Each sample is a scene, from which three crops are taken.
extends: person.yaml
name: second-look
architecture: verifier
options: {frozen_blocks: 9}
start_from: null
freeze: []
teacher: ../weights/person-pruned.safetensors
classes: [person, vehicle, thing, lying, rider, worker, driver, unsure]
augment:
  heights_px: [20, 180]
  context: 2.5
  max_enlargement: 2.5
  upright_weight: 1.5
  class_weights: {vehicle: 0.6, thing: 1.2, lying: 1.0, rider: 2, worker: 1.0, driver: 2, unsure: 0.01}
  background_share: 0.3
  occlusion_share: 0.08
batch: 20
steps: 374
warmup_steps: 20
decay_share: 0.7
learning_rate: 0.002
backbone_rate_share: 0.08
weight_decay: 0.01
ema_steps: 60
