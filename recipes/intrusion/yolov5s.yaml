extends: road-work.yaml
name: yolov5s
architecture: yolov5
backbone_rate_share: 1
compress: {share: 0.6, multiple: 16, distil: true}
