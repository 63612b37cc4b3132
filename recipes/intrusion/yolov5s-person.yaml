# YOLOv5s has no ImageNet start as the baselines do, so it first learns people, taught by the default model before its pruning.
name: yolov5s-person
architecture: yolov5
classes: [person]
train:
  - labels: ../../../shared/data/images/coco-person/train.json
    credit: COCO 2017 (Lin et al.), labelled by its crowd workers; boxes CC BY 4.0, pictures under Flickr's terms
teacher: ../../weights/person-dense.safetensors
augment: {heights_px: [20, 480], upright_weight: 2}
size_px: 512
steps: 10000
backbone_rate_share: 1
