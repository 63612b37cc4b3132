# The bundled `person` model, which also finds vehicles. docs/models.md has the commands, and the sets' addresses.
name: person
classes: [person, vehicle]
start_from: ../weights/person-pruned.safetensors
train:
  - labels: ../data/bundled/coco-2017.json
    credit: &coco COCO 2017 (Lin et al.), labelled by its crowd workers; boxes CC BY 4.0, pictures under Flickr's terms
    weight: 0.25
  - {labels: ../data/bundled/rare-coco-2017.json, credit: *coco, weight: 2.5}
  - labels: ../data/bundled/coco-person.json
    unlabelled: [vehicle]
    credit: *coco
    weight: 1.5
  - labels: ../data/bundled/coco-outlines.json
    unlabelled: [vehicle]
    credit: COCO 2017 (Lin et al.), exported by shreks-swamp on Roboflow; CC BY 4.0
    widen: 1.2
  - labels: ../data/bundled/human-dataset.json
    unlabelled: [vehicle]
    credit: brianhuster/human-dataset, merged on Roboflow from Open Images, COCO and street sets; declared CC BY 4.0
    widen: 1.2
  - labels: ../data/bundled/voc.json
    credit: PASCAL VOC 2007 (Everingham et al.); pictures under Flickr's terms
  - labels: ../data/bundled/inria.json
    unlabelled: [vehicle]
    credit: INRIA Person (Dalal and Triggs)
    weight: 3
  - labels: ../data/bundled/dark-people.json
    unlabelled: [vehicle]
    credit: Capston2, by siwookim on Roboflow; declared CC BY 4.0
    widen: 1.1
    weight: 1.5
  - labels: ../data/bundled/road-work.json
    unlabelled: [vehicle]
    credit: Construction Site Safety v30 on Roboflow, CC BY 4.0
    weight: 2
  - labels: ../data/bundled/workers.json
    unlabelled: [vehicle]
    credit: Roboflow 100's construction-safety, declared CC BY 4.0
    weight: 1.5
  - labels: ../data/bundled/thermal.json
    credit: HIT-UAV (Suo et al.); declared CC BY 4.0
    weight: 1.5
  - labels: ../data/bundled/thermal-dogs.json
    credit: Thermal Dogs and People, on Roboflow; public domain
    weight: 3
  - labels: ../data/bundled/forklifts.json
    credit: Forklift, on Roboflow; declared CC BY 4.0
    weight: 2
  - labels: ../data/bundled/street-vehicles.json
    credit: ai-protocol on Roboflow; declared CC BY 4.0
  - labels: ../data/bundled/junctions.json
    credit: agungs-workspace on Roboflow; declared CC BY 4.0
    weight: 2.5
  - labels: ../data/bundled/high-cameras.json
    credit: traffic-qzz9e on Roboflow; declared CC BY 4.0
    weight: 3
  - labels: ../data/bundled/roads.json
    credit: projects-e62ux on Roboflow; declared CC BY 4.0
    weight: 9
  - labels: ../data/bundled/bridge.json
    credit: lab1-fzwg3 on Roboflow; declared CC BY 4.0
    weight: 3
  - labels: ../data/bundled/overpasses.json
    credit: finalproject-bqip3 on Roboflow; declared CC BY 4.0
    weight: 5
  - labels: ../data/bundled/motorways.json
    credit: farzad on Roboflow; declared CC BY 4.0
    weight: 7
  - {labels: ../data/bundled/lying.json, credit: &staged "Staged from those", weight: 0.7}
  - {labels: ../data/bundled/crowded.json, credit: *staged, weight: 0.9}
  - {labels: ../data/bundled/turned.json, credit: *staged, unlabelled: [vehicle], weight: 0.7}
  - {labels: ../data/bundled/infrared.json, credit: *staged, unlabelled: [vehicle], weight: 0.8}
  - {labels: ../data/bundled/afar.json, credit: *staged, weight: 1.5}
val:
  labels: ../../shared/data/images/coco-person/val.json
augment:
  heights_px: [22, 200]
  unbroken_share: 0.4
  max_enlargement: 1.8
  upright_weight: 2.5
  class_weights: {vehicle: 0.7}
  background_share: 0.2
  occlusion_share: 0.12
picture_side_px: 768
level_step: 1.42
# As for the bundled weights. A longer run should let these learn too.
freeze: [backbone.0, backbone.3.0.dw_start.conv, backbone.3.0.dw_mid.conv, backbone.3.1.dw_mid.conv,
  backbone.3.2.dw_mid.conv, backbone.3.3.dw_mid.conv, backbone.3.4.dw_mid.conv, backbone.3.5.dw_start.conv,
  backbone.4.0.dw_start.conv, backbone.4.0.dw_mid.conv, backbone.4.1.dw_start.conv, backbone.4.1.dw_mid.conv,
  backbone.4.2.dw_mid.conv, backbone.4.3.dw_mid.conv, levels.0.mix.0, levels.0.tower.0, levels.1.mix.0,
  levels.1.tower.0, levels.2.mix.0, levels.2.tower.0]
freeze_statistics: true
size_px: 448
batch: 12
steps: 1200
warmup_steps: 60
learning_rate: 0.0005
backbone_rate_share: 0.6
decay_share: 0.9
ema_steps: 300
seed: 4
cache_gb: 9
