PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
# Many tests mostly wait for a server or a stream, so more run at once than there are cores.
JOBS ?= 4
# Modules are compiled when they are first imported. Some machines forbid keeping that, and each process would repeat it.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable

.PHONY: demo test quick lint bench dev lock

demo: $(VENV)/runtime.stamp
	$(BIN)/wideberth demo

test: dev
	$(BIN)/pytest --numprocesses $(JOBS) --dist loadfile

quick: dev
	$(BIN)/pytest -m "not slow"

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: dev
	$(BIN)/python bench/speed.py --every-frame $(if $(BASE),--base $(BASE) --base-python $(BASE_PYTHON)) \
		$(if $(PEER_PYTHON),--peer-python $(PEER_PYTHON) --peer-weights $(PEER_WEIGHTS))
	$(BIN)/python bench/accuracy.py
	$(BIN)/python bench/detection.py $(if $(PEER_WEIGHTS),--peer-weights $(PEER_WEIGHTS))
	$(BIN)/python bench/second_look.py
	$(BIN)/python bench/lessons.py
	$(BIN)/python bench/board.py
	$(BIN)/python bench/calibration.py
	$(BIN)/python bench/vehicle_counts.py
	$(BIN)/python bench/conflicts.py
	$(BIN)/python bench/staged_conflicts.py
	$(BIN)/python bench/replay.py
	$(BIN)/python bench/report_speed.py
	$(BIN)/python bench/tampering.py
	$(BIN)/python bench/commands.py
	$(BIN)/python bench/routes.py
	$(BIN)/python bench/cameras.py
	$(BIN)/python bench/service_latency.py
	$(BIN)/python bench/service_timeline.py
	$(BIN)/python bench/service_review.py
	$(BIN)/python bench/service_soak.py
	$(BIN)/python bench/service_faults.py

dev: $(VENV)/dev.stamp

# Versions stay as they are unless pyproject.toml rules them out. To renew them: make lock UPGRADE=--upgrade
lock: | $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version $(shell cat .python-version) \
		--no-header --no-annotate --output-file constraints.txt $(UPGRADE)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(BIN)/uv: | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt uv

$(VENV)/runtime.stamp: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

$(VENV)/dev.stamp: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[train,fpga,cluster,dev]'
	touch $@
