# The distancing paper's detector for tiles, taught by the default model. docs/board.md has the commands.
name: yolov2-tiles
architecture: yolov2
options: {filters: [16, 32, 64, 64, 64, 64], anchors: [[26, 58]], shared: true}
classes: [person]
teacher: ../../src/wideberth/bundled/person.safetensors
imitate: 0.6
train:
  - labels: ../../data/bundled/coco-person.json
    credit: COCO 2017 (Lin et al.), labelled by its crowd workers; boxes CC BY 4.0, pictures under Flickr's terms
    weight: 1.3
  - labels: ../../data/bundled/coco-outlines.json
    credit: COCO 2017 (Lin et al.), exported by shreks-swamp on Roboflow; CC BY 4.0
    widen: 1.2
  - labels: ../../data/bundled/inria.json
    credit: INRIA Person (Dalal and Triggs)
    weight: 2
  - labels: ../../data/bundled/road-work.json
    credit: Construction Site Safety v30 on Roboflow, CC BY 4.0
  - labels: ../../data/bundled/high-cameras.json
    credit: traffic-qzz9e on Roboflow; declared CC BY 4.0
    weight: 2
  - {labels: ../../data/bundled/crowded.json, credit: "Staged from those", weight: 0.8}
augment:
  heights_px: [30, 112]
  max_enlargement: 1.5
  context: 1.15
  upright_weight: 8
  background_share: 0.2
  occlusion_share: 0.15
size_px: 128
steps: 6200
learning_rate: 0.005
decay_share: 0.6
cache_gb: 7
