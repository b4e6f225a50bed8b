# `make demo` and `make test` set up all that they need.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
FRESH_KERNELS := .venv/fresh-kernels

# Windows open on a virtual screen when there is no real one.
VIRTUAL_SCREEN := $(if $(filter Linux,$(shell uname)),xvfb-run -a -s "-screen 0 1600x1000x24")

.PHONY: demo test test-oldest test-newest lint screenshots benchmarks setup

demo: setup
ifeq ($(if $(VIRTUAL_SCREEN),$(DISPLAY)$(WAYLAND_DISPLAY),screen),)
	@echo "There is no display, so the sample is analysed without a window."
	$(BIN)/subspot run sample_data/simulated_section --out results
else
	$(BIN)/subspot demo
endif

test: lint
	$(VIRTUAL_SCREEN) $(BIN)/pytest

# The tests again, on an installed wheel, at either end of the supported Pythons and libraries.
test-oldest: VERSION := 3.11
test-oldest: RESOLUTION := lowest-direct
test-newest: VERSION := 3.14
test-newest: RESOLUTION := highest
test-oldest test-newest: setup
	$(BIN)/uv venv --clear --python $(VERSION) .venv/$@
	$(BIN)/uv pip install --python .venv/$@ --resolution $(RESOLUTION) --refresh-package napari-subspot ".[test]"
	$(VIRTUAL_SCREEN) .venv/$@/bin/pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

screenshots: setup
	$(VIRTUAL_SCREEN) $(BIN)/python docs/make_screenshots.py

benchmarks: setup
	$(VIRTUAL_SCREEN) $(BIN)/python benchmarks/run.py $(ONLY)

setup: $(INSTALLED) $(FRESH_KERNELS)
	@sh scripts/system-libraries.sh

$(INSTALLED): pyproject.toml
	@sh scripts/system-libraries.sh
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

# numba does not notice when a kernel's helper changes in another file.
$(FRESH_KERNELS): $(wildcard src/napari_subspot/core/*.py) | $(INSTALLED)
	find src -name '*.nb[ci]' -delete
	touch $@
