# The same model for a GPU: every weight learns, and from all of COCO too. It has not been run.
extends: person.yaml
freeze: []
train:
  - labels: ../data/bundled/coco-2017.json
    credit: &coco COCO 2017 (Lin et al.), labelled by its crowd workers; boxes CC BY 4.0, pictures under Flickr's terms
    weight: 0.5
  - {labels: ../data/bundled/rare-coco-2017.json, credit: *coco}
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
    weight: 4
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
    weight: 3.5
  - labels: ../data/bundled/roads.json
    credit: projects-e62ux on Roboflow; declared CC BY 4.0
    weight: 3
  - labels: ../data/bundled/bridge.json
    credit: lab1-fzwg3 on Roboflow; declared CC BY 4.0
    weight: 3
  - labels: ../data/bundled/overpasses.json
    credit: finalproject-bqip3 on Roboflow; declared CC BY 4.0
    weight: 4
  - labels: ../data/bundled/motorways.json
    credit: farzad on Roboflow; declared CC BY 4.0
    weight: 7
  - {labels: ../data/bundled/lying.json, credit: &staged "Staged from those", weight: 0.7}
  - {labels: ../data/bundled/crowded.json, credit: *staged, weight: 0.9}
  - {labels: ../data/bundled/turned.json, credit: *staged, unlabelled: [vehicle], weight: 0.7}
  - {labels: ../data/bundled/infrared.json, credit: *staged, unlabelled: [vehicle], weight: 0.8}
augment:
  heights_px: [18, 200]
  max_enlargement: 1.7
  upright_weight: 3
  class_weights: {vehicle: 0.8}
  background_share: 0.2
  occlusion_share: 0.12
batch: 256
steps: 30000
warmup_steps: 200
learning_rate: 0.0025
backbone_rate_share: 0.8
decay_share: 0.75
ema_steps: 500
cache_gb: 55
