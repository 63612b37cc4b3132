PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench dev

demo: .venv/runtime.stamp
	$(BIN)/wideberth demo

test: dev
	$(BIN)/pytest

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: dev
	$(BIN)/python bench/speed.py --every-frame $(if $(PEER_PYTHON),--peer-python $(PEER_PYTHON) --peer-weights $(PEER_WEIGHTS))
	$(BIN)/python bench/accuracy.py
	$(BIN)/python bench/detection.py $(if $(PEER_WEIGHTS),--peer-weights $(PEER_WEIGHTS))
	$(BIN)/python bench/commands.py
	$(BIN)/python bench/cameras.py
	$(BIN)/python bench/service_latency.py
	$(BIN)/python bench/service_timeline.py
	$(BIN)/python bench/service_soak.py

dev: .venv/dev.stamp

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/runtime.stamp: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev.stamp: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[train,fpga,cluster,dev]' torch==2.14.1 torchvision==0.29.1
	touch $@
